apiVersion: agents.x-k8s.io/v1beta1
kind: Sandbox
metadata:
  name: member
  namespace: ns
  uid: u1
  creationTimestamp: "2026-01-01T00:00:00Z"
  labels: {agents.x-k8s.io/warm-pool-sandbox: a, agents.x-k8s.io/sandbox-template-ref-hash: b, agents.x-k8s.io/sandbox-template-hash: c}
  annotations: {agents.x-k8s.io/sandbox-template-ref: t}
  ownerReferences:
    - {apiVersion: v1, kind: ConfigMap, name: other}
    - {apiVersion: extensions.agents.x-k8s.io/v1beta1, kind: SandboxWarmPool, name: pool, controller: true}
spec:
  podTemplate:
    spec:
      dnsPolicy: None
      dnsConfig: {nameservers: [8.8.8.8, 1.1.1.1]}
      containers:
        - {name: a, env: [{name: TEMPLATE_REVISION, valueFrom: {}}, {name: TEMPLATE_REVISION, value: ""}]}
        - {name: b, env: [{name: TEMPLATE_REVISION, value: "$$$(ü)\n\""}]}
status:
  conditions: [{type: Other}, {type: Ready, status: "True", lastTransitionTime: "2026-01-01T00:00:05Z"}]
---
apiVersion: agents.x-k8s.io/v1beta1
kind: Sandbox
metadata:
  name: empty-slot-no-hash
  uid: u2
  labels: {agents.x-k8s.io/warm-pool-sandbox: ""}
  ownerReferences: [{apiVersion: extensions.agents.x-k8s.io/v1alpha1, kind: SandboxWarmPool, name: pool, controller: true}]
spec: {podTemplate: {spec: {dnsPolicy: None, dnsConfig: {nameservers: [1.1.1.1]}}}}
status:
  conditions: [{type: Ready, status: "False", reason: DependenciesNotReady, message: 'container "a" is waiting'}]
---
apiVersion: agents.x-k8s.io/v1beta1
kind: Sandbox
metadata:
  name: lent
  deletionTimestamp: "2026-01-01T00:00:09Z"
  finalizers: [foregroundDeletion, sandbox.deckhouse.io/lent]
  labels: {agents.x-k8s.io/warm-pool-sandbox: set-aside}
  ownerReferences: [{apiVersion: extensions.agents.x-k8s.io/v1beta1, kind: SandboxWarmPool, name: pool, controller: true}]
status:
  conditions: [{type: PodScheduled, reason: Unschedulable}]
---
apiVersion: agents.x-k8s.io/v1beta1
kind: Sandbox
metadata:
  name: claimed-with-the-label
  labels: {agents.x-k8s.io/warm-pool-sandbox: a}
  ownerReferences: [{apiVersion: extensions.agents.x-k8s.io/v1beta1, kind: SandboxClaim, name: claim, controller: true}]
status:
  conditions: [{type: Ready, status: "True", lastTransitionTime: "2026-01-01T02:00:05.5+02:00"}]
---
apiVersion: agents.x-k8s.io/v1beta1
kind: Sandbox
metadata:
  name: owned-without-the-label
  ownerReferences: [{apiVersion: extensions.agents.x-k8s.io/v1beta1, kind: SandboxWarmPool, name: pool, controller: true}]
status:
  conditions: [{type: Ready, status: "False", reason: ReconcilerError}]
---
apiVersion: agents.x-k8s.io/v1beta1
kind: Sandbox
metadata:
  name: another-groups-pool
  labels: {agents.x-k8s.io/warm-pool-sandbox: a}
  ownerReferences: [{apiVersion: example.com/v1, kind: SandboxWarmPool, name: pool, controller: true}]
status:
  conditions: [{type: Ready, status: "True", lastTransitionTime: never}]
---
{apiVersion: agents.x-k8s.io/v1beta1, kind: Sandbox, metadata: {name: bare}, status: {conditions: null}}
---
apiVersion: v1
kind: Secret
type: sandbox.deckhouse.io/lock
metadata: {name: locked, labels: {sandbox.deckhouse.io/lock: own}, annotations: {sandbox.deckhouse.io/locked: "true"}}
data: {locked: dHJ1ZQ==, revision: "", targetRevision: YQ==}
---
apiVersion: v1
kind: Secret
type: sandbox.deckhouse.io/lock
metadata: {name: annotation-emptied, labels: {sandbox.deckhouse.io/lock: own}, annotations: {sandbox.deckhouse.io/locked: ""}}
data: {locked: ZmFsc2U=, revision: YQ==, targetRevision: YQ==}
---
{apiVersion: v1, kind: Secret, type: sandbox.deckhouse.io/lock, metadata: {name: data-deleted, labels: {sandbox.deckhouse.io/lock: own}}}
---
apiVersion: v1
kind: Secret
type: Opaque
metadata:
  name: shared
  labels: {sandbox.deckhouse.io/lock: shared}
  annotations:
    sandbox.deckhouse.io/locked: "true"
    sandbox.deckhouse.io/pools: '{"pool": {"locked": false, "revision": "a"}, "other": {"locked": true}}'
    kubectl.kubernetes.io/last-applied-configuration: cHJpdmF0ZQ==
data: {password: cHJpdmF0ZQ==}
