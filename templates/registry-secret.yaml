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
{{- with include "sandbox-rollout.registryCA" . }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: sandbox-rollout-registry-ca
  namespace: {{ include "sandbox-rollout.namespace" $ }}
  labels: {{ include "sandbox-rollout.labels" $ }}
data:
  deckhouse-registry.crt: {{ toJson . }}
{{- end }}
