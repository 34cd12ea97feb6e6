apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: d8:sandbox-rollout:view
  labels: {{ include "sandbox-rollout.labelsWith" (list . (dict "rbac.authorization.k8s.io/aggregate-to-view" "true")) }}
  annotations:
    user-authz.deckhouse.io/access-level: User
rules:
  {{- include "sandbox-rollout.rulesTo.view" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: d8:sandbox-rollout:edit
  labels: {{ include "sandbox-rollout.labelsWith" (list . (dict "rbac.authorization.k8s.io/aggregate-to-edit" "true")) }}
  annotations:
    user-authz.deckhouse.io/access-level: Editor
rules:
  {{- include "sandbox-rollout.rulesTo.edit" . | nindent 2 }}
---
# For `check`, `diff`, `claims`, `images` and `status --wait`. Bind it in a tenant's namespace. It is not
# part of `view`, because it shows whole templates, with whatever their variables hold.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: d8:sandbox-rollout:inspect
  labels: {{ include "sandbox-rollout.labels" . }}
rules:
  - apiGroups: [sandbox.deckhouse.io]
    resources: [poolrollouts, poolpolicies]
    verbs: [get, list]
  - apiGroups: [agents.x-k8s.io]
    resources: [sandboxes]
    verbs: [get, list]
  - apiGroups: [extensions.agents.x-k8s.io]
    resources: [sandboxtemplates, sandboxwarmpools, sandboxclaims]
    verbs: [get, list]
  - apiGroups: [""]
    resources: [pods]
    verbs: [list]
  - apiGroups: [apps]
    resources: [controllerrevisions]
    verbs: [get, list]
