apiVersion: 1
providers:
  - name: memrepo
    type: file
    options: {path: /etc/grafana/dashboards}
