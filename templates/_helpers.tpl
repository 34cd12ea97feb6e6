{{- define "sandbox-rollout.namespace" -}}
{{ .Values.sandboxRollout.internal.namespace | default "d8-sandbox-rollout" | quote }}
{{- end }}

{{- define "sandbox-rollout.labels" -}}
heritage: deckhouse
module: sandbox-rollout
{{- end }}

{{- /* The user's labels over the given ones. They go out as JSON, so that they stay text. */}}
{{- define "sandbox-rollout.monitoringLabels" -}}
{{- $own := include "sandbox-rollout.labels" . | fromYaml }}
{{- $user := (.root.Values.sandboxRollout.monitoring | default dict).labels | default dict }}
{{- merge $own $user .labels | toJson }}
{{- end }}
