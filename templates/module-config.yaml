{{- if and (include "sandbox-rollout.byHelm" .) .Values.settings }}
apiVersion: deckhouse.io/v1alpha1
kind: ModuleConfig
metadata:
  name: sandbox-rollout
  # Without it, an operator that still runs would delete the managed pools.
  annotations: {{ include "sandbox-rollout.keep" . }}
spec:
  enabled: true
  version: 1
  settings: {{ toJson .Values.settings }}
{{- end }}
