{{- if include "sandbox-rollout.onDeckhouse" . }}
{{- /* Deckhouse's own roles gather these by their labels, which changed with its role model in 1.78. A build from a branch has no number. */}}
{{- $version := regexFind "[0-9]+[.][0-9]+" (toString .Values.global.deckhouseVersion) }}
{{- $capabilities := semverCompare ">=1.78" ($version | default "1.78") }}
{{- $prefix := "rbac.deckhouse.io/" }}
{{- range $scope := list "namespace" "system" }}
{{- range $action, $level := dict "view" "viewer" "edit" "manager" }}
{{- $inNamespace := eq $scope "namespace" }}
{{- $name := printf "d8:%s:module:sandbox-rollout:%s" (ternary "use:capability" "manage:permission" $inNamespace) $action }}
{{- $labels := dict "kind" (ternary "use" "manage" $inNamespace) "aggregate-to-kubernetes-as" $level }}
{{- if $capabilities }}
{{- $name = printf "d8:%s-capability:sandbox-rollout:%s" $scope $action }}
{{- $labels = dict "kind" "capability" "scope" $scope "capability" (printf "%s-capability.sandbox-rollout.%s" $scope $action) }}
{{- $_ := set $labels (ternary "aggregate-to-namespace-as" "aggregate-to-cluster-as" $inNamespace) $level }}
{{- else if not $inNamespace }}
{{- $_ := set $labels "level" "module" }}
{{- end }}
{{- if not $inNamespace }}{{ $_ := set $labels "namespace" "d8-sandbox-rollout" }}{{ end }}
{{- $prefixed := dict }}
{{- range $key, $value := $labels }}{{ $_ := set $prefixed (print $prefix $key) $value }}{{ end }}
{{- $views := eq $action "view" }}
{{- $en := print (ternary "view" "edit" $views) (ternary " rollouts and policies" " the settings" $inNamespace) }}
{{- $ru := print (ternary "просмотр" "изменение" $views) (ternary " развёртываний и политик" " настроек" $inNamespace) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels: {{ include "sandbox-rollout.labelsWith" (list $ $prefixed) }}
  annotations:
    en.meta.deckhouse.io/title: "Module sandbox-rollout: {{ $en }}"
    ru.meta.deckhouse.io/title: "Модуль sandbox-rollout: {{ $ru }}"
    en.meta.deckhouse.io/description: "Lets its holder {{ $en }} of sandbox-rollout."
    ru.meta.deckhouse.io/description: "Разрешает {{ $ru }} модуля sandbox-rollout."
rules:
  {{- if $inNamespace }}
  {{- include (print "sandbox-rollout.rulesTo." $action) $ | nindent 2 }}
  {{- else }}
  - apiGroups: [deckhouse.io]
    resources: [moduleconfigs]
    resourceNames: [sandbox-rollout]
    verbs: {{ ternary "[get, list, watch]" "[create, update, patch, delete]" $views }}
  {{- end }}
{{- end }}
{{- end }}
{{- end }}
