# How the simulated node treats Pods. The messages are worded as a kubelet's are.
apiVersion: config.kwok.x-k8s.io/v1alpha1
kind: KwokConfiguration
options:
  enableDebuggingHandlers: true
  podPlayStageParallelism: 16
  nodePlayStageParallelism: 1
  nodeLeaseParallelism: 1
---
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata:
  name: node-ready
spec:
  resourceRef: {apiGroup: v1, kind: Node}
  selector:
    matchExpressions:
      - {key: '.status.conditions', operator: DoesNotExist}
  next:
    statusTemplate: |
      conditions:
        - {type: Ready, status: "True", reason: KubeletReady, lastHeartbeatTime: {{ Now | Quote }}, lastTransitionTime: {{ Now | Quote }}}
      addresses: [{type: InternalIP, address: {{ NodeIP | Quote }}}]
      daemonEndpoints: {kubeletEndpoint: {Port: {{ NodePort }}}}
      capacity: {cpu: "100000", memory: 1000Ti, pods: "1000000"}
      allocatable: {cpu: "100000", memory: 1000Ti, pods: "1000000"}
      phase: Running
---
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata:
  name: boot
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
      - {key: '.metadata.deletionTimestamp', operator: DoesNotExist}
      - {key: '.status.startTime', operator: DoesNotExist}
      - {key: '.metadata.labels["batch.kubernetes.io/job-name"]', operator: DoesNotExist}
      - {key: '.spec.containers[0].image | split(":") | last', operator: NotIn, values: [missing, crash, unready]}
  delay:
    durationMilliseconds: 500
    durationFrom: {expressionFrom: '.metadata.annotations["kwok.x-k8s.io/boot"]'}
  next:
    statusTemplate: |
      phase: Running
      startTime: {{ Now | Quote }}
      {{ $ip := index (PodIPsWith .spec.nodeName false .metadata.uid .metadata.name .metadata.namespace) 0 }}
      podIP: {{ $ip | Quote }}
      podIPs: [{ip: {{ $ip | Quote }}}]
      conditions:
        - {type: ContainersReady, status: "True", lastTransitionTime: {{ Now | Quote }}}
        - {type: Ready, status: "{{ if .spec.readinessGates }}False{{ else }}True{{ end }}", lastTransitionTime: {{ Now | Quote }}}
      containerStatuses:
      {{ range .spec.containers }}
        - name: {{ .name | Quote }}
          image: {{ .image | Quote }}
          imageID: {{ printf "simulated.example/image@sha256:%064x" (len .image) | Quote }}
          ready: true
          restartCount: 0
          state: {running: {startedAt: {{ Now | Quote }}}}
      {{ end }}
---
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata:
  name: missing
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
      - {key: '.metadata.deletionTimestamp', operator: DoesNotExist}
      - {key: '.status.startTime', operator: DoesNotExist}
      - {key: '.spec.containers[0].image | split(":") | last', operator: In, values: [missing]}
  next:
    statusTemplate: |
      phase: Pending
      startTime: {{ Now | Quote }}
      {{ $ip := index (PodIPsWith .spec.nodeName false .metadata.uid .metadata.name .metadata.namespace) 0 }}
      podIP: {{ $ip | Quote }}
      podIPs: [{ip: {{ $ip | Quote }}}]
      conditions:
        - {type: Ready, status: "False", lastTransitionTime: {{ Now | Quote }}}
      containerStatuses:
      {{ range .spec.containers }}
        - name: {{ .name | Quote }}
          image: {{ .image | Quote }}
          ready: false
          restartCount: 0
          state:
            waiting:
              reason: ErrImagePull
              message: {{ printf "rpc error: code = NotFound desc = failed to resolve reference %q: not found" .image | Quote }}
      {{ end }}
---
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata:
  name: crash
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
      - {key: '.metadata.deletionTimestamp', operator: DoesNotExist}
      - {key: '.status.startTime', operator: DoesNotExist}
      - {key: '.metadata.labels["batch.kubernetes.io/job-name"]', operator: DoesNotExist}
      - {key: '.spec.containers[0].image | split(":") | last', operator: In, values: [crash]}
  delay:
    durationMilliseconds: 500
    durationFrom: {expressionFrom: '.metadata.annotations["kwok.x-k8s.io/boot"]'}
  next:
    statusTemplate: |
      phase: Running
      startTime: {{ Now | Quote }}
      {{ $ip := index (PodIPsWith .spec.nodeName false .metadata.uid .metadata.name .metadata.namespace) 0 }}
      podIP: {{ $ip | Quote }}
      podIPs: [{ip: {{ $ip | Quote }}}]
      conditions:
        - {type: Ready, status: "False", lastTransitionTime: {{ Now | Quote }}}
      containerStatuses:
      {{ range .spec.containers }}
        - name: {{ .name | Quote }}
          image: {{ .image | Quote }}
          ready: false
          restartCount: 3
          state: {waiting: {reason: CrashLoopBackOff, message: back-off 40s restarting failed container}}
          lastState: {terminated: {exitCode: 1, reason: Error}}
      {{ end }}
