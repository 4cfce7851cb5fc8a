apiVersion: 1
providers:
  - name: streamart
    type: file
    options:
      path: /etc/grafana/dashboards
