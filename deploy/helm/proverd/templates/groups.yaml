{{- $onPostgres := include "proverd.onPostgres" . }}
{{- $bucket := .Values.bucket }}
{{- /* The time for Services to stop sending connections, and for the daemon to close after its drain. */}}
{{- $leaving := 5 }}
{{- $closing := 10 }}
{{- range $name, $group := include "proverd.groups" . | fromJson }}
{{- $members := list $ "daemon" $name }}
{{- $metadata := include "proverd.metadata" (list $ (print "-" $name) "daemon" $name) }}
{{- $config := include "proverd.config" (list $ $group) | trim }}
{{- if $onPostgres }}
{{- /* The cache is on the node's disk. */}}
{{- $_ := merge $group (dict "resources" (dict "requests" (dict "ephemeral-storage" (printf "%dGi" (add1 $bucket.cacheGiB))))) }}
{{- end }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- $metadata | nindent 2 }}
data:
  proverd.toml: |
    {{- $config | nindent 4 }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- $metadata | nindent 2 }}
spec:
  {{- if eq $group.autoscaling.kind "none" }}
  replicas: {{ int $group.replicas }}
  {{- end }}
  strategy:
    {{- if not $onPostgres }}
    type: Recreate
    {{- else if $group.devices }}
    # A new pod needs the card of an old one.
    type: RollingUpdate
    rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
    {{- else }}
    type: RollingUpdate
    rollingUpdate: {maxSurge: 25%, maxUnavailable: 0}
    {{- end }}
  selector:
    matchLabels:
      {{- include "proverd.selector" $members | nindent 6 }}
  template:
    metadata:
      labels: {{ merge (include "proverd.labels" $members | fromYaml) ($group.podLabels | default dict) | toJson }}
      annotations: {{ merge (dict "proverd/settings" (print $config $.Values.database.url | sha256sum)) ($group.podAnnotations | default dict) | toJson }}
    spec:
      {{- include "proverd.pod" (list $ $group "daemon" $name) | nindent 6 }}
      terminationGracePeriodSeconds: {{ add $leaving (int $group.drainSeconds) $closing }}
      containers:
        - {{ include "proverd.container" (list $ $group 50051) | indent 10 | trim }}
          lifecycle:
            preStop:
              sleep: {seconds: {{ $leaving }}}
          args:
            - serve
            - --config=/etc/proverd/proverd.toml
            - {{ print "--listen=" $.Values.listenHost ":50051" | quote }}
            - {{ print "--http=" $.Values.listenHost ":9464" | quote }}
          # Storage is set here and not in the file, so that `kubectl exec … proverd token issue` finds it too.
          env:
            - {name: PROVERD_DATA_DIR, value: /var/lib/proverd}
            - {name: PROVERD_WITNESS_KEY_FILE, value: /run/proverd/witness/witness-key}
            {{- if $onPostgres }}
            - name: PROVERD_DATABASE_URL
              valueFrom:
                secretKeyRef:
                  name: {{ $.Values.database.existingSecret | default (print (include "proverd.name" $) "-database") }}
                  key: {{ ternary "url" $.Values.database.existingSecretKey (empty $.Values.database.existingSecret) | quote }}
            {{- end }}
            {{- with $bucket.region }}
            - {name: AWS_REGION, value: {{ quote . }}}
            {{- end }}
            {{- with $bucket.endpoint }}
            - {name: AWS_ENDPOINT, value: {{ quote . }}}
            - {name: AWS_ALLOW_HTTP, value: {{ hasPrefix "http:" . | quote }}}
            {{- end }}
            {{- if $.Values.traces.endpoint }}
            - {name: OTEL_TRACES_SAMPLER, value: parentbased_traceidratio}
            - {name: OTEL_TRACES_SAMPLER_ARG, value: {{ quote $.Values.traces.ratio }}}
            {{- end }}
            {{- range $group.extraEnv }}
            - {{ toJson . }}
            {{- end }}
          {{- with $bucket.existingSecret }}
          envFrom:
            - secretRef: {name: {{ . }}}
          {{- end }}
          volumeMounts:
            - {name: data, mountPath: /var/lib/proverd}
            - {name: scratch, mountPath: /tmp}
            - {name: config, mountPath: /etc/proverd, readOnly: true}
            - {name: witness, mountPath: /run/proverd/witness, readOnly: true}
            - {name: admin, mountPath: /run/proverd/admin, readOnly: true}
            {{- if $.Values.tls.enabled }}
            - {name: tls, mountPath: /run/proverd/tls, readOnly: true}
            {{- end }}
            {{- if include "proverd.workers" $ | fromJson }}
            - {name: workers, mountPath: /run/proverd/workers, readOnly: true}
            {{- end }}
            {{- if $.Values.monitoring.byCircuit }}
            - {name: metrics, mountPath: /run/proverd/metrics, readOnly: true}
            {{- end }}
            {{- range $group.extraVolumeMounts }}
            - {{ toJson . }}
            {{- end }}
      volumes:
        - name: data
          {{- if $onPostgres }}
          emptyDir: {}
          {{- else }}
          persistentVolumeClaim: {claimName: {{ include "proverd.claim" $ }}}
          {{- end }}
        - name: scratch
          emptyDir: {}
        - name: config
          configMap: {name: {{ include "proverd.name" $ }}-{{ $name }}}
        - name: witness
          secret: {secretName: {{ include "proverd.secret" (list $ "witnessKey") }}, defaultMode: 0440}
        - name: admin
          secret: {secretName: {{ include "proverd.secret" (list $ "adminToken") }}, defaultMode: 0440}
        {{- if $.Values.tls.enabled }}
        - name: tls
          secret: {secretName: {{ include "proverd.secret" (list $ "tls") }}, defaultMode: 0440}
        {{- end }}
        {{- if include "proverd.workers" $ | fromJson }}
        - name: workers
          secret:
            secretName: {{ include "proverd.secret" (list $ "workers") }}
            defaultMode: 0440
            items: [{key: token, path: token}, {key: ca.crt, path: ca.crt}]
        {{- end }}
        {{- if $.Values.monitoring.byCircuit }}
        - name: metrics
          secret: {secretName: {{ include "proverd.secret" (list $ "metricsToken") }}, defaultMode: 0440}
        {{- end }}
        {{- range $group.extraVolumes }}
        - {{ toJson . }}
        {{- end }}
---
# For work that is pinned to this group's devices.
apiVersion: v1
kind: Service
metadata:
  {{- $metadata | nindent 2 }}
spec:
  selector:
    {{- include "proverd.selector" $members | nindent 4 }}
  ports:
    - {name: grpc, port: 50051, targetPort: grpc, appProtocol: {{ ternary "tls" "grpc" $.Values.tls.enabled }}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- $metadata | nindent 2 }}
spec:
  {{- include "proverd.disruptionBudget" $members | nindent 2 }}
{{- end }}
