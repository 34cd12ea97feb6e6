apiVersion: v1
kind: ConfigMap
metadata:
  name: agent
data:
  MODE: {{ .Values.mode | quote }}
---
# The team edits this template. No pool points at it.
apiVersion: extensions.agents.x-k8s.io/v1beta1
kind: SandboxTemplate
metadata:
  name: agent
  annotations:
    sandbox.deckhouse.io/revision: {{ .Values.image.tag | quote }}
spec:
  podTemplate:
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: agent
          image: {{ printf "%s:%v" .Values.image.repository .Values.image.tag | quote }}
          command: [sleep, infinity]
          envFrom:
            - configMapRef: {name: agent}
          readinessProbe:
            exec: {command: [sh, -c, 'test "$MODE" = fast -o "$MODE" = careful']}
            periodSeconds: 2
---
apiVersion: extensions.agents.x-k8s.io/v1beta1
kind: SandboxWarmPool
metadata:
  name: agent-pool
  labels:
    # The ModuleConfig's selector picks pools by this.
    sandbox-rollout: enabled
  {{- if .Values.guarded }}
  annotations:
    sandbox.deckhouse.io/source-template: agent
  {{- end }}
spec:
  replicas: {{ .Values.replicas }}
  updateStrategy: {type: OnReplenish}
  # sandbox-rollout makes agent-live, and updates it once an edit has passed the checks.
  sandboxTemplateRef: {name: {{ ternary "agent-live" "agent" .Values.guarded }}}
