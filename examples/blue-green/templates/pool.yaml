apiVersion: extensions.agents.x-k8s.io/v1beta1
kind: SandboxTemplate
metadata:
  name: agent
spec:
  podTemplate:
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: agent
          image: {{ printf "%s:%v" .Values.sandboxImage .Values.version | quote }}
          command: [sleep, infinity]
          # This names the revision, and lets the application check what it got.
          env: [{name: TEMPLATE_REVISION, value: {{ quote .Values.version }}}]
          readinessProbe:
            exec: {command: ["true"]}
            periodSeconds: 2
---
apiVersion: extensions.agents.x-k8s.io/v1beta1
kind: SandboxWarmPool
metadata:
  name: agent-pool
  annotations:
    sandbox.deckhouse.io/source-template: agent
spec:
  replicas: {{ .Values.replicas }}
  sandboxTemplateRef: {name: agent-live}
---
apiVersion: sandbox.deckhouse.io/v1alpha1
kind: PoolPolicy
metadata:
  name: agent-pool
spec:
  revision: {{ quote .Values.version }}
  strategy:
    type: BlueGreen
    # The old version's Pods claim from the previous set until they have stopped.
    blueGreen: {keepPrevious: 10m}
