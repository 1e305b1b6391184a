{{- /* A rule with no peers would admit everyone, so it is left out. */}}
{{- $policy := .Values.networkPolicy }}
{{- if $policy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "proverd.metadata" (list . "" "daemon") | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "proverd.selector" (list . "daemon") | nindent 6 }}
  policyTypes: [Ingress{{ if $policy.egress }}, Egress{{ end }}]
  ingress:
    {{- with concat ($policy.clients | default list) ((include "proverd.route" . | fromJson).from | default list) }}
    - from: {{ toJson . }}
      ports: [{port: 50051}]
    {{- end }}
    {{- with $policy.monitoring }}
    - from: {{ toJson . }}
      ports: [{port: 9464}]
    {{- end }}
  {{- with $policy.egress }}
  egress:
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
    - to:
        - podSelector:
            matchLabels:
              {{- include "proverd.selector" (list $ "worker") | nindent 14 }}
      ports: [{port: 50052}]
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- if include "proverd.workers" . | fromJson }}
---
# Workers see witnesses, and have no need to reach anything.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "proverd.metadata" (list . "-workers" "worker") | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "proverd.selector" (list . "worker") | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - podSelector:
            matchLabels:
              {{- include "proverd.selector" (list . "daemon") | nindent 14 }}
      ports: [{port: 50052}]
    {{- with $policy.monitoring }}
    - from: {{ toJson . }}
      ports: [{port: 9464}]
    {{- end }}
{{- end }}
{{- end }}
