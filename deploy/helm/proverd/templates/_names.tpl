{{- define "proverd.name" -}}
{{- .Values.fullnameOverride | default (ternary .Release.Name (print .Release.Name "-proverd") (contains "proverd" .Release.Name)) -}}
{{- end }}

{{/* Takes the root, then perhaps a component, then perhaps the name of a group or of a set of workers. */}}
{{- define "proverd.selector" -}}
app.kubernetes.io/name: proverd
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
{{- if gt (len .) 1 }}
app.kubernetes.io/component: {{ index . 1 }}
{{- end }}
{{- if gt (len .) 2 }}
proverd/group: {{ index . 2 | quote }}
{{- end }}
{{- end }}

{{/* Takes the same. */}}
{{- define "proverd.labels" -}}
{{ include "proverd.selector" . }}
app.kubernetes.io/version: {{ (first .).Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ (first .).Release.Service }}
{{- end }}

{{/* Takes the root, what to add to the release's name, and the rest as above. */}}
{{- define "proverd.metadata" -}}
name: {{ include "proverd.name" (first .) }}{{ index . 1 }}
namespace: {{ (first .).Release.Namespace | quote }}
labels:
  {{- include "proverd.labels" (prepend (rest (rest .)) (first .)) | nindent 2 }}
{{- end }}

{{/* Takes the root and a key of existingSecrets. */}}
{{- define "proverd.secret" -}}
{{- get (first .).Values.existingSecrets (last .) | default (print (include "proverd.name" (first .)) "-" (kebabcase (last .))) -}}
{{- end }}

{{- define "proverd.claim" -}}
{{- .Values.persistence.existingClaim | default (print (include "proverd.name" .) "-data") -}}
{{- end }}

{{- define "proverd.onPostgres" -}}
{{- if or .Values.database.url .Values.database.existingSecret }}true{{ end -}}
{{- end }}

{{/* Where the data is. The Service carries it, so that an upgrade can tell if it would change. */}}
{{- define "proverd.storage" -}}
{{- if include "proverd.onPostgres" . }}PostgreSQL{{ else }}SQLite on {{ include "proverd.claim" . }}{{ end -}}
{{- with .Values.bucket.url }} and {{ trimSuffix "/" . }}{{ with $.Values.bucket.endpoint }} at {{ trimSuffix "/" . }}{{ end }}{{ end -}}
{{- end }}

{{/* The series of this release, as its ServiceMonitor labels them. */}}
{{- define "proverd.series" -}}
namespace="{{ .Release.Namespace }}",job="{{ include "proverd.name" . }}"
{{- end }}

{{/* The route's settings as JSON, which are empty if it is off. */}}
{{- define "proverd.route" -}}
{{- $route := .Values.route | default dict }}
{{- toJson (ternary $route dict (not (not $route.enabled))) }}
{{- end }}
