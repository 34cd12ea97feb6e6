# A Kustomization that is ready once its pools have rolled. Its path holds a PoolRollout for each.
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: agents
  namespace: flux-system
spec:
  sourceRef: {kind: GitRepository, name: flux-system}
  path: ./agents
  interval: 10m
  timeout: 30m
  prune: true
  wait: true
  # Without these Flux reads the conditions, which may still be those from before the sync.
  healthCheckExprs:
    - apiVersion: sandbox.deckhouse.io/v1alpha1
      kind: PoolRollout
      inProgress: >-
        !has(status.phase) || (
          has(metadata.annotations) && 'sandbox.deckhouse.io/expected-revision' in metadata.annotations
          && !(has(status.reason) && status.reason == 'InvalidSettings')
          && !(has(status.targetRevision) && status.targetRevision == metadata.annotations['sandbox.deckhouse.io/expected-revision'])
        )
      failed: status.phase == 'Failed'
      current: status.conditions.exists(c, c.type == 'Ready' && c.status == 'True')
