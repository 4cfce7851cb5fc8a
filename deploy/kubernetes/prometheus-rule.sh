#!/bin/sh
# Prints the alerts as a PrometheusRule, for `kubectl apply -f -`.
set -eu
cat <<HEAD
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: streamart
  labels: {app.kubernetes.io/name: streamart}
spec:
HEAD
sed 's/^/  /' "$(dirname "$0")/../prometheus/alerts.yml"
