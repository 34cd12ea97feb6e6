{{- if include "sandbox-rollout.installsOperator" . }}
---
# The plugin reads the lease, or a shard's, to tell a status that is current from one that no operator keeps.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: access-to-sandbox-rollout-lease
  namespace: {{ include "sandbox-rollout.namespace" . }}
  labels: {{ include "sandbox-rollout.labels" . }}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: access-to-sandbox-rollout-lease
  namespace: {{ include "sandbox-rollout.namespace" . }}
  labels: {{ include "sandbox-rollout.labels" . }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: access-to-sandbox-rollout-lease}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:authenticated"}
{{- end }}
