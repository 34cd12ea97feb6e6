{{- /* Helm 3 does not wait for custom resources. This hook waits until the policy has come to an end, and fails unless that is Ready. */}}
{{- if and .Values.guarded .Values.helm3.wait }}
apiVersion: v1
kind: ServiceAccount
metadata: {name: agent-wait}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: agent-wait}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "d8:sandbox-rollout:view"}
subjects: [{kind: ServiceAccount, name: agent-wait, namespace: {{ quote .Release.Namespace }}}]
---
apiVersion: batch/v1
kind: Job
metadata:
  name: agent-wait
  annotations:
    helm.sh/hook: post-install,post-upgrade,post-rollback
spec:
  backoffLimit: 0
  template:
    spec:
      serviceAccountName: agent-wait
      restartPolicy: Never
      initContainers:
        - name: ended
          image: {{ quote .Values.helm3.kubectlImage }}
          args: [wait, poolpolicy/agent-pool, --for=condition=Reconciling=False, --timeout=24h]
      containers:
        - name: ready
          image: {{ quote .Values.helm3.kubectlImage }}
          args: [wait, poolpolicy/agent-pool, --for=condition=Ready, --timeout=0]
{{- end }}
