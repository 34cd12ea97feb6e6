{{- if include "sandbox-rollout.installsOperator" . }}
{{- $deckhouse := include "sandbox-rollout.onDeckhouse" . }}
{{- $namespace := include "sandbox-rollout.namespace" . }}
{{- $clusterRole := ternary "sandbox-rollout" "d8:sandbox-rollout" (empty $deckhouse) | quote }}
{{- $watched := .Values.watchNamespaces }}
{{- $runsHelm := eq (include "sandbox-rollout.mode" .) "manifests" }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: sandbox-rollout
  namespace: {{ $namespace }}
  labels: {{ include "sandbox-rollout.labels" . }}
  {{- with .Values.serviceAccountAnnotations }}
  annotations: {{ toJson . }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $clusterRole }}
  labels: {{ include "sandbox-rollout.labels" . }}
rules:
  # `create` is for dry runs, and for the Sandbox without a Pod that holds a slot during a blue-green switch.
  - apiGroups: [agents.x-k8s.io]
    resources: [sandboxes]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [extensions.agents.x-k8s.io]
    resources: [sandboxtemplates]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [extensions.agents.x-k8s.io]
    resources: [sandboxwarmpools]
    verbs: [get, list, watch, create, patch, delete]
  # The only claims that are created or deleted are a preflight's own. `patch` is for the label of claimed.mark.
  - apiGroups: [extensions.agents.x-k8s.io]
    resources: [sandboxclaims]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [sandbox.deckhouse.io]
    resources: [poolrollouts]
    # `resume` ends a pause whose time is over, under restrictSteering.
    verbs: [get, list, watch, create, update, patch, delete, resume]
  - apiGroups: [sandbox.deckhouse.io]
    resources: [poolpolicies]
    verbs: [get, list, watch]
  - apiGroups: [sandbox.deckhouse.io]
    resources: [poolrollouts/status, poolpolicies/status]
    verbs: [update, patch]
  # To know what admission checks.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingadmissionpolicybindings]
    resourceNames: [sandbox-rollout-pool-policy, sandbox-rollout-steering]
    verbs: [get, list, watch]
  - apiGroups: [deckhouse.io]
    resources: [moduleconfigs]
    resourceNames: [sandbox-rollout]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [namespaces, configmaps]
    verbs: [get, list, watch]
  - apiGroups: [apps]
    resources: [controllerrevisions]
    verbs: [get, list, watch, create, update, delete]
  # To say why a sandbox is stuck, and to keep Services off a preflight.
  - apiGroups: [""]
    resources: [pods, services, resourcequotas]
    verbs: [get, list]
  - apiGroups: [""]
    resources: [pods/log, persistentvolumeclaims]
    verbs: [get]
  - apiGroups: [""]
    resources: [events]
    verbs: [list, create, patch]
  # Steps.
  - apiGroups: [apps]
    resources: [deployments, statefulsets, daemonsets]
    verbs: [get]
  # prePull.
  - apiGroups: [node.k8s.io]
    resources: [runtimeclasses]
    verbs: [get]
  - apiGroups: [argoproj.io]
    resources: [analysistemplates, clusteranalysistemplates, applicationsets]
    verbs: [get]
  # Only an Application that names the pool in an annotation is written.
  - apiGroups: [argoproj.io]
    resources: [applications]
    verbs: [get, update]
  {{- if not $watched }}
  {{- include "sandbox-rollout.poolRules" . }}
  {{- end }}
  {{- if not $deckhouse }}
  - apiGroups: [deckhouse.io]
    resources: [moduleconfigs/status]
    resourceNames: [sandbox-rollout]
    verbs: [patch]
  # RBAC cannot limit `create` by name.
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [create]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames: [poolrollouts.sandbox.deckhouse.io, poolpolicies.sandbox.deckhouse.io]
    verbs: [get, patch]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames: [moduleconfigs.deckhouse.io]
    verbs: [get]
  {{- end }}
  {{- if $runsHelm }}
  # The rest of the chart. Its role for teams can grant only what we have.
  - apiGroups: [sandbox.deckhouse.io]
    resources: [poolpolicies]
    verbs: [create, update, patch, delete]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterroles]
    verbs: [list, watch, create]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterroles]
    resourceNames: ["d8:sandbox-rollout:view", "d8:sandbox-rollout:edit", "d8:sandbox-rollout:inspect"]
    verbs: [get, patch, delete]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingadmissionpolicies, validatingadmissionpolicybindings]
    verbs: [list, watch, create]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingadmissionpolicies, validatingadmissionpolicybindings]
    resourceNames: [sandbox-rollout-claim-gate, sandbox-rollout-pool-policy, sandbox-rollout-requester, sandbox-rollout-steering]
    verbs: [get, patch, delete]
  - apiGroups: [monitoring.coreos.com]
    resources: [prometheusrules, podmonitors]
    verbs: [list, watch]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $clusterRole }}
  labels: {{ include "sandbox-rollout.labels" . }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $clusterRole }}}
