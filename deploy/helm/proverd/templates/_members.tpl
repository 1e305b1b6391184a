{{/* Takes defaults and members, and gives each member's whole settings as JSON. A null member is left out. */}}
{{- define "proverd.withDefaults" -}}
{{- $all := dict }}
{{- range $name, $own := last . }}
  {{- $settings := deepCopy (first $) }}
  {{- range $key, $value := $own }}
    {{- $merged := $value }}
    {{- if kindIs "map" $value }}
      {{- $merged = mergeOverwrite (get $settings $key | default dict) $value }}
    {{- end }}
    {{- $_ := set $settings $key $merged }}
  {{- end }}
  {{- if kindIs "map" $own }}
    {{- $_ := set $all $name $settings }}
  {{- end }}
{{- end }}
{{- toJson $all }}
{{- end }}

{{- define "proverd.groups" -}}
{{- include "proverd.withDefaults" (list (omit .Values "groups") .Values.groups) }}
{{- end }}

{{- define "proverd.workers" -}}
{{- $defaults := merge (dict "device" "cpu" "secrets" true "trusted" false "replicas" 1) (omit .Values "workers" "replicas") }}
{{- include "proverd.withDefaults" (list $defaults .Values.workers) }}
{{- end }}

{{/* Takes the root and a group's settings. A value in JSON is a value in TOML too. */}}
{{- define "proverd.config" -}}
{{- $root := first . }}
{{- $group := last . }}
{{- $values := $root.Values }}
{{- $devices := $group.devices | default list }}
{{- $service := include "proverd.name" $root }}
{{- range $name, $set := include "proverd.workers" $root | fromJson }}
  {{- $flags := compact (list (ternary "secrets" "" $set.secrets) (ternary "trusted" "" $set.trusted)) | join "&" }}
  {{- range until (int $set.replicas) }}
    {{- $host := printf "%s-worker-%s-%d.%s-workers.%s.svc" $service $name . $service $root.Release.Namespace }}
    {{- $devices = append $devices (printf "remote:https://%s:50052?%s" $host $flags) }}
  {{- end }}
{{- end }}
{{- $config := dict "auth" "tokens" "admin-token-file" "/run/proverd/admin/token" "drain-timeout" (printf "%ds" (int $group.drainSeconds)) }}
{{- with $devices }}
  {{- $_ := set $config "device" . }}
{{- end }}
{{- if include "proverd.workers" $root | fromJson }}
  {{- $_ := merge $config (dict "worker-token-file" "/run/proverd/workers/token" "worker-ca" "/run/proverd/workers/ca.crt") }}
{{- end }}
{{- if $values.tls.enabled }}
  {{- $_ := merge $config (dict "tls-cert" "/run/proverd/tls/tls.crt" "tls-key" "/run/proverd/tls/tls.key") }}
{{- else }}
  {{- $_ := set $config "allow-plaintext" true }}
{{- end }}
{{- if $values.tls.requireClientCertificates }}
  {{- $_ := set $config "tls-client-ca" "/run/proverd/tls/ca.crt" }}
{{- end }}
{{- with $values.bucket.url }}
  {{- $_ := merge $config (dict "artifacts" . "artifact-cache" (printf "%dGiB" (int $values.bucket.cacheGiB))) }}
{{- end }}
{{- if $values.monitoring.byCircuit }}
  {{- $_ := set $config "metrics-token-file" "/run/proverd/metrics/token" }}
{{- end }}
{{- with $values.traces.endpoint }}
  {{- $_ := set $config "otlp-endpoint" . }}
{{- end }}
{{- $config = merge $config ($group.config | default dict) }}
{{- if not (and $group.devices $config.countermeasures) }}
  {{- $config = omit $config "countermeasures" }}
{{- end }}
{{- range $key, $value := $config }}
{{ $key }} = {{ toRawJson $value }}
{{- end }}
{{- with $values.circuits }}
{{ toToml (dict "circuit" .) }}
{{- end }}
{{- end }}
