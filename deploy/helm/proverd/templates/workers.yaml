{{- if include "proverd.workers" . | fromJson }}
apiVersion: v1
kind: Service
metadata:
  {{- include "proverd.metadata" (list . "-workers" "worker") | nindent 2 }}
spec:
  clusterIP: None
  # The daemons test a worker themselves.
  publishNotReadyAddresses: true
  selector:
    {{- include "proverd.selector" (list . "worker") | nindent 4 }}
  ports:
    - {name: grpc, port: 50052, targetPort: grpc, appProtocol: tls}
    - {name: http, port: 9464, targetPort: http}
{{- end }}
{{- range $name, $set := include "proverd.workers" . | fromJson }}
{{- $members := list $ "worker" $name }}
{{- $metadata := include "proverd.metadata" (list $ (print "-worker-" $name) "worker" $name) }}
---
# A StatefulSet, because a daemon knows each worker by name and keeps keys resident on it.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  {{- $metadata | nindent 2 }}
spec:
  replicas: {{ int $set.replicas }}
  serviceName: {{ include "proverd.name" $ }}-workers
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      {{- include "proverd.selector" $members | nindent 6 }}
  template:
    metadata:
      labels: {{ merge (include "proverd.labels" $members | fromYaml) ($set.podLabels | default dict) | toJson }}
      annotations: {{ toJson ($set.podAnnotations | default dict) }}
    spec:
      {{- include "proverd.pod" (list $ $set "worker" $name) | nindent 6 }}
      containers:
        - {{ include "proverd.container" (list $ $set 50052) | indent 10 | trim }}
          args:
            - worker
            - --device={{ ternary "cpu" "fpga" (eq $set.device "cpu") }}
            - {{ print "--listen=" $.Values.listenHost ":50052" | quote }}
            - {{ print "--http=" $.Values.listenHost ":9464" | quote }}
            - --log-format={{ $set | dig "config" "log-format" "text" }}
            {{- with and (ne $set.device "cpu") (dig "config" "countermeasures" "" $set) }}
            - {{ print "--countermeasures=" . | quote }}
            {{- end }}
            - --worker-token-file=/run/proverd/workers/token
            - --tls-cert=/run/proverd/workers/tls.crt
            - --tls-key=/run/proverd/workers/tls.key
          env:
            - {name: PROVERD_DEVICE, value: {{ quote $set.device }}}
            {{- range $set.extraEnv }}
            - {{ toJson . }}
            {{- end }}
          volumeMounts:
            - {name: workers, mountPath: /run/proverd/workers, readOnly: true}
      volumes:
        - name: workers
          secret: {secretName: {{ include "proverd.secret" (list $ "workers") }}, defaultMode: 0440}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- $metadata | nindent 2 }}
spec:
  {{- include "proverd.disruptionBudget" $members | nindent 2 }}
{{- end }}
