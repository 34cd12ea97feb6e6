image:
  # The packaged chart names the image that was published with it.
  repository: ""
  # Default: that of the chart's version.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# One leads, and the other stands by.
replicas: 2
# Default: requests of 100m and 192Mi, and a limit of 1Gi.
resources: {}
nodeSelector: {}
tolerations: []
# For a proxy, and for a cloud's workload identity.
env: []
podLabels: {}
serviceAccountAnnotations: {}

# Serves only these namespaces, which must exist, with no rights on the Secrets of others. Default: all.
watchNamespaces: []

# The ModuleConfig's spec.settings: checks for every pool, managed pools, notifications. A guard and a PoolPolicy need none.
settings: {}
