apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "proverd.metadata" (list . "") | nindent 2 }}
  annotations: {{ toJson (.Values.serviceAccount.annotations | default dict) }}
automountServiceAccountToken: false
---
# Only gRPC, so that a load balancer does not publish the HTTP port.
apiVersion: v1
kind: Service
metadata:
  {{- include "proverd.metadata" (list . "") | nindent 2 }}
  annotations: {{ merge (dict "proverd/storage" (include "proverd.storage" .) "proverd/witness-key" (include "proverd.secret" (list . "witnessKey"))) (.Values.service.annotations | default dict) | toJson }}
spec:
  type: {{ .Values.service.type }}
  selector:
    {{- include "proverd.selector" (list . "daemon") | nindent 4 }}
  ports:
    {{- /* Meshes know grpc, but the Gateway API's standard has only this name for it. */}}
    {{- $plain := ternary "grpc" "kubernetes.io/h2c" (include "proverd.route" . | fromJson | empty) }}
    - {name: grpc, port: 50051, targetPort: grpc, appProtocol: {{ ternary "tls" $plain .Values.tls.enabled }}}
---
# For clients that spread their calls over the replicas themselves, and for Prometheus.
apiVersion: v1
kind: Service
metadata:
  {{- include "proverd.metadata" (list . "-replicas" "daemon") | nindent 2 }}
spec:
  clusterIP: None
  selector:
    {{- include "proverd.selector" (list . "daemon") | nindent 4 }}
  ports:
    - {name: grpc, port: 50051, targetPort: grpc, appProtocol: {{ ternary "tls" "grpc" .Values.tls.enabled }}}
    - {name: http, port: 9464, targetPort: http}
