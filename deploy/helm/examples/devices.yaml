# On top of replicas.yaml: a group of replicas with a card each, and two workers that all replicas share.
groups:
  fpga:
    replicas: 1
    autoscaling:
      kind: none
    devices: ["fpga:/dev/xdma0?memory=16GiB"]
    resources:
      limits:
        example.com/fpga: 1
    nodeSelector:
      example.com/card: u250

workers:
  large:
    replicas: 2
    resources:
      requests: {cpu: 32, memory: 64Gi}
      limits: {memory: 64Gi}
