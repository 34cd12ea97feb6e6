{{- $standalone := .Values.sandboxRollout.internal.namespace }}
{{- $dashboard := .Files.Get "monitoring/grafana-dashboards/sandbox-rollout.json" }}
{{- if .Capabilities.APIVersions.Has "monitoring.coreos.com/v1/PrometheusRule" }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: sandbox-rollout
  namespace: {{ include "sandbox-rollout.namespace" . }}
  labels: {{ include "sandbox-rollout.monitoringLabels" (dict "root" . "labels" (dict "prometheus" "main" "component" "rules")) }}
spec:
  groups:
    {{- .Files.Get "monitoring/prometheus-rules/sandbox-rollout.yaml" | nindent 4 }}
{{- end }}

{{- /* Deckhouse serves and scrapes its hooks' metrics itself. */}}
{{- if and $standalone (.Capabilities.APIVersions.Has "monitoring.coreos.com/v1/PodMonitor") }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: sandbox-rollout
  namespace: {{ include "sandbox-rollout.namespace" . }}
  labels: {{ include "sandbox-rollout.monitoringLabels" (dict "root" . "labels" (dict "prometheus" "main")) }}
spec:
  selector:
    matchLabels:
      app: sandbox-rollout
  podMetricsEndpoints:
    - port: metrics
      path: /metrics
    # A series' namespace is its pool's, not the operator's.
    - port: metrics
      path: /metrics/hooks
      honorLabels: true
{{- end }}

{{- if .Capabilities.APIVersions.Has "deckhouse.io/v1/GrafanaDashboardDefinition" }}
---
apiVersion: deckhouse.io/v1
kind: GrafanaDashboardDefinition
metadata:
  name: d8-sandbox-rollout
  labels:
    {{- include "sandbox-rollout.labels" . | nindent 4 }}
spec:
  folder: Applications
  definition: {{ $dashboard | toJson }}
{{- else if $standalone }}
---
# The Grafana of a kube-prometheus-stack finds this by its label.
apiVersion: v1
kind: ConfigMap
metadata:
  name: sandbox-rollout-dashboard
  namespace: {{ include "sandbox-rollout.namespace" . }}
  labels:
    {{- include "sandbox-rollout.labels" . | nindent 4 }}
    grafana_dashboard: "1"
data:
  sandbox-rollout.json: {{ $dashboard | toJson }}
{{- end }}
