{{- if include "sandbox-rollout.hasAdmissionPolicies" . }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: sandbox-rollout-claim-gate
  labels: {{ include "sandbox-rollout.labels" . }}
spec:
  # No fault of ours may refuse a claim.
  failurePolicy: Ignore
  paramKind:
    apiVersion: sandbox.deckhouse.io/v1alpha1
    kind: PoolRollout
  matchConstraints:
    resourceRules:
      - apiGroups: [extensions.agents.x-k8s.io]
        apiVersions: [v1beta1]
        operations: [CREATE]
        resources: [sandboxclaims]
  validations:
    # CEL has no clock, but a new claim's creation time is the API server's.
    - expression: >-
        params.metadata.name != object.spec.warmPoolRef.name
        || !has(params.status.blockClaimsUntil)
        || timestamp(string(object.metadata.creationTimestamp)) >= timestamp(string(params.status.blockClaimsUntil))
      messageExpression: >-
        'pool ' + params.metadata.name + ' is rolling to revision ' + params.status.targetRevision
        + ' and still has stale sandboxes: try again shortly'
      message: "the pool is rolling to a new revision: try again shortly"
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: sandbox-rollout-claim-gate
  labels: {{ include "sandbox-rollout.labels" . }}
spec:
  policyName: sandbox-rollout-claim-gate
  validationActions: [Deny]
  # With no namespace here, the PoolRollouts are those of the claim's own.
  paramRef:
    selector:
      matchLabels:
        sandbox.deckhouse.io/block-claims: "true"
    parameterNotFoundAction: Allow
{{- end }}
