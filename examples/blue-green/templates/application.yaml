apiVersion: apps/v1
kind: Deployment
metadata:
  name: application
spec:
  selector:
    matchLabels: {app: application}
  template:
    metadata:
      labels: {app: application}
    spec:
      serviceAccountName: application
      containers:
        - name: application
          image: {{ quote .Values.applicationImage }}
          # It works every ten seconds. The kubelet would expand $(...) in the script, which $$ prevents.
          command: [sh, -c, 'while :; do sh -c "$0"; sleep 10; done', {{ .Files.Get "work.sh" | replace "$" "$$" | toJson }}]
          env:
            - {name: POOL, value: agent-pool}
            - {name: REVISION, value: {{ quote .Values.version }}}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: application
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: application
rules:
  - {apiGroups: [""], resources: [secrets], resourceNames: [agent-pool-lock], verbs: [get]}
  - {apiGroups: [extensions.agents.x-k8s.io], resources: [sandboxclaims], verbs: [create, get, list, watch, delete]}
  - {apiGroups: [agents.x-k8s.io], resources: [sandboxes], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: application
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: application}
subjects: [{kind: ServiceAccount, name: application, namespace: {{ quote .Release.Namespace }}}]
