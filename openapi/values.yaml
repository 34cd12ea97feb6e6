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
        default: ""
        description: The module's namespace under `sandbox-rollout start`, which creates it itself. Empty on Deckhouse.
  registry:
    type: object
    additionalProperties: true
    description: Added by Deckhouse.
