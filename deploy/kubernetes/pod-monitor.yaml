apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: streamart
  labels: {app.kubernetes.io/name: streamart}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: streamart}
  podMetricsEndpoints:
    - port: http
      path: /metrics
      interval: 15s
