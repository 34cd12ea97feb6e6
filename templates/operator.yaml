{{- if include "sandbox-rollout.installsOperator" . }}
{{- $deckhouse := include "sandbox-rollout.onDeckhouse" . }}
{{- $namespace := include "sandbox-rollout.namespace" . }}
{{- $labels := include "sandbox-rollout.labelsWith" (list . (dict "app" "sandbox-rollout")) }}
{{- $internal := .Values.sandboxRollout.internal }}
{{- /* The default operator has no shard's name. */}}
{{- range $shard := concat (list ($internal.shard | default "")) (.Values.sandboxRollout.shards | default list) | uniq }}
{{- $name := printf "sandbox-rollout-shard-%s" $shard | trimSuffix "-shard-" }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  namespace: {{ $namespace }}
  labels: {{ $labels }}
spec:
  replicas: {{ include "sandbox-rollout.replicas" $ }}
  revisionHistoryLimit: 2
  selector:
    matchLabels:
      app: sandbox-rollout
      {{- if $shard }}
      sandbox.deckhouse.io/shard: {{ quote $shard }}
      {{- end }}
  template:
    metadata:
      labels:
        app: sandbox-rollout
        {{- if $shard }}
        sandbox.deckhouse.io/shard: {{ quote $shard }}
        {{- end }}
    spec:
      serviceAccountName: sandbox-rollout
      nodeSelector:
        kubernetes.io/os: linux
      {{- if $deckhouse }}
        {{- if dig "discovery" "d8SpecificNodeCountByRole" "system" 0 $.Values.global }}
        node-role.deckhouse.io/system: ""
        {{- end }}
      tolerations:
        - {key: dedicated.deckhouse.io, operator: Equal, value: system}
        {{- range dig "modules" "placement" "customTolerationKeys" list $.Values.global }}
        - {key: {{ quote . }}, operator: Exists}
        {{- end }}
      priorityClassName: cluster-medium
      {{- if dig "registry" "dockercfg" "" $.Values.sandboxRollout }}
      imagePullSecrets:
        - name: sandbox-rollout-registry
      {{- end }}
      {{- end }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 64535
        runAsGroup: 64535
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app: sandbox-rollout
              {{- if $shard }}
              sandbox.deckhouse.io/shard: {{ quote $shard }}
              {{- end }}
      containers:
        - name: operator
          image: {{ include "sandbox-rollout.image" $ }}
          args: [start, --namespace, {{ $namespace }}, --listen, ":9650"{{ if $deckhouse }}, --platform=deckhouse{{ end }}
            {{- with $shard }}, --shard, {{ quote . }}{{ end }}{{ with $internal.watchNamespaces }}, --watch-namespaces, {{ join "," . | quote }}{{ end }}]
          ports:
            - {name: metrics, containerPort: 9650}
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 3
            timeoutSeconds: 5
          resources:
            requests: {cpu: 100m, memory: 192Mi, ephemeral-storage: 50Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: tmp
          emptyDir: {}
{{- if include "sandbox-rollout.hasModule" (list $ "vertical-pod-autoscaler") }}
---
apiVersion: autoscaling.k8s.io/v1
kind: VerticalPodAutoscaler
metadata:
  name: {{ $name }}
  namespace: {{ $namespace }}
  labels: {{ $labels }}
spec:
  targetRef: {apiVersion: apps/v1, kind: Deployment, name: {{ $name }}}
  # No lock moves while the leader is being replaced, so no Pod is evicted to resize it.
  updatePolicy: {updateMode: Initial}
  resourcePolicy:
    containerPolicies:
      - containerName: operator
        controlledValues: RequestsOnly
        minAllowed: {cpu: 100m, memory: 192Mi}
        maxAllowed: {cpu: "1", memory: 1Gi}
{{- end }}
{{- end }}
{{- if not $internal.shard }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: sandbox-rollout
  namespace: {{ $namespace }}
  labels: {{ $labels }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app: sandbox-rollout
{{- end }}
{{- end }}
