{{- /* Makes no object. It refuses settings that would lose data, or could not work. */}}
{{- $name := include "proverd.name" . }}
{{- $groups := include "proverd.groups" . | fromJson }}
{{- $workers := include "proverd.workers" . | fromJson }}
{{- $onPostgres := include "proverd.onPostgres" . }}
{{- $problems := list }}

{{- if not $groups }}
  {{- $problems = append $problems "groups is empty, so nothing would serve" }}
{{- end }}
{{- if not (regexMatch "^[a-z][-a-z0-9]{0,31}$" $name) }}
  {{- $problems = append $problems (printf "the name %s must start with a letter, and have no dot and at most 32 characters, to suit Services and pods; set fullnameOverride" $name) }}
{{- end }}
{{- if and .Values.database.url .Values.database.existingSecret }}
  {{- $problems = append $problems "give database.url or database.existingSecret, not both" }}
{{- end }}
{{- if and $onPostgres (not .Values.bucket.url) }}
  {{- $problems = append $problems "PostgreSQL needs bucket.url: a replica's own disk ends with its pod, and keys and witnesses would be lost" }}
{{- end }}
{{- if and (not $onPostgres) (gt (len $groups) 1) }}
  {{- $problems = append $problems "SQLite takes one group: two would each have their own jobs, or corrupt one file; give a database and a bucket, or set groups.cpu to null" }}
{{- end }}
{{- if and .Values.tls.requireClientCertificates (not (and .Values.tls.enabled .Values.existingSecrets.tls)) }}
  {{- $problems = append $problems "tls.requireClientCertificates needs TLS and existingSecrets.tls, since the chart keeps no key to sign them with" }}
{{- end }}

{{- with include "proverd.route" . | fromJson }}
  {{- if not (and .parentRefs .hostnames) }}
    {{- $problems = append $problems "the route needs route.parentRefs and route.hostnames" }}
  {{- end }}
  {{- if and $.Values.networkPolicy.enabled (not .from) }}
    {{- $problems = append $problems "the network policy would shut the Gateway out; name its pods in route.from" }}
  {{- end }}
{{- end }}

{{- if and .Values.bucket.url (not $onPostgres) (not .Values.persistence.existingClaim) }}
  {{- $size := .Values.persistence.size }}
  {{- $gib := mulf (regexFind "^[0-9.]+" $size) (get (dict "M" 0.001 "G" 1 "T" 1000) (regexFind "[MGT]" $size)) }}
  {{- if ge (float64 .Values.bucket.cacheGiB) $gib }}
    {{- $problems = append $problems "bucket.cacheGiB must be less than persistence.size, or the cache would fill SQLite's volume" }}
  {{- end }}
{{- end }}

{{- /* It is found by its labels, since the upgrade may rename it. */}}
{{- range lookup "v1" "Service" .Release.Namespace "" | dig "items" list }}
  {{- $before := dig "metadata" "annotations" "proverd/storage" "" . }}
  {{- if and $before (eq (dig "metadata" "labels" "app.kubernetes.io/instance" "" .) $.Release.Name) (ne $before $.Values.leaveStorage) }}
    {{- $remedy := printf "repeat the earlier values, or set leaveStorage to %q" $before }}
    {{- $key := dig "metadata" "annotations" "proverd/witness-key" "" . }}
    {{- if ne $before (include "proverd.storage" $) }}
      {{- $problems = append $problems (printf "the data is in %s, and this upgrade would leave it behind for %s; %s" $before (include "proverd.storage" $) $remedy) }}
    {{- else if and (not $.Values.existingSecrets.witnessKey) (ne $key (include "proverd.secret" (list $ "witnessKey"))) }}
      {{- $problems = append $problems (printf "the witnesses are sealed under the Secret %s, and this upgrade would use another; name it in existingSecrets.witnessKey" $key) }}
    {{- end }}
  {{- end }}
{{- end }}

