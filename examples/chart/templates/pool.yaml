apiVersion: v1
kind: ConfigMap
metadata:
  name: agent
data:
  {{- include "agent.config" . | nindent 2 }}
---
# The team edits this template. A guarded pool does not point at it.
apiVersion: extensions.agents.x-k8s.io/v1beta1
kind: SandboxTemplate
metadata:
  name: agent
  annotations:
    sandbox.deckhouse.io/revision: {{ include "agent.revision" . }}
spec:
  {{- include "agent.template" . | nindent 2 }}
---
apiVersion: extensions.agents.x-k8s.io/v1beta1
kind: SandboxWarmPool
metadata:
  name: agent-pool
  {{- if .Values.guarded }}
  annotations:
    sandbox.deckhouse.io/source-template: agent
  {{- end }}
spec:
  replicas: {{ .Values.replicas }}
  updateStrategy: {type: OnReplenish}
  # sandbox-rollout makes agent-live, and updates it once an edit has passed the checks.
  sandboxTemplateRef: {name: {{ ternary "agent-live" "agent" .Values.guarded }}}
{{- if .Values.guarded }}
---
# `helm upgrade --wait` waits for this.
apiVersion: sandbox.deckhouse.io/v1alpha1
kind: PoolPolicy
metadata:
  name: agent-pool
spec:
  revision: {{ include "agent.revision" . }}
  {{- with .Values.policy }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
{{- end }}
