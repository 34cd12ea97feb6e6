# What a module can count on in a Deckhouse cluster.
apiVersion: v1
kind: Namespace
metadata: {name: d8-system}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: deckhouse, namespace: d8-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: deckhouse}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects: [{kind: ServiceAccount, name: deckhouse, namespace: d8-system}]
---
# The stock addon-operator panics without this.
apiVersion: v1
kind: ConfigMap
metadata: {name: addon-operator, namespace: d8-system}
---
# Our operator refuses to start beside this, but for --platform=deckhouse.
apiVersion: apps/v1
kind: Deployment
metadata: {name: deckhouse, namespace: d8-system}
spec:
  replicas: 0
  selector: {matchLabels: {app: deckhouse}}
  template:
    metadata: {labels: {app: deckhouse}}
    spec: {containers: [{name: deckhouse, image: deckhouse}]}
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: cluster-medium}
value: 7000
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: system-namespaces}
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [namespaces], operations: [CREATE]}
  validations:
    - expression: '!object.metadata.name.startsWith("d8-") || request.userInfo.username == "system:serviceaccount:d8-system:deckhouse"'
      message: only Deckhouse may create a d8- namespace
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: system-namespaces}
spec: {policyName: system-namespaces, validationActions: [Deny]}
---
# Nothing else turns on a module from a ModuleSource, and our operator is not ready without it.
apiVersion: deckhouse.io/v1alpha1
kind: ModuleConfig
metadata: {name: sandbox-rollout}
spec: {enabled: true}
