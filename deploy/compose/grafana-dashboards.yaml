apiVersion: 1
providers:
  - name: proverd
    type: file
    options:
      path: /etc/dashboards
