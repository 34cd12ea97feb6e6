# Deckhouse's rule for `heritage`, which every test runs under: only the control plane, the nodes
# and the ServiceAccounts of system namespaces may write an object that has the label. An administrator may not.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: heritage}
spec:
  matchConstraints:
    objectSelector:
      matchLabels: {heritage: deckhouse}
    resourceRules:
      - {apiGroups: ["*"], apiVersions: ["*"], resources: ["*"], operations: [CREATE, UPDATE, DELETE]}
  validations:
    - expression: >-
        "system:nodes" in request.userInfo.groups ||
        request.userInfo.username.matches("^system:(apiserver$|kube-|serviceaccount:(d8|kube)-)")
      message: only Deckhouse may write an object with its heritage
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: heritage}
spec: {policyName: heritage, validationActions: [Deny]}
---
# The person is a platform engineer: the built-in `edit` role, a view of agent-sandbox, and our settings.
apiVersion: v1
kind: Namespace
metadata: {name: people}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: person, namespace: people}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: person}
rules:
  - {apiGroups: [agents.x-k8s.io, extensions.agents.x-k8s.io], resources: ["*"], verbs: [get, list, watch]}
  - {apiGroups: [deckhouse.io], resources: [moduleconfigs], resourceNames: [sandbox-rollout], verbs: [get, update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: person}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: person}
subjects: [{kind: ServiceAccount, name: person, namespace: people}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: person-edits}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: edit}
subjects: [{kind: ServiceAccount, name: person, namespace: people}]
