{{- /*
The chart is rendered in three ways, which the internal values tell apart:
  neither namespace nor image  by Deckhouse: everything
  namespace                    by `sandbox-rollout start`: everything but the operator itself
  namespace and image          by `sandbox-rollout manifests`, which prints only the operator
*/}}
{{- define "sandbox-rollout.onDeckhouse" -}}
{{ if not .Values.sandboxRollout.internal.namespace }}true{{ end }}
{{- end }}

{{- define "sandbox-rollout.installsOperator" -}}
{{ if or (include "sandbox-rollout.onDeckhouse" .) .Values.sandboxRollout.internal.image }}true{{ end }}
{{- end }}

{{- define "sandbox-rollout.namespace" -}}
{{ .Values.sandboxRollout.internal.namespace | default "d8-sandbox-rollout" | quote }}
{{- end }}

{{- /* Deckhouse lets only its own accounts write what has `heritage`. Elsewhere a person installs and uninstalls. */}}
{{- define "sandbox-rollout.labels" -}}
{{- $labels := dict "module" "sandbox-rollout" }}
{{- if include "sandbox-rollout.onDeckhouse" . }}{{ $_ := set $labels "heritage" "deckhouse" }}{{ end }}
{{- $labels | toJson }}
{{- end }}

{{- /* Takes the context and more labels. They go out as JSON, so that they stay text. */}}
{{- define "sandbox-rollout.labelsWith" -}}
{{ merge (include "sandbox-rollout.labels" (first .) | fromJson) (last .) | toJson }}
{{- end }}

{{- /* As labelsWith, with the user's labels over the given ones. */}}
{{- define "sandbox-rollout.monitoringLabels" -}}
{{- $user := dig "labels" dict ((first .).Values.sandboxRollout.monitoring | default dict) | default dict }}
{{- include "sandbox-rollout.labelsWith" (list (first .) (merge dict $user (last .))) }}
{{- end }}

{{- /* On Deckhouse the module's setting wins over the global one, and that over the control plane's size. */}}
{{- define "sandbox-rollout.replicas" -}}
{{- $global := .Values.global | default dict }}
{{- $available := dig "discovery" "clusterControlPlaneIsHighlyAvailable" false $global }}
{{- $available = dig "highAvailability" $available $global }}
{{- $available = dig "highAvailability" $available .Values.sandboxRollout }}
{{- if or $available (not (include "sandbox-rollout.onDeckhouse" .)) }}2{{ else }}1{{ end }}
{{- end }}

{{- define "sandbox-rollout.image" -}}
{{- if include "sandbox-rollout.onDeckhouse" . }}
{{- /* A module that comes from no ModuleSource has its images in Deckhouse's own repository. */}}
{{- $repository := dig "modulesImages" "registry" "base" "" .Values.global }}
{{- with dig "registry" "base" "" .Values.sandboxRollout }}{{ $repository = printf "%s/sandbox-rollout" (trimSuffix "/" .) }}{{ end }}
{{- $digest := dig "modulesImages" "digests" "sandboxRollout" "sandboxRollout" "" .Values.global }}
{{- printf "%s@%s" $repository (required "the bundle's images_digests.json has no sandboxRollout" $digest) | quote }}
{{- else }}
{{- .Values.sandboxRollout.internal.image | quote }}
{{- end }}
{{- end }}

{{- /* Takes the context and a module's name. */}}
{{- define "sandbox-rollout.hasModule" -}}
{{ if has (last .) (dig "enabledModules" list ((first .).Values.global | default dict)) }}true{{ end }}
{{- end }}
