{{- if and (include "sandbox-rollout.onDeckhouse" .) (dig "registry" "dockercfg" "" .Values.sandboxRollout) }}
apiVersion: v1
kind: Secret
type: kubernetes.io/dockerconfigjson
metadata:
  name: sandbox-rollout-registry
  namespace: {{ include "sandbox-rollout.namespace" . }}
  labels: {{ include "sandbox-rollout.labels" . }}
data:
  .dockerconfigjson: {{ .Values.sandboxRollout.registry.dockercfg | quote }}
{{- end }}
