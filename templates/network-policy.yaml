{{- if include "sandbox-rollout.onDeckhouse" . }}
# The metrics name every team's pools and revisions. The kubelet's probes pass any policy.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: sandbox-rollout
  namespace: {{ include "sandbox-rollout.namespace" . }}
  labels: {{ include "sandbox-rollout.labels" . }}
spec:
  podSelector: {{ include "sandbox-rollout.allOperators" . }}
  policyTypes: [Ingress]
  ingress:
    - from:
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: d8-monitoring
      ports:
        - port: 9650
{{- end }}
