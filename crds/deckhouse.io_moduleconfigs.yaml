# The part of Deckhouse's ModuleConfig that this module uses, for clusters that have none.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: moduleconfigs.deckhouse.io
  annotations:
    argocd.argoproj.io/sync-options: Delete=false,Prune=false
spec:
  group: deckhouse.io
  scope: Cluster
  names: {kind: ModuleConfig, plural: moduleconfigs, singular: moduleconfig, shortNames: [mc]}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns:
        - {name: Enabled, type: boolean, jsonPath: .spec.enabled}
        - {name: Version, type: integer, jsonPath: .spec.version}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
        - {name: Message, type: string, jsonPath: .status.message}
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              properties:
                enabled: {type: boolean, description: Whether the module runs.}
                version: {type: integer, description: The version of the settings' format.}
                settings: {type: object, x-kubernetes-preserve-unknown-fields: true, description: The module's settings.}
            status:
              type: object
              properties:
                message: {type: string, description: What is wrong with the settings. Empty when nothing is.}