{{- $settable := list "allow-origin" "log" "log-format" "max-connection-age" "device-timeout" "countermeasures" "job-lease" "job-attempts" "job-retention" "artifact-retention" "max-upload" "max-queued-jobs" "threads" "memory-budget" "concurrent-proofs" "generator-memory" "generator-timeout" "cpu-arithmetic" "require-contribution" }}
{{- range $group, $settings := $groups }}
  {{- $scaling := $settings.autoscaling }}
  {{- $isScaled := ne $scaling.kind "none" }}
  {{- if or (has $group (list "replicas" "workers" "dashboards")) (hasPrefix "worker-" $group) }}
    {{- $problems = append $problems (printf "the chart has its own use for the name %s; give the group another" $group) }}
  {{- end }}
  {{- if and (not $onPostgres) (or $isScaled (gt (int $settings.replicas) 1)) }}
    {{- $problems = append $problems (printf "group %s: SQLite takes one replica and no autoscaling, since two would each have their own jobs, or corrupt one file; give a database and a bucket" $group) }}
  {{- end }}
  {{- if and $isScaled (gt (int $scaling.minReplicas) (int $scaling.maxReplicas)) }}
    {{- $problems = append $problems (printf "group %s: autoscaling.minReplicas is above maxReplicas" $group) }}
  {{- end }}
  {{- if and (eq $scaling.kind "keda") (not $scaling.prometheusUrl) }}
    {{- $problems = append $problems (printf "group %s: KEDA needs autoscaling.prometheusUrl" $group) }}
  {{- end }}
  {{- range $settings.extraVolumeMounts }}
    {{- if regexMatch "^/(var/lib|run|etc)/proverd(/|$)" (clean .mountPath) }}
      {{- $problems = append $problems (printf "extraVolumeMounts cannot use %s: it would hide the chart's data or secrets" .mountPath) }}
    {{- end }}
  {{- end }}
  {{- range $key, $_ := $settings.config }}
    {{- if not (has $key $settable) }}
      {{- $problems = append $problems (printf "config.%s cannot be set: the chart places storage, secrets and ports itself, so that no data lands where it would be lost; config takes %s" $key (join ", " $settable)) }}
    {{- end }}
  {{- end }}
{{- end }}

{{- range $set, $settings := $workers }}
  {{- if not (or $settings.secrets $settings.trusted) }}
    {{- $problems = append $problems (printf "workers %s would get no work; set secrets or trusted" $set) }}
  {{- end }}
{{- end }}

{{- $asksForCountermeasures := false }}
{{- $getsCountermeasures := false }}
{{- range $members := list $groups $workers }}
  {{- range $member, $settings := $members }}
    {{- range $settings.extraEnv }}
      {{- if hasPrefix "PROVERD_" .name }}
        {{- $problems = append $problems (printf "extraEnv cannot set %s: it would override the chart, and could put data where it would be lost; use config" .name) }}
      {{- end }}
    {{- end }}
    {{- $hasCard := ternary (ne (toString $settings.device) "cpu") (not (empty $settings.devices)) (hasKey $settings "device") }}
    {{- $limits := $settings | dig "resources" "limits" dict | keys | join " " }}
    {{- if and $hasCard (not (contains "/" $limits)) }}
      {{- $problems = append $problems (printf "%s has a card but does not claim it; name its device plugin's resource in resources.limits" $member) }}
    {{- end }}
    {{- if dig "config" "countermeasures" "" $settings }}
      {{- $asksForCountermeasures = true }}
      {{- $getsCountermeasures = or $getsCountermeasures $hasCard }}
    {{- end }}
  {{- end }}
{{- end }}
{{- if and $asksForCountermeasures (not $getsCountermeasures) }}
  {{- $problems = append $problems "config.countermeasures is for cards, and reaches none" }}
{{- end }}

{{- with $problems }}
  {{- fail (print "\n- " (uniq . | join "\n- ")) }}
{{- end }}
