{{- /* A replica that leaves takes its resident keys with it, so they leave slowly. */}}
{{- $behavior := dict "scaleDown" (dict "stabilizationWindowSeconds" 600 "policies" (list (dict "type" "Pods" "value" 1 "periodSeconds" 120))) }}
{{- range $name, $group := include "proverd.groups" . | fromJson }}
{{- $scaling := $group.autoscaling }}
{{- $metadata := include "proverd.metadata" (list $ (print "-" $name) "daemon" $name) }}
{{- $target := dict "apiVersion" "apps/v1" "kind" "Deployment" "name" (print (include "proverd.name" $) "-" $name) }}
{{- if eq $scaling.kind "hpa" }}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  {{- $metadata | nindent 2 }}
spec:
  scaleTargetRef: {{ toJson $target }}
  minReplicas: {{ int $scaling.minReplicas }}
  maxReplicas: {{ int $scaling.maxReplicas }}
  behavior: {{ toJson $behavior }}
  metrics:
    - type: External
      external:
        metric:
          name: proverd_backlog_seconds
          selector:
            matchLabels: {job: {{ include "proverd.name" $ }}, group: {{ quote $name }}}
        target: {type: AverageValue, averageValue: {{ int $scaling.backlogSeconds | quote }}}
    {{- with $scaling.cpuUtilization }}
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: {{ int . }}}
    {{- end }}
{{- else if eq $scaling.kind "keda" }}
{{- $series := printf "proverd_backlog_seconds{%s,group=%q" (include "proverd.series" $) $name }}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  {{- $metadata | nindent 2 }}
spec:
  scaleTargetRef: {{ toJson $target }}
  minReplicaCount: {{ int $scaling.minReplicas }}
  maxReplicaCount: {{ int $scaling.maxReplicas }}
  advanced:
    horizontalPodAutoscalerConfig:
      behavior: {{ toJson $behavior }}
  triggers:
    - type: prometheus
      metricType: AverageValue
      metadata:
        serverAddress: {{ quote $scaling.prometheusUrl }}
        # Each replica reports all the jobs at its own pace, which may be out of date, and its own calls.
        query: {{ printf "quantile(0.5, %s,queue=\"jobs\"}) + sum(%s,queue=\"calls\"})" $series $series | quote }}
        threshold: {{ int $scaling.backlogSeconds | quote }}
        # Missing metrics do not mean an empty queue.
        ignoreNullValues: "false"
    {{- with $scaling.cpuUtilization }}
    - type: cpu
      metricType: Utilization
      metadata: {value: {{ int . | quote }}}
    {{- end }}
{{- end }}
{{- end }}
