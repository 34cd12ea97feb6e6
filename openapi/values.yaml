x-extend:
  schema: config-values.yaml
type: object
properties:
  internal:
    type: object
    default: {}
    properties:
      namespace:
        type: string
        description: The module's namespace under `sandbox-rollout start`, which creates it itself. Absent under Deckhouse.
  registry:
    type: object
    additionalProperties: true
    description: Added by Deckhouse.
