apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: streamart
  labels: {app.kubernetes.io/name: streamart}
spec:
  maxUnavailable: 1
  # Workers that are unready because Kafka is down must not hold up a node's drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: streamart}