---
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata:
  name: unready
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
      - {key: '.metadata.deletionTimestamp', operator: DoesNotExist}
      - {key: '.status.startTime', operator: DoesNotExist}
      - {key: '.spec.containers[0].image | split(":") | last', operator: In, values: [unready]}
  delay:
    durationMilliseconds: 500
    durationFrom: {expressionFrom: '.metadata.annotations["kwok.x-k8s.io/boot"]'}
  next:
    event: {type: Warning, reason: Unhealthy, message: "Readiness probe failed: connection refused"}
    statusTemplate: |
      phase: Running
      startTime: {{ Now | Quote }}
      {{ $ip := index (PodIPsWith .spec.nodeName false .metadata.uid .metadata.name .metadata.namespace) 0 }}
      podIP: {{ $ip | Quote }}
      podIPs: [{ip: {{ $ip | Quote }}}]
      conditions:
        - {type: Ready, status: "False", lastTransitionTime: {{ Now | Quote }}}
      containerStatuses:
      {{ range .spec.containers }}
        - name: {{ .name | Quote }}
          image: {{ .image | Quote }}
          ready: false
          restartCount: 0
          state: {running: {startedAt: {{ Now | Quote }}}}
      {{ end }}
---
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata:
  name: dies
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
      - {key: '.metadata.deletionTimestamp', operator: DoesNotExist}
      - {key: '.spec.containers[0].image | split(":") | last', operator: In, values: [dies]}
      - {key: '.status.containerStatuses[0].ready | tostring', operator: In, values: ["true"]}
  delay:
    durationMilliseconds: 1000
  next:
    statusTemplate: |
      phase: Running
      conditions:
        - {type: ContainersReady, status: "False", lastTransitionTime: {{ Now | Quote }}}
        - {type: Ready, status: "False", lastTransitionTime: {{ Now | Quote }}}
      containerStatuses:
      {{ range .spec.containers }}
        - name: {{ .name | Quote }}
          image: {{ .image | Quote }}
          ready: false
          restartCount: 3
          state: {waiting: {reason: CrashLoopBackOff, message: back-off 40s restarting failed container}}
          lastState: {terminated: {exitCode: 1, reason: Error}}
      {{ end }}
---
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata:
  name: flawed
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
      - {key: '.metadata.deletionTimestamp', operator: DoesNotExist}
      - {key: '.spec.containers[0].image | split(":") | last', operator: In, values: [flawed]}
      - {key: '.metadata.labels["agents.x-k8s.io/claim-uid"]', operator: Exists}
      - {key: '.status.containerStatuses[0].ready | tostring', operator: In, values: ["true"]}
  delay:
    durationMilliseconds: 2000
  next:
    statusTemplate: |
      conditions:
        - {type: ContainersReady, status: "False", lastTransitionTime: {{ Now | Quote }}}
        - {type: Ready, status: "False", lastTransitionTime: {{ Now | Quote }}}
      containerStatuses:
      {{ range .spec.containers }}
        - {name: {{ .name | Quote }}, image: {{ .image | Quote }}, ready: false, restartCount: 1, state: {waiting: {reason: CrashLoopBackOff}}}
      {{ end }}
---
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata:
  name: job-succeeds
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
      - {key: '.metadata.deletionTimestamp', operator: DoesNotExist}
      - {key: '.status.startTime', operator: DoesNotExist}
      - {key: '.metadata.labels["batch.kubernetes.io/job-name"]', operator: Exists}
      - {key: '.spec.containers[0].image | split(":") | last', operator: NotIn, values: [missing, crash, unready]}
  delay:
    durationMilliseconds: 500
    durationFrom: {expressionFrom: '.metadata.annotations["kwok.x-k8s.io/boot"]'}
  next:
    statusTemplate: |
      phase: Succeeded
      startTime: {{ Now | Quote }}
      {{ $ip := index (PodIPsWith .spec.nodeName false .metadata.uid .metadata.name .metadata.namespace) 0 }}
      podIP: {{ $ip | Quote }}
      podIPs: [{ip: {{ $ip | Quote }}}]
      conditions:
        - {type: Ready, status: "False", lastTransitionTime: {{ Now | Quote }}}
      containerStatuses:
      {{ range .spec.containers }}
        - name: {{ .name | Quote }}
          image: {{ .image | Quote }}
          ready: false
          restartCount: 0
          state: {terminated: {exitCode: 0, reason: Completed}}
      {{ end }}
---
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata:
  name: job-fails
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
      - {key: '.metadata.deletionTimestamp', operator: DoesNotExist}
      - {key: '.status.startTime', operator: DoesNotExist}
      - {key: '.metadata.labels["batch.kubernetes.io/job-name"]', operator: Exists}
      - {key: '.spec.containers[0].image | split(":") | last', operator: In, values: [crash]}
  delay:
    durationMilliseconds: 500
    durationFrom: {expressionFrom: '.metadata.annotations["kwok.x-k8s.io/boot"]'}
  next:
    statusTemplate: |
      phase: Failed
      startTime: {{ Now | Quote }}
      {{ $ip := index (PodIPsWith .spec.nodeName false .metadata.uid .metadata.name .metadata.namespace) 0 }}
      podIP: {{ $ip | Quote }}
      podIPs: [{ip: {{ $ip | Quote }}}]
      conditions:
        - {type: Ready, status: "False", lastTransitionTime: {{ Now | Quote }}}
      containerStatuses:
      {{ range .spec.containers }}
        - name: {{ .name | Quote }}
          image: {{ .image | Quote }}
          ready: false
          restartCount: 0
          state: {terminated: {exitCode: 1, reason: Error, message: the check said no}}
      {{ end }}
---
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata:
  name: delete
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
      - {key: '.metadata.deletionTimestamp', operator: Exists}
  next:
    delete: true
