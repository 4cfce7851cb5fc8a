apiVersion: v1
kind: ConfigMap
metadata:
  name: streamart
  labels: {app.kubernetes.io/name: streamart}
data:
  STREAMART_BOOTSTRAP_SERVERS: kafka.kafka.svc:9092
  STREAMART_GROUP_ID: streamart
  STREAMART_INPUT_TOPIC: events
  STREAMART_FORMAT: text
  STREAMART_LOG_FORMAT: json
