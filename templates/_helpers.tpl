{{- /*
The chart is rendered in four ways:
  helm       by a person, Argo CD or Flux: everything
  deckhouse  by Deckhouse, which has the digests of the module's images: everything
  manifests  by `sandbox-rollout manifests`, which prints only the operator
  module     by the operator that those install: everything but itself
*/}}
{{- define "sandbox-rollout.mode" -}}
{{- $internal := dig "internal" dict (.Values.sandboxRollout | default dict) }}
{{- if $internal.image }}manifests
{{- else if $internal.namespace }}module
{{- else if dig "modulesImages" "" (.Values.global | default dict) }}deckhouse
{{- else }}helm{{ end }}
{{- end }}

{{- define "sandbox-rollout.onDeckhouse" -}}
{{ if eq (include "sandbox-rollout.mode" .) "deckhouse" }}true{{ end }}
{{- end }}

{{- define "sandbox-rollout.byHelm" -}}
{{ if eq (include "sandbox-rollout.mode" .) "helm" }}true{{ end }}
{{- end }}

{{- define "sandbox-rollout.installsOperator" -}}
{{ if ne (include "sandbox-rollout.mode" .) "module" }}true{{ end }}
{{- end }}

{{- /* The ModuleConfig's settings, as JSON. */}}
{{- define "sandbox-rollout.settings" -}}
{{ .Values.sandboxRollout | default .Values.settings | default dict | toJson }}
{{- end }}

{{- define "sandbox-rollout.namespace" -}}
{{- if include "sandbox-rollout.byHelm" . }}{{ quote .Release.Namespace }}
{{- else }}{{ dig "internal" "namespace" "" .Values.sandboxRollout | default "d8-sandbox-rollout" | quote }}{{ end }}
{{- end }}

{{- /* `helm template` knows the version of Kubernetes, and not its kinds. */}}
{{- define "sandbox-rollout.hasAdmissionPolicies" -}}
{{- $minor := regexFind "^[0-9]+" .Capabilities.KubeVersion.Minor | atoi }}
{{- if or (.Capabilities.APIVersions.Has "admissionregistration.k8s.io/v1/ValidatingAdmissionPolicy") (ge $minor 30) }}true{{ end }}
{{- end }}

{{- /* The annotations of what outlasts an uninstall. */}}
{{- define "sandbox-rollout.keep" -}}
{{ dict "helm.sh/resource-policy" "keep" "argocd.argoproj.io/sync-options" "Delete=false,Prune=false" | toJson }}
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
{{- $settings := include "sandbox-rollout.settings" (first .) | fromJson }}
{{- $user := dig "labels" dict ($settings.monitoring | default dict) | default dict }}
{{- include "sandbox-rollout.labelsWith" (list (first .) (merge dict $user (last .))) }}
{{- end }}

{{- /* On Deckhouse the module's setting wins over the global one, and that over the control plane's size. */}}
{{- define "sandbox-rollout.replicas" -}}
{{- if include "sandbox-rollout.onDeckhouse" . }}
{{- $available := dig "discovery" "clusterControlPlaneIsHighlyAvailable" false .Values.global }}
{{- $available = dig "highAvailability" $available .Values.global }}
{{- if dig "highAvailability" $available .Values.sandboxRollout }}2{{ else }}1{{ end }}
{{- else }}{{ int .Values.replicas }}{{ end }}
{{- end }}

{{- define "sandbox-rollout.image" -}}
{{- if include "sandbox-rollout.onDeckhouse" . }}
{{- /* A module that comes from no ModuleSource has its images in Deckhouse's own repository. */}}
{{- $repository := dig "modulesImages" "registry" "base" "" .Values.global }}
{{- with dig "registry" "base" "" .Values.sandboxRollout }}{{ $repository = printf "%s/sandbox-rollout" (trimSuffix "/" .) }}{{ end }}
{{- $digest := dig "modulesImages" "digests" "sandboxRollout" "sandboxRollout" "" .Values.global }}
{{- printf "%s@%s" $repository (required "the bundle's images_digests.json has no sandboxRollout" $digest) | quote }}
{{- else if include "sandbox-rollout.byHelm" . }}
{{- $repository := required "this chart names no image: set image.repository, or install the chart that `make publish` has pushed" .Values.image.repository }}
{{- printf "%s:%s" $repository (.Values.image.tag | default (printf "v%s" .Chart.Version)) | quote }}
{{- else }}
{{- .Values.sandboxRollout.internal.image | quote }}
{{- end }}
{{- end }}

