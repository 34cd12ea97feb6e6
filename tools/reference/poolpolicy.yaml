# The CRD of PoolPolicy, but for the keys of an entry, which the spec gets from openapi/config-values.yaml.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: poolpolicies.sandbox.deckhouse.io
  labels: {module: sandbox-rollout}
  annotations:
    argocd.argoproj.io/sync-options: Delete=false,Prune=false
spec:
  group: sandbox.deckhouse.io
  names: {kind: PoolPolicy, listKind: PoolPolicyList, plural: poolpolicies, singular: poolpolicy}
  scope: Namespaced
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns:
        - {name: Revision, type: string, jsonPath: .spec.revision}
        - {name: Phase, type: string, jsonPath: .status.phase}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
        - {name: Message, type: string, jsonPath: .status.message}
      schema:
        openAPIV3Schema:
          type: object
          description: PoolPolicy holds a team's own rules for the SandboxWarmPool of the same name.
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata: {type: object}
            spec:
              type: object
              description: The pool's pace and checks. The platform's entry for the pool wins over a key here, and steps add up.
              properties:
                revision:
                  type: string
                  description: The name of the revision that this release brings. The policy is Ready, or Stalled, only for that one.
            status:
              type: object
              description: What the pool's PoolRollout says, as far as that is about this revision.
              # kstatus takes this for in progress.
              default: {observedGeneration: 0}
              properties:
                observedGeneration: {type: integer, format: int64}
