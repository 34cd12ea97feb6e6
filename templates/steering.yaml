{{- define "sandbox-rollout.steeringPolicy" }}
{{- $context := index . 0 }}
{{- $name := index . 1 }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $name }}
  labels: {{ include "sandbox-rollout.labels" $context }}
spec:
  policyName: {{ $name }}
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}
  labels: {{ include "sandbox-rollout.labels" $context }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [sandbox.deckhouse.io]
        apiVersions: ["*"]
        operations: {{ index . 2 }}
        resources: [poolrollouts]
  # `now` and `was` hold the spec's fields as text, and an empty one for what is absent.
  variables:
    {{- $fields := list "approve" "allowRefusedClaims" "promote" "replaceNow" "skipAfter" "undo" "pause" "pauseUntil" "requestedBy" "requestedFor" }}
    {{- range $variable, $object := dict "now" "object" "was" "oldObject" }}
    - name: {{ $variable }}
      expression: >-
        { {{- range $i, $field := $fields }}{{ if $i }},{{ end }}
        '{{ $field }}': {{ $object }} != null && has({{ $object }}.spec) && has({{ $object }}.spec.{{ $field }}) ? string({{ $object }}.spec.{{ $field }}) : ''
        {{- end }} }
    {{- end }}
    - name: asked
      expression: "['approve', 'allowRefusedClaims', 'promote', 'replaceNow', 'skipAfter', 'undo'].filter(f, variables.now[f] != '' && variables.now[f] != variables.was[f])"
{{- end }}

{{- $restricted := (include "sandbox-rollout.settings" . | fromJson).restrictSteering }}
{{- if include "sandbox-rollout.hasAdmissionPolicies" . }}
{{- /* A restore creates PoolRollouts with other people's names, and the role `edit` cannot create one. */}}
{{- include "sandbox-rollout.steeringPolicy" (list . "sandbox-rollout-requester" "[UPDATE]") }}
  validations:
    - expression: >-
        variables.now['requestedBy'] in ['', request.userInfo.username]
        || (variables.now['requestedBy'] == variables.was['requestedBy'] && variables.now['requestedFor'] == variables.was['requestedFor']
        && !variables.asked.exists(f, variables.now['requestedFor'] == f + '=' + variables.now[f]))
      messageExpression: "'spec.requestedBy must be your own name, ' + request.userInfo.username + ', or be left out'"
      reason: Forbidden
{{- if $restricted }}
{{- include "sandbox-rollout.steeringPolicy" (list . "sandbox-rollout-steering" "[CREATE, UPDATE]") }}
    # Ending a pause sooner than it would have is resuming too.
    - name: resumes
      expression: >-
        variables.was['pause'] == 'true' && (variables.now['pause'] != 'true' || (variables.now['pauseUntil'] != ''
        && (variables.was['pauseUntil'] == '' || timestamp(variables.now['pauseUntil']) < timestamp(variables.was['pauseUntil']))))
  validations:
    {{- range $verb, $when := dict "approve" "variables.asked.exists(f, f in ['approve', 'allowRefusedClaims'])" "promote" "variables.asked.exists(f, f in ['promote', 'replaceNow', 'skipAfter', 'undo'])" "resume" "variables.resumes" }}
    - expression: >-
        !({{ $when }})
        || authorizer.group('sandbox.deckhouse.io').resource('poolrollouts').namespace(request.namespace).name(request.name).check('{{ $verb }}').allowed()
      message: restrictSteering is on, and this needs the verb "{{ $verb }}" on poolrollouts
      reason: Forbidden
    {{- end }}
{{- end }}
{{- else if $restricted }}
{{- fail "restrictSteering needs ValidatingAdmissionPolicy, which came with Kubernetes 1.30" }}
{{- end }}
