# An edit of the values wakes no hook outside the main queue. A change of this ConfigMap does.
apiVersion: v1
kind: ConfigMap
metadata:
  name: sandbox-rollout-checksum
  namespace: {{ include "sandbox-rollout.namespace" . }}
  labels: {{ include "sandbox-rollout.labels" . }}
data:
  settings: {{ omit .Values.sandboxRollout "internal" "registry" | toJson | sha256sum | quote }}
