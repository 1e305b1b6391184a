{{- with include "proverd.route" . | fromJson }}
apiVersion: gateway.networking.k8s.io/v1
kind: {{ ternary "TLSRoute" "HTTPRoute" $.Values.tls.enabled }}
metadata:
  {{- include "proverd.metadata" (list $ "") | nindent 2 }}
spec:
  parentRefs: {{ toJson .parentRefs }}
  hostnames: {{ toJson .hostnames }}
  rules:
    - backendRefs:
        - {name: {{ include "proverd.name" $ }}, port: 50051}
      {{- if not $.Values.tls.enabled }}
      # A Gateway's own limit, often 15 s, would cut proofs, uploads and streams.
      timeouts: {request: 0s}
      {{- end }}
{{- end }}
