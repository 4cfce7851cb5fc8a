apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - settings.yaml
  - deployment.yaml
  - disruption-budget.yaml
  - pod-monitor.yaml  # needs the Prometheus Operator
  - scaled-object.yaml  # needs KEDA
images:
  - name: streamart
    newName: streamart  # where you pushed the image
    newTag: 0.1.0
