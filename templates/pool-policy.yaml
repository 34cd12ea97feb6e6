{{- /*
The operator carries a PoolPolicy out with its own rights, so this asks for the author's. Without it the operator refuses
these keys. The API server's budget allows 28 such checks. It outlasts an uninstall, as the policies do: one that was edited meanwhile would otherwise count unchecked.
*/}}
{{- if include "sandbox-rollout.hasAdmissionPolicies" . }}
{{- $hasStep := "variables.stages.exists(steps, steps.exists(step, has(step.%s)))" }}
{{- $needs := list
  (list "a fields step" (printf $hasStep "fields") "get" "" "pods")
  (list "an exec step" (printf $hasStep "exec") "create" "" "pods/exec")
  (list "a job step" (printf $hasStep "job") "create" "batch" "jobs")
  (list "a job step" (printf $hasStep "job") "create" "networking.k8s.io" "networkpolicies")
  (list "an analysisTemplate step" (printf $hasStep "analysisTemplate") "get" "argoproj.io" "analysistemplates")
  (list "an analysisTemplate step" (printf $hasStep "analysisTemplate") "create" "argoproj.io" "analysisruns")
  (list "prePull" "has(object.spec.prePull)" "create" "apps" "daemonsets")
  (list "lock.secretName" "object.spec.?lock.?secretName.hasValue()" "patch" "" "secrets")
  (list "lock.blockClaims" "object.spec.?lock.?blockClaims.orValue(false)" "patch" "extensions.agents.x-k8s.io" "sandboxwarmpools")
  (list "strategy.maxAge" "object.spec.?strategy.?maxAge.hasValue()" "delete" "" "pods")
  (list "preflight.claim" "object.spec.?preflight.?claim.hasValue()" "create" "extensions.agents.x-k8s.io" "sandboxclaims")
  (list "claimed.mark" "object.spec.?claimed.?mark.orValue(false)" "patch" "extensions.agents.x-k8s.io" "sandboxclaims")
  (list "claimed.updateSuspended" "object.spec.?claimed.?updateSuspended.orValue(false)" "patch" "agents.x-k8s.io" "sandboxes")
}}
{{- $reads := "variables.stages.exists(steps, steps.exists(step, step.?fields.orValue([]).exists(f, '%s' in [f.?object.?kind.orValue(''), f.?valueFrom.?object.?kind.orValue('')])))" }}
{{- range $kind, $group := dict "ConfigMap" "" "PersistentVolumeClaim" "" "Pod" "" "Service" "" "DaemonSet" "apps" "Deployment" "apps" "StatefulSet" "apps" "Job" "batch" }}
{{- $needs = append $needs (list (printf "reading a %s" $kind) (printf $reads $kind) "get" $group (printf "%ss" (lower $kind))) }}
{{- end }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: sandbox-rollout-pool-policy
  labels: {{ include "sandbox-rollout.labels" . }}
  annotations: {{ include "sandbox-rollout.keep" . }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [sandbox.deckhouse.io]
        apiVersions: ["*"]
        operations: [CREATE, UPDATE]
        resources: [poolpolicies]
  matchConditions:
    - name: spec-changes
      expression: has(object.spec) && (oldObject == null || !has(oldObject.spec) || object.spec != oldObject.spec)
  variables:
    - name: stages
      expression: >-
        [object.spec.?preflight.?steps.orValue([]), object.spec.?beforeRoll.orValue([]), object.spec.?verify.orValue([])]
        + object.spec.?canary.orValue([]).map(stage, stage.?steps.orValue([]))
  validations:
    {{- range $needs }}
    {{- $resource := splitList "/" (index . 4) }}
    - expression: >-
        !({{ index . 1 }})
        || authorizer.group('{{ index . 3 }}').resource('{{ first $resource }}'){{ range rest $resource }}.subresource('{{ . }}'){{ end }}
        .namespace(request.namespace).check('{{ index . 2 }}').allowed()
      message: {{ printf "%s needs your own right to %s %s in this namespace: ask for that, or drop it" (first .) (index . 2) (index . 4) | quote }}
      reason: Forbidden
    {{- end }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: sandbox-rollout-pool-policy
  labels: {{ include "sandbox-rollout.labels" . }}
  annotations: {{ include "sandbox-rollout.keep" . }}
spec:
  policyName: sandbox-rollout-pool-policy
  validationActions: [Deny]
{{- end }}