{{- /* What the operator's Pod and that of the uninstall have in common. */}}
{{- define "sandbox-rollout.pod" -}}
serviceAccountName: sandbox-rollout
{{- $selector := dict "kubernetes.io/os" "linux" }}
{{- if include "sandbox-rollout.onDeckhouse" . }}
{{- if dig "discovery" "d8SpecificNodeCountByRole" "system" 0 .Values.global }}{{ $_ := set $selector "node-role.deckhouse.io/system" "" }}{{ end }}
tolerations:
  - {key: dedicated.deckhouse.io, operator: Equal, value: system}
  {{- range dig "modules" "placement" "customTolerationKeys" list .Values.global }}
  - {key: {{ quote . }}, operator: Exists}
  {{- end }}
priorityClassName: cluster-medium
{{- if dig "registry" "dockercfg" "" .Values.sandboxRollout }}
imagePullSecrets:
  - name: sandbox-rollout-registry
{{- end }}
{{- else }}
{{- $selector = merge dict (.Values.nodeSelector | default dict) $selector }}
{{- with .Values.tolerations }}
tolerations: {{ toJson . }}
{{- end }}
{{- with .Values.imagePullSecrets }}
imagePullSecrets: {{ toJson . }}
{{- end }}
{{- end }}
nodeSelector: {{ toJson $selector }}
securityContext:
  runAsNonRoot: true
  runAsUser: 64535
  runAsGroup: 64535
  seccompProfile: {type: RuntimeDefault}
{{- end }}

{{- define "sandbox-rollout.container" -}}
image: {{ include "sandbox-rollout.image" . }}
{{- if include "sandbox-rollout.byHelm" . }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
{{- end }}
resources:
  {{- with .Values.resources }} {{ toJson . }}
  {{- else }}
  requests: {cpu: 100m, memory: 192Mi, ephemeral-storage: 50Mi}
  limits: {memory: 1Gi}
  {{- end }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}

{{- /* Takes the context and a module's name. */}}
{{- define "sandbox-rollout.hasModule" -}}
{{ if has (last .) (dig "enabledModules" list ((first .).Values.global | default dict)) }}true{{ end }}
{{- end }}

{{- define "sandbox-rollout.rulesTo.view" -}}
- apiGroups: [sandbox.deckhouse.io]
  resources: [poolrollouts, poolpolicies]
  verbs: [get, list, watch]
{{- end }}

{{- /* Only the spec can be steered: the status is a subresource, and stays the module's. */}}
{{- define "sandbox-rollout.rulesTo.edit" -}}
- apiGroups: [sandbox.deckhouse.io]
  resources: [poolrollouts]
  verbs: [patch, update]
- apiGroups: [sandbox.deckhouse.io]
  resources: [poolpolicies]
  verbs: [create, update, patch, delete]
{{- end }}

{{- /* Selects the Pods of the default operator and of the shards. */}}
{{- define "sandbox-rollout.allOperators" -}}
{matchExpressions: [{key: app, operator: In, values: [sandbox-rollout, sandbox-rollout-shard]}]}
{{- end }}

{{- /* The operator's variables, as JSON. On Deckhouse they are the cluster's proxy, which nothing inside the cluster goes through. */}}
{{- define "sandbox-rollout.env" -}}
{{- $env := .Values.env | default list }}
{{- $cluster := dig "clusterConfiguration" dict (.Values.global | default dict) | default dict }}
{{- if and (include "sandbox-rollout.onDeckhouse" .) $cluster.proxy }}
{{- $direct := list "127.0.0.1" "169.254.169.254" "169.254.170.23" ".svc" ".d8-monitoring" $cluster.clusterDomain $cluster.podSubnetCIDR $cluster.serviceSubnetCIDR }}
{{- $direct = concat $direct ($cluster.proxy.noProxy | default list) | compact | join "," }}
{{- range $name, $value := dict "HTTP_PROXY" $cluster.proxy.httpProxy "HTTPS_PROXY" $cluster.proxy.httpsProxy "NO_PROXY" $direct }}
{{- if $value }}{{ $env = append $env (dict "name" $name "value" (replace "$" "$$" $value)) }}{{ end }}
{{- end }}
{{- end }}
{{- toJson $env }}
{{- end }}

{{- /* The authorities that Deckhouse knows for its own registry and the module's. */}}
{{- define "sandbox-rollout.registryCA" -}}
{{- if include "sandbox-rollout.onDeckhouse" . }}
{{- list (dig "modulesImages" "registry" "CA" "" .Values.global) (dig "registry" "ca" "" .Values.sandboxRollout) | compact | join "\n" }}
{{- end }}
{{- end }}
