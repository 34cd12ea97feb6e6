{{- $deckhouse := include "sandbox-rollout.onDeckhouse" . }}
{{- $namespace := include "sandbox-rollout.namespace" . }}
{{- $rules := .Files.Get "monitoring/prometheus-rules/sandbox-rollout.yaml" }}
{{- $ruleLabels := include "sandbox-rollout.monitoringLabels" (list . (dict "prometheus" "main" "component" "rules")) }}
{{- $dashboard := .Files.Get "monitoring/grafana-dashboards/sandbox-rollout.json" | toJson }}
{{- $serves := .Capabilities.APIVersions }}
{{- /* Deckhouse's observability module has kinds of its own for rules and dashboards. */}}
{{- $observability := include "sandbox-rollout.hasModule" (list . "observability") }}

{{- if and $observability ($serves.Has "observability.deckhouse.io/v1alpha1/ClusterObservabilityMetricsRulesGroup") }}
---
apiVersion: observability.deckhouse.io/v1alpha1
kind: ClusterObservabilityMetricsRulesGroup
metadata:
  name: sandbox-rollout
  labels: {{ $ruleLabels }}
spec:
  rules: {{ (first (fromYamlArray $rules)).rules | toJson }}
{{- else if $serves.Has "monitoring.coreos.com/v1/PrometheusRule" }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: sandbox-rollout
  namespace: {{ $namespace }}
  labels: {{ $ruleLabels }}
spec:
  groups:
    {{- $rules | nindent 4 }}
{{- end }}

{{- if $serves.Has "monitoring.coreos.com/v1/PodMonitor" }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: sandbox-rollout
  namespace: {{ $namespace }}
  labels: {{ include "sandbox-rollout.monitoringLabels" (list . (dict "prometheus" "main")) }}
spec:
  selector: {{ include "sandbox-rollout.allOperators" . }}
  podMetricsEndpoints:
    - port: metrics
      path: /metrics
    # A series' namespace is its pool's, not the operator's.
    - port: metrics
      path: /metrics/hooks
      honorLabels: true
{{- end }}

{{- if and $observability ($serves.Has "observability.deckhouse.io/v1alpha1/ClusterObservabilityDashboard") }}
---
apiVersion: observability.deckhouse.io/v1alpha1
kind: ClusterObservabilityDashboard
metadata:
  name: d8-sandbox-rollout
  labels: {{ include "sandbox-rollout.labelsWith" (list . (dict "observability.deckhouse.io/dashboard-origin" "module")) }}
  annotations:
    metadata.deckhouse.io/category: Applications
spec:
  definition: {{ $dashboard }}
{{- else if $serves.Has "deckhouse.io/v1/GrafanaDashboardDefinition" }}
---
apiVersion: deckhouse.io/v1
kind: GrafanaDashboardDefinition
metadata:
  name: d8-sandbox-rollout
  labels: {{ include "sandbox-rollout.labels" . }}
spec:
  folder: Applications
  definition: {{ $dashboard }}
{{- else if not $deckhouse }}
---
# The Grafana of a kube-prometheus-stack finds this by its label.
apiVersion: v1
kind: ConfigMap
metadata:
  name: sandbox-rollout-dashboard
  namespace: {{ $namespace }}
  labels: {{ include "sandbox-rollout.labelsWith" (list . (dict "grafana_dashboard" "1")) }}
data:
  sandbox-rollout.json: {{ $dashboard }}
{{- end }}
