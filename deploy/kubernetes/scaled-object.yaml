apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: streamart
  labels: {app.kubernetes.io/name: streamart}
spec:
  scaleTargetRef: {name: streamart}
  minReplicaCount: 2
  maxReplicaCount: 12  # KEDA also stops at the number of partitions
  advanced:
    horizontalPodAutoscalerConfig:
      # Each change is a rebalance. And lag that has gone does not show that a worker can be spared.
      behavior:
        scaleUp:
          stabilizationWindowSeconds: 60
          policies: [{type: Pods, value: 2, periodSeconds: 60}]
        scaleDown:
          stabilizationWindowSeconds: 600
          policies: [{type: Pods, value: 1, periodSeconds: 300}]
  triggers:
    # Asks Kafka, so it sees the lag of partitions that no worker reports on. Keep it like settings.yaml.
    - type: kafka
      metadata:
        bootstrapServers: kafka.kafka.svc:9092
        consumerGroup: streamart
        topic: events
        offsetResetPolicy: earliest
        lagThreshold: "200000"  # records for each worker
