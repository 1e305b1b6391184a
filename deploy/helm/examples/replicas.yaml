# Autoscaled CPU replicas on PostgreSQL and S3, watched by the Prometheus Operator.
database:
  existingSecret: proverd-postgres
bucket:
  url: s3://proverd/production
  existingSecret: proverd-bucket

autoscaling:
  kind: keda
  minReplicas: 2
  maxReplicas: 10
  prometheusUrl: http://prometheus-operated.monitoring.svc:9090

monitoring:
  serviceMonitor: true
  prometheusRule: true
  byCircuit: true
  # What kube-prometheus-stack looks for, if its release has this name.
  labels:
    release: kube-prometheus-stack
