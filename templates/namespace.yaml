{{- if not .Values.sandboxRollout.internal.namespace }}
apiVersion: v1
kind: Namespace
metadata:
  name: {{ include "sandbox-rollout.namespace" . }}
  labels:
    {{- include "sandbox-rollout.labels" . | nindent 4 }}
    prometheus.deckhouse.io/rules-watcher-enabled: "true"
  annotations:
    # An enable soon after a disable would meet it Terminating, and hold up the main queue.
    helm.sh/resource-policy: keep
{{- end }}
