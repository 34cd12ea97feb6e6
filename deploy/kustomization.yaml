# A base with the same objects as `sandbox-rollout manifests`. Name your image in an overlay:
#
#   images:
#     - {name: sandbox-rollout-operator, newName: example.com/modules/sandbox-rollout/operator, newTag: v0.1.0}
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - operator.yaml
