# The schema of the chart's values, but for `settings`, which is openapi/config-values.yaml.
$schema: http://json-schema.org/draft-07/schema#
type: object
additionalProperties: false
properties:
  image:
    type: object
    additionalProperties: false
    properties:
      repository: {type: string}
      tag: {type: string}
      pullPolicy: {enum: [Always, IfNotPresent, Never]}
  imagePullSecrets:
    type: array
    items: {type: object, additionalProperties: false, required: [name], properties: {name: {type: string}}}
  replicas: {type: integer, minimum: 0}
  resources:
    type: object
    additionalProperties: false
    properties: {requests: {type: object}, limits: {type: object}}
  nodeSelector: {type: object, additionalProperties: {type: string}}
  tolerations:
    type: array
    items:
      type: object
      additionalProperties: false
      properties: {key: {type: string}, operator: {type: string}, value: {type: string}, effect: {type: string}, tolerationSeconds: {type: integer}}
  env:
    type: array
    items: {type: object, additionalProperties: false, required: [name], properties: {name: {type: string}, value: {type: string}, valueFrom: {type: object}}}
  podLabels: {type: object, additionalProperties: {type: string}}
  serviceAccountAnnotations: {type: object, additionalProperties: {type: string}}
  watchNamespaces:
    type: array
    uniqueItems: true
    items: {type: string, pattern: '^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$'}
  # A parent chart passes these two on.
  global: {type: object}
  enabled: {type: boolean}
