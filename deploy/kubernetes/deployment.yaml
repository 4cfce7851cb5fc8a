# Not a StatefulSet: the model lives in Kafka, and a worker with an empty disk loads it from there.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: streamart
  labels: &labels {app.kubernetes.io/name: streamart}
spec:
  # No `replicas`: the ScaledObject sets it, and each apply would undo that.
  selector:
    matchLabels: *labels
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  minReadySeconds: 10
  template:
    metadata:
      labels: *labels
    spec:
      # A Service named streamart-metrics would set STREAMART_METRICS_PORT to a URL.
      enableServiceLinks: false
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 15
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: *labels
      containers:
        - name: worker
          image: streamart:0.1.0
          args: [run]
          envFrom:
            - configMapRef: {name: streamart}
            # For STREAMART_PAGE_TOKEN, and STREAMART_KAFKA_* options that are secret.
            - secretRef: {name: streamart, optional: true}
          ports:
            - {name: http, containerPort: 9464}
          # Ten minutes to load a large model and catch up with the journal.
          startupProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 300
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            # No CPU limit: a throttled worker holds its transaction open, and readers wait for it.
            requests: {cpu: "1", memory: 1Gi}
            limits: {memory: 2Gi}
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: checkpoints, mountPath: /var/lib/streamart}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: checkpoints, emptyDir: {sizeLimit: 4Gi}}
        - {name: tmp, emptyDir: {sizeLimit: 256Mi}}
