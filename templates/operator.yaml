{{- if include "sandbox-rollout.installsOperator" . }}
{{- $mode := include "sandbox-rollout.mode" . }}
{{- $namespace := include "sandbox-rollout.namespace" . }}
{{- $labels := include "sandbox-rollout.labelsWith" (list . (dict "app" "sandbox-rollout")) }}
{{- $settings := include "sandbox-rollout.settings" . | fromJson }}
{{- $internal := $settings.internal | default dict }}
{{- /* The default operator has no shard's name. */}}
{{- range $shard := concat (list ($internal.shard | default "")) ($settings.shards | default list) | uniq }}
{{- $name := printf "sandbox-rollout-shard-%s" $shard | trimSuffix "-shard-" }}
{{- /* No Deployment's selector matches another's Pods. */}}
{{- $selector := dict "app" "sandbox-rollout" }}
{{- if $shard }}{{ $selector = dict "app" "sandbox-rollout-shard" "sandbox.deckhouse.io/shard" (toString $shard) }}{{ end }}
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
    matchLabels: {{ toJson $selector }}
  template:
    metadata:
      labels: {{ merge dict $selector ($.Values.podLabels | default dict) | toJson }}
    spec:
      {{- include "sandbox-rollout.pod" $ | nindent 6 }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{ toJson $selector }}
      containers:
        - name: operator
          {{- include "sandbox-rollout.container" $ | nindent 10 }}
          args: [start, --namespace, {{ $namespace }}, --listen, ":9650"{{ if ne $mode "manifests" }}, --platform={{ $mode }}{{ end }}
            {{- with $shard }}, --shard, {{ quote . }}{{ end }}{{ with $.Values.watchNamespaces }}, --watch-namespaces, {{ join "," . | quote }}{{ end }}]
          {{- with include "sandbox-rollout.env" $ | fromJsonArray }}
          env: {{ toJson . }}
          {{- end }}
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
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            - {name: authorities, mountPath: /etc/ssl/certs, readOnly: true}
      volumes:
        - name: authorities
          projected:
            sources:
              - configMap: {name: sandbox-rollout-ca, optional: true}
              {{- if include "sandbox-rollout.registryCA" $ }}
              - configMap: {name: sandbox-rollout-registry-ca}
              {{- end }}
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
  selector: {{ include "sandbox-rollout.allOperators" . }}
{{- end }}
{{- end }}
