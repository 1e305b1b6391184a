{{- /*
These are hooks, made only while they are missing. So no upgrade, rollback or uninstall changes them.
Where the chart is rendered with no cluster to ask, they would be made anew each time. They are
immutable to refuse that, and Argo CD is told to skip them.
*/}}
{{- $name := include "proverd.name" . }}
{{- $namespace := .Release.Namespace }}
{{- $needed := compact (list "witnessKey" "adminToken" (ternary "tls" "" .Values.tls.enabled) (ternary "" "workers" (include "proverd.workers" . | fromJson | empty))) }}
{{- if .Values.monitoring.byCircuit }}
{{- $needed = append $needed "metricsToken" }}
{{- end }}
{{- range $kind := $needed }}
{{- $secret := include "proverd.secret" (list $ $kind) }}
{{- if not (or (get $.Values.existingSecrets $kind) (lookup "v1" "Secret" $namespace $secret)) }}
---
apiVersion: v1
kind: Secret
metadata:
  {{- include "proverd.metadata" (list $ (print "-" (kebabcase $kind))) | nindent 2 }}
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    argocd.argoproj.io/hook: Skip
immutable: true
stringData:
  {{- if ne $kind "tls" }}
  {{ ternary "witness-key" "token" (eq $kind "witnessKey") }}: {{ randBytes 32 | sha256sum | quote }}
  {{- end }}
  {{- if has $kind (list "tls" "workers") }}
  {{- $hosts := list (printf "*.%s-workers.%s.svc" $name $namespace) }}
  {{- $addresses := list }}
  {{- if eq $kind "tls" }}
  {{- /* The wildcards cover the Services of groups that are added later. */}}
  {{- $hosts = list $name (print $name "." $namespace) (printf "*.%s.svc" $namespace) (printf "*.%s.svc.%s" $namespace $.Values.clusterDomain) }}
  {{- range concat (list "localhost" "127.0.0.1" "::1") ($.Values.tls.extraNames | default list) ((include "proverd.route" $ | fromJson).hostnames | default list) }}
  {{- if regexMatch "^[0-9.]+$|:" . }}{{ $addresses = append $addresses . }}{{ else }}{{ $hosts = append $hosts . }}{{ end }}
  {{- end }}
  {{- end }}
  {{- $authority := genCA (print $secret "-ca") 3650 }}
  {{- $certificate := genSignedCert $name $addresses $hosts 3650 $authority }}
  ca.crt: {{ $authority.Cert | quote }}
  tls.crt: {{ $certificate.Cert | quote }}
  tls.key: {{ $certificate.Key | quote }}
  {{- end }}
{{- end }}
{{- end }}
