{{- /* `helm template` finds no namespace, and so leaves this out: kubectl would run it at once. */}}
{{- if and (include "sandbox-rollout.byHelm" .) (lookup "v1" "Namespace" "" "kube-system") }}
apiVersion: batch/v1
kind: Job
metadata:
  name: sandbox-rollout-uninstall
  namespace: {{ include "sandbox-rollout.namespace" . }}
  labels: {{ include "sandbox-rollout.labels" . }}
  annotations:
    helm.sh/hook: pre-delete
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
    helm.sh/hook-output-log-policy: hook-succeeded,hook-failed
spec:
  backoffLimit: 2
  template:
    spec:
      {{- include "sandbox-rollout.pod" . | nindent 6 }}
      restartPolicy: Never
      containers:
        - name: uninstall
          args: [uninstall, --platform=helm, --namespace, {{ include "sandbox-rollout.namespace" . }}
            {{- with .Values.watchNamespaces }}, --watch-namespaces, {{ join "," . | quote }}{{ end }}]
          {{- include "sandbox-rollout.container" . | nindent 10 }}
{{- end }}
