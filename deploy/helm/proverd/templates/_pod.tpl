{{/* What the pods of replicas and of workers share. Takes the root, the settings, and the pods' component and group. */}}
{{- define "proverd.pod" -}}
{{- $root := first . }}
{{- $settings := index . 1 -}}
serviceAccountName: {{ include "proverd.name" $root }}
automountServiceAccountToken: false
# A Service named proverd-http, say, would otherwise set variables that start as the daemon's own do.
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  fsGroupChangePolicy: OnRootMismatch
  supplementalGroups: {{ toJson ($settings.supplementalGroups | default list) }}
  seccompProfile:
    type: RuntimeDefault
topologySpreadConstraints:
  {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
  - topologyKey: {{ . }}
    maxSkew: 1
    whenUnsatisfiable: ScheduleAnyway
    labelSelector:
      matchLabels:
        {{- include "proverd.selector" (prepend (rest (rest $)) $root) | nindent 8 }}
  {{- end }}
{{- with $root.Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ . }}
  {{- end }}
{{- end }}
{{- range $key, $value := pick $settings "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
{{- if $value }}
{{ $key }}: {{ toJson $value }}
{{- end }}
{{- end }}
{{- end }}

{{/* Takes the root, the settings, and the gRPC port. */}}
{{- define "proverd.container" -}}
{{- $image := (first .).Values.image -}}
name: proverd
image: {{ print $image.repository ":" ($image.tag | default (first .).Chart.AppVersion) | quote }}
imagePullPolicy: {{ $image.pullPolicy }}
resources: {{ toJson ((index . 1).resources | default dict) }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]
terminationMessagePolicy: FallbackToLogsOnError
ports:
  - {name: grpc, containerPort: {{ last . }}}
  - {name: http, containerPort: 9464}
# Five minutes, for a migration of the schema.
startupProbe:
  httpGet: {path: /healthz, port: http}
  periodSeconds: 2
  failureThreshold: 150
readinessProbe:
  httpGet: {path: /readyz, port: http}
  periodSeconds: 5
  timeoutSeconds: 4
livenessProbe:
  httpGet: {path: /healthz, port: http}
  timeoutSeconds: 5
  failureThreshold: 6
{{- end }}

{{/* Takes the root, a component and a group. */}}
{{- define "proverd.disruptionBudget" -}}
maxUnavailable: 1
unhealthyPodEvictionPolicy: AlwaysAllow
selector:
  matchLabels:
    {{- include "proverd.selector" . | nindent 4 }}
{{- end }}