subjects:
  - {kind: ServiceAccount, name: sandbox-rollout, namespace: {{ $namespace }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: sandbox-rollout
  namespace: {{ $namespace }}
  labels: {{ include "sandbox-rollout.labels" . }}
rules:
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [create, update, patch, delete]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, create, update]
  {{- if $watched }}
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, list, watch, create, update, patch, delete]
  {{- end }}
  {{- if include "sandbox-rollout.byHelm" . }}
  # An uninstall stops the operators first.
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [list]
  - apiGroups: [apps]
    resources: [deployments]
    resourceNames: [sandbox-rollout{{ range (include "sandbox-rollout.settings" . | fromJson).shards }}, sandbox-rollout-shard-{{ . }}{{ end }}]
    verbs: [delete]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [list, delete]
  {{- else if $runsHelm }}
  - apiGroups: [monitoring.coreos.com]
    resources: [prometheusrules, podmonitors]
    verbs: [get, create, patch, delete]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: sandbox-rollout
  namespace: {{ $namespace }}
  labels: {{ include "sandbox-rollout.labels" . }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: sandbox-rollout}
subjects:
  - {kind: ServiceAccount, name: sandbox-rollout, namespace: {{ $namespace }}}
{{- range $watched }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: sandbox-rollout-pools
  namespace: {{ quote . }}
  labels: {{ include "sandbox-rollout.labels" $ }}
rules:
  {{- include "sandbox-rollout.poolRules" $ }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: sandbox-rollout-pools
  namespace: {{ quote . }}
  labels: {{ include "sandbox-rollout.labels" $ }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: sandbox-rollout-pools}
subjects:
  - {kind: ServiceAccount, name: sandbox-rollout, namespace: {{ $namespace }}}
{{- end }}
{{- end }}

{{- /* These are for the pools' namespaces: all of them, or those of --watch-namespaces. */}}
{{- define "sandbox-rollout.poolRules" }}
  # Locks live in the pools' namespaces, and RBAC cannot select by label.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, list, watch, create, update, patch, delete]
  # `create` is used only in dry runs, to see why agent-sandbox cannot create a Pod.
  # `patch` stops a failed Pod of a step's Job that an injected container keeps running.
  - apiGroups: [""]
    resources: [pods]
    verbs: [create, patch]
  # The steps exec, job and analysisTemplate, and prePull.
  - apiGroups: [""]
    resources: [pods/exec]
    verbs: [get, create]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [get, list, create, patch, delete]
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    verbs: [get, list, create, patch, delete]
  - apiGroups: [argoproj.io]
    resources: [analysisruns]
    verbs: [get, list, create, patch, delete]
  - apiGroups: [apps]
    resources: [daemonsets]
    verbs: [create, delete]
  # The step apply.
  - apiGroups: [""]
    resources: [services, configmaps]
    verbs: [create, patch, delete]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [get, create, patch, delete]
  - apiGroups: [monitoring.coreos.com]
    resources: [podmonitors, servicemonitors]
    verbs: [get, create, patch, delete]
{{- end }}
