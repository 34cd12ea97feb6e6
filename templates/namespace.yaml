{{- if has (include "sandbox-rollout.mode" .) (list "deckhouse" "manifests") }}
{{- $labels := dict "pod-security.kubernetes.io/enforce" "restricted" }}
{{- if include "sandbox-rollout.onDeckhouse" . }}
{{- $_ := set $labels "prometheus.deckhouse.io/rules-watcher-enabled" "true" }}
{{- $_ := set $labels "prometheus.deckhouse.io/monitor-watcher-enabled" "true" }}
{{- end }}
---
apiVersion: v1
kind: Namespace
metadata:
  name: {{ include "sandbox-rollout.namespace" . }}
  labels: {{ include "sandbox-rollout.labelsWith" (list . $labels) }}
  {{- if include "sandbox-rollout.onDeckhouse" . }}
  annotations:
    # Users keep their credentials in it, so it outlasts a disable.
    helm.sh/resource-policy: keep
  {{- end }}
{{- end }}
