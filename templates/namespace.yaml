{{- if not .Values.sandboxRollout.internal.namespace }}
apiVersion: v1
kind: Namespace
metadata:
  name: {{ include "sandbox-rollout.namespace" . }}
  labels:
    {{- include "sandbox-rollout.labels" . | nindent 4 }}
    prometheus.deckhouse.io/rules-watcher-enabled: "true"
{{- end }}
