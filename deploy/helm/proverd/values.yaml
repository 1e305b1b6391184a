# docs/kubernetes.md is the guide, and ../examples has settings to start from.

image:
  repository: proverd
  # The chart's appVersion, if empty. It may end in a digest: 0.2.0@sha256:…
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# Starts every object's name. By default it is the release's name, with -proverd if that lacks it.
fullnameOverride: ""

# PostgreSQL, for more than one replica. Without it, one replica keeps SQLite on a volume.
database:
  url: ""
  # In place of the URL: a Secret that holds it, under this key.
  existingSecret: ""
  existingSecretKey: url

# S3, for keys and sealed witnesses. PostgreSQL needs it.
bucket:
  url: ""
  region: ""
  # For another store than Amazon's.
  endpoint: ""
  # It holds AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY. Without it, the service account's role is used.
  existingSecret: ""
  # Each replica's room for copies of keys, on its node's disk or on SQLite's volume.
  cacheGiB: 10

# The volume for SQLite. An uninstall keeps it.
persistence:
  size: 20Gi
  storageClass: ""
  existingClaim: ""

# The storage that an upgrade may leave behind, as its refusal words it. No data is moved.
leaveStorage: ""

# Secrets of your own. The chart makes each that is left empty, once, and never changes or deletes it.
existingSecrets:
  # witness-key
  witnessKey: ""
  # token
  adminToken: ""
  # token, for monitoring.byCircuit
  metricsToken: ""
  # tls.crt and tls.key, and ca.crt for client certificates
  tls: ""
  # token, tls.crt, tls.key and ca.crt, for *.NAME-workers.NAMESPACE.svc
  workers: ""

tls:
  # Turn it off only where a mesh encrypts the calls. The command line then needs --allow-plaintext.
  enabled: true
  requireClientCertificates: false
  # More names or addresses for the certificate that the chart makes. To change them later, delete its Secret first.
  extraNames: []
clusterDomain: cluster.local

# Circuits that every replica registers before it is ready, as in docs/operations.md. A path needs `extraVolumes`.
#   - name: transfer
#     key: {from: s3://circuits/transfer.zkey, sha256: …}
#     wasm: {from: /circuits/transfer.wasm, sha256: …}
circuits: []

# Groups of replicas. Each takes the settings from here down to `extraVolumeMounts`, unless it has its own.
# `cpu: null` removes this one.
groups:
  cpu: {}

# Unused while autoscaling is on.
replicas: 1
# Cards, as for `serve --device`: fpga:/dev/xdma0. Claim them in resources.limits.
devices: []
# Flags of `serve`, by their names: docs/operations.md. `countermeasures` goes to the replicas and workers with a card.
config:
  log-format: json
  require-contribution: true
  # Clients then connect anew, and so reach replicas that came after them.
  max-connection-age: 2m
# How long a stop waits for running proofs. The pod's grace period follows from it.
drainSeconds: 120
autoscaling:
  # none, hpa (with a metrics adapter) or keda
  kind: none
  minReplicas: 1
  maxReplicas: 10
  # The waiting work to aim for, for each replica.
  backlogSeconds: 30
  # Also scale on this percentage of the requested CPU, if it is not 0. Verifications make no backlog.
  cpuUtilization: 0
  # For KEDA.
  prometheusUrl: ""
# The memory budget is 80% of the limit. With no CPU limit, proofs use all of a node's idle cores.
resources:
  requests: {cpu: 2, memory: 4Gi}
  limits: {memory: 4Gi}
nodeSelector: {}
tolerations: []
affinity: {}
priorityClassName: ""
podAnnotations: {}
podLabels: {}
# For a card whose device files belong to a group.
supplementalGroups: []
extraEnv: []
# As in a pod and in its container. Workers get none.
extraVolumes: []
extraVolumeMounts: []

# Sets of workers, by name, which every replica uses. Each takes the settings from `resources` to `extraEnv`, and:
#   replicas: 1
#   device: cpu       # or fpga:/dev/xdma0
#   secrets: true     # it may run the parts of proofs
#   trusted: false    # it may run verifications
workers: {}

service:
  type: ClusterIP
  annotations: {}
# A route of the Gateway API, for callers outside the cluster: a TLSRoute that passes TLS through, or without
# tls.enabled an HTTPRoute.
route:
  enabled: false
  # The Gateway's listener: [{name: public, namespace: gateways, sectionName: tls}]
  parentRefs: []
  hostnames: []
  # The Gateway's pods, for the network policy: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: gateways}}}]
  from: []
# "[::]" for IPv6.
listenHost: 0.0.0.0

serviceAccount:
  # Such as the one that gives a role for the bucket.
  annotations: {}

networkPolicy:
  enabled: true
  # Who may call gRPC: pods of this namespace.
  clients:
    - podSelector: {}
  # Who may read metrics and the status page.
  monitoring:
    - namespaceSelector: {}
      podSelector:
        matchLabels:
          app.kubernetes.io/name: prometheus
  # If it has rules, replicas reach only these, DNS and the workers.
  egress: []

monitoring:
  # These two need the Prometheus Operator.
  serviceMonitor: false
  prometheusRule: false
  # Gives the replicas and the ServiceMonitor a token, with which metrics name tenants and circuits.
  byCircuit: false
  labels: {}
  # Where your copy of docs/runbook.md is, for the links in alerts.
  runbookUrl: docs/runbook.md
  # A ConfigMap for Grafana's sidecar.
  dashboards: true
  dashboardLabels:
    grafana_dashboard: "1"

traces:
  # A collector of OTLP over gRPC: http://collector.monitoring.svc:4317
  endpoint: ""
  # The share of calls to trace, of those that come with no trace.
  ratio: 0.01
