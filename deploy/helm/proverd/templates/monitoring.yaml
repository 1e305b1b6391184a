{{- $monitoring := .Values.monitoring }}
{{- $metadata := include "proverd.metadata" (list . "") | fromYaml }}
{{- $_ := merge $metadata.labels ($monitoring.labels | default dict) }}
{{- if $monitoring.serviceMonitor }}
{{- /* Workers have a monitor of their own, so that they are not sent the metrics token. */}}
{{- $suffixes := dict "daemon" "" }}
{{- if include "proverd.workers" . | fromJson }}
{{- $_ := set $suffixes "worker" "-workers" }}
{{- end }}
{{- range $component, $suffix := $suffixes }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {{ merge (dict "name" (print $metadata.name $suffix)) $metadata | toJson }}
spec:
  selector:
    matchLabels:
      {{- include "proverd.selector" (list $ $component) | nindent 6 }}
  endpoints:
    - port: http
      interval: 15s
      {{- if and $monitoring.byCircuit (eq $component "daemon") }}
      authorization:
        credentials: {name: {{ include "proverd.secret" (list $ "metricsToken") }}, key: token}
      {{- end }}
      relabelings:
        - {action: replace, targetLabel: job, replacement: {{ include "proverd.name" $ }}}
        - {action: replace, targetLabel: instance, sourceLabels: [__meta_kubernetes_pod_name]}
        - {action: replace, targetLabel: group, sourceLabels: [__meta_kubernetes_pod_label_proverd_group]}
{{- end }}
{{- end }}
{{- if $monitoring.prometheusRule }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {{ toJson $metadata }}
spec:
  {{- .Files.Get "alerts.yaml" | replace `job="proverd"` (include "proverd.series" .) | replace "docs/runbook.md#" (print $monitoring.runbookUrl "#") | nindent 2 }}
{{- end }}
{{- if $monitoring.dashboards }}
{{- $metadata := include "proverd.metadata" (list . "-dashboards") | fromYaml }}
{{- $_ := merge $metadata.labels ($monitoring.dashboardLabels | default dict) }}
---
apiVersion: v1
kind: ConfigMap
metadata: {{ toJson $metadata }}
data:
  {{- range $path, $_ := .Files.Glob "dashboards/*.json" }}
  proverd-{{ base $path }}: {{ $.Files.Get $path | quote }}
  {{- end }}
{{- end }}
