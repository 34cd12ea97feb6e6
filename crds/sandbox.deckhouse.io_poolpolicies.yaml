# `make generate` writes this file from tools/reference/poolpolicy.yaml.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Delete=false,Prune=false
  labels:
    module: sandbox-rollout
  name: poolpolicies.sandbox.deckhouse.io
spec:
  group: sandbox.deckhouse.io
  names:
    kind: PoolPolicy
    listKind: PoolPolicyList
    plural: poolpolicies
    singular: poolpolicy
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.revision
      name: Revision
      type: string
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.message
      name: Message
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: PoolPolicy holds a team's own rules for the SandboxWarmPool of
          the same name.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: The pool's pace and checks. The platform's entry for the
              pool wins over a key here, and steps add up.
            properties:
              after:
                description: Managed, guarded, or with `git` or `argoCD`. Makes the
                  pool take a revision only after others have passed it.
                properties:
                  approval:
                    description: 'Also waits for `kubectl sandbox-rollout approve`.
                      Default: false.'
                    type: boolean
                  pools:
                    description: Those pools, as `namespace/name`, or `name` in this
                      namespace. For a managed pool they must have the same `template`.
                    items:
                      type: string
                    type: array
                  require:
                    description: '`All` or `Any` of them. Default: All.'
                    type: string
                  soak:
                    description: How long to wait once they have passed it.
                    type: string
                type: object
              beforeRoll:
                description: Steps to run before the template of a managed or guarded
                  pool changes, and before the first member is replaced.
                items:
                  description: One step, with exactly one of `fields`, `exec`, `job`,
                    `prometheus` and `analysisTemplate`.
                  properties:
                    analysisTemplate:
                      description: An Argo Rollouts analysis that must succeed.
                      properties:
                        annotations:
                          additionalProperties:
                            type: string
                          description: Annotations for the AnalysisRun.
                          type: object
                        args:
                          additionalProperties:
                            type: string
                          description: Values for its arguments, by name.
                          type: object
                        labels:
                          additionalProperties:
                            type: string
                          description: Labels for the AnalysisRun, such as the one
                            that an Argo Rollouts with `--instance-id` looks for.
                          type: object
                        name:
                          description: The AnalysisTemplate, in the pool's namespace.
                          type: string
                      type: object
                    exec:
                      description: A command in the preflight sandbox that must exit
                        with 0.
                      properties:
                        command:
                          description: The program and its arguments. No shell is
                            added.
                          items:
                            type: string
                          type: array
                        container:
                          description: 'The container to run it in. Default: the first.'
                          type: string
                      type: object
                    fields:
                      description: Comparisons that must all hold.
                      items:
                        properties:
                          default:
                            description: The value of a missing field.
                            x-kubernetes-preserve-unknown-fields: true
                          object:
                            description: Another object to read, in place of `of`.
                            properties:
                              apiVersion:
                                description: Its API version.
                                type: string
                              kind:
                                description: Its kind.
                                enum:
                                - ConfigMap
                                - DaemonSet
                                - Deployment
                                - Job
                                - PersistentVolumeClaim
                                - Pod
                                - Service
                                - StatefulSet
                                type: string
                              name:
                                description: Its name.
                                type: string
                            type: object
                          of:
                            description: '`Sandbox` or `Pool`. Default: Sandbox.'
                            type: string
                          operator:
                            description: 'One of `==`, `!=`, `<`, `<=`, `>` and `>=`.
                              Default: ==.'
                            type: string
                          path:
                            description: A JSONPath. If it finds several values, each
                              must compare.
                            type: string
                          value:
                            description: The value to compare with.
                            x-kubernetes-preserve-unknown-fields: true
                          valueFrom:
                            description: A second path to compare with, in place of
                              `value`.
                            properties:
                              default:
                                description: As above.
                                x-kubernetes-preserve-unknown-fields: true
                              object:
                                description: As above.
                                properties:
                                  apiVersion:
                                    description: Its API version.
                                    type: string
                                  kind:
                                    description: Its kind.
                                    enum:
                                    - ConfigMap
                                    - DaemonSet
                                    - Deployment
                                    - Job
                                    - PersistentVolumeClaim
                                    - Pod
                                    - Service
                                    - StatefulSet
                                    type: string
                                  name:
                                    description: Its name.
                                    type: string
                                type: object
                              of:
                                description: As above.
                                type: string
                              path:
                                description: A JSONPath that finds one value.
                                type: string
                            type: object
                        type: object
                      type: array
                    job:
                      description: A Job in the pool's namespace that must complete.
                      properties:
                        once:
                          description: 'Once it has completed, it never runs again
                            for this pool. Default: false.'
                          type: boolean
                        spec:
                          description: A Job's spec.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                      type: object
                    name:
                      description: A name that no other step of the stage has.
                      type: string
                    prometheus:
                      description: A query that must meet a condition.
                      properties:
                        address:
                          description: The server's URL.
                          type: string
                        condition:
                          description: What every sample must meet.
                          type: string
                        count:
                          description: 'How many measurements in a row must meet it.
                            Default: 1.'
                          x-kubernetes-int-or-string: true
                        interval:
                          description: 'The time between measurements. Default: 10s.'
                          type: string
                        query:
                          description: PromQL that returns an instant vector or a
                            scalar.
                          type: string
                      type: object
                    timeout:
                      description: 'How long the step may take. Default: 10s for `fields`,
                        else the progress deadline.'
                      type: string
                  type: object
                type: array
              canary:
                description: Managed or guarded. Stages in which a share of the claims
                  gets the new revision, before the live template changes.
                items:
                  properties:
                    duration:
                      description: 'How long the stage lasts at least. Default: 5m.'
                      type: string
                    minClaims:
                      description: 'How many claims must get the new revision in this
                        stage. Default: 10.'
                      x-kubernetes-int-or-string: true
                    steps:
                      description: Steps that give the verdict at the stage's end,
                        in place of the built-in comparison.
                      items:
                        description: One step, with exactly one of `fields`, `exec`,
                          `job`, `prometheus` and `analysisTemplate`.
                        properties:
                          analysisTemplate:
                            description: An Argo Rollouts analysis that must succeed.
                            properties:
                              annotations:
                                additionalProperties:
                                  type: string
                                description: Annotations for the AnalysisRun.
                                type: object
                              args:
                                additionalProperties:
                                  type: string
                                description: Values for its arguments, by name.
                                type: object
                              labels:
                                additionalProperties:
                                  type: string
                                description: Labels for the AnalysisRun, such as the
                                  one that an Argo Rollouts with `--instance-id` looks
                                  for.
                                type: object
                              name:
                                description: The AnalysisTemplate, in the pool's namespace.
                                type: string
                            type: object
                          exec:
                            description: A command in the preflight sandbox that must
                              exit with 0.
                            properties:
                              command:
                                description: The program and its arguments. No shell
                                  is added.
                                items:
                                  type: string
                                type: array
                              container:
                                description: 'The container to run it in. Default:
                                  the first.'
                                type: string
                            type: object
                          fields:
                            description: Comparisons that must all hold.
                            items:
                              properties:
                                default:
                                  description: The value of a missing field.
                                  x-kubernetes-preserve-unknown-fields: true
                                object:
                                  description: Another object to read, in place of
                                    `of`.
                                  properties:
                                    apiVersion:
                                      description: Its API version.
                                      type: string
                                    kind:
                                      description: Its kind.
                                      enum:
                                      - ConfigMap
                                      - DaemonSet
                                      - Deployment
                                      - Job
                                      - PersistentVolumeClaim
                                      - Pod
                                      - Service
                                      - StatefulSet
                                      type: string
                                    name:
                                      description: Its name.
                                      type: string
                                  type: object
                                of:
                                  description: '`Sandbox` or `Pool`. Default: Sandbox.'
                                  type: string
                                operator:
                                  description: 'One of `==`, `!=`, `<`, `<=`, `>`
                                    and `>=`. Default: ==.'
                                  type: string
                                path:
                                  description: A JSONPath. If it finds several values,
                                    each must compare.
                                  type: string
                                value:
                                  description: The value to compare with.
                                  x-kubernetes-preserve-unknown-fields: true
                                valueFrom:
                                  description: A second path to compare with, in place
                                    of `value`.
                                  properties:
                                    default:
                                      description: As above.
                                      x-kubernetes-preserve-unknown-fields: true
                                    object:
                                      description: As above.
                                      properties:
                                        apiVersion:
                                          description: Its API version.
                                          type: string
                                        kind:
                                          description: Its kind.
                                          enum:
                                          - ConfigMap
                                          - DaemonSet
                                          - Deployment
                                          - Job
                                          - PersistentVolumeClaim
                                          - Pod
                                          - Service
                                          - StatefulSet
                                          type: string
                                        name:
                                          description: Its name.
                                          type: string
                                      type: object
                                    of:
                                      description: As above.
                                      type: string
                                    path:
                                      description: A JSONPath that finds one value.
                                      type: string
                                  type: object
                              type: object
                            type: array
                          job:
                            description: A Job in the pool's namespace that must complete.
                            properties:
                              once:
                                description: 'Once it has completed, it never runs
                                  again for this pool. Default: false.'
                                type: boolean
                              spec:
                                description: A Job's spec.
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                            type: object
                          name:
                            description: A name that no other step of the stage has.
                            type: string
                          prometheus:
                            description: A query that must meet a condition.
                            properties:
                              address:
                                description: The server's URL.
                                type: string
                              condition:
                                description: What every sample must meet.
                                type: string
                              count:
                                description: 'How many measurements in a row must
                                  meet it. Default: 1.'
                                x-kubernetes-int-or-string: true
                              interval:
                                description: 'The time between measurements. Default:
                                  10s.'
                                type: string
                              query:
                                description: PromQL that returns an instant vector
                                  or a scalar.
                                type: string
                            type: object
                          timeout:
                            description: 'How long the step may take. Default: 10s
                              for `fields`, else the progress deadline.'
                            type: string
                        type: object
                      type: array
                    timeout:
                      description: 'With too few claims after this long, the rollout
                        fails as Inconclusive. Default: an hour more than `duration`.'
                      type: string
                    weight:
                      description: The share of the warm claims, from 1% to 100%.
                      x-kubernetes-int-or-string: true
                  type: object
                type: array
              claimed:
                description: What to do about claimed sandboxes that run an older
                  revision.
                properties:
                  alertAfter:
                    description: 'Raises `SandboxClaimsOutdated` once one has been
                      outdated for this long. Default: no alert.'
                    type: string
                  mark:
                    description: 'Gives their SandboxClaims the label `sandbox.deckhouse.io/outdated`.
                      Default: false.'
                    type: boolean
                  updateSuspended:
                    description: 'Gives the suspended ones the current Pod spec, so
                      that they resume on it. That voids their memory snapshots. Default:
                      false.'
                    type: boolean
                type: object
              deletionDelay:
                description: 'How long the pool''s lock and record outlive its entry.
                  A managed pool is deleted then too. Disabling the module with `enabled:
                  false` does not wait. Default: 5m.'
                type: string
              freezes:
                description: Times in which no rollout of this pool starts.
                items:
                  description: A time in which no rollout starts. A date alone is
                    midnight UTC at the start of that day.
                  properties:
                    from:
                      description: When it begins, such as `2027-12-24T00:00:00Z`.
                      type: string
                    reason:
                      description: Why, for the pools' messages.
                      type: string
                    to:
                      description: When it ends.
                      type: string
                  type: object
                type: array
              lock:
                description: The lock.
                properties:
                  blockClaims:
                    description: 'The API server refuses new claims on the pool while
                      a rollout has stale members left. Default: false.'
                    type: boolean
                  secretName:
                    description: An existing Secret of the pool's namespace to annotate,
                      in place of our own `<pool>-lock`.
                    type: string
                type: object
              mode:
                description: '`Roll`, or `Observe` to lock and report but replace
                  no member. Default: Roll.'
                type: string
              pin:
                description: What a revision of a managed or guarded pool covers besides
                  its template's text.
                properties:
                  config:
                    description: 'Gives sandboxes an immutable copy of each ConfigMap,
                      and keeps a standby copy of each Secret. Default: true.'
                    type: boolean
                  images:
                    description: 'Gives each tag the digest that the preflight has
                      booted. Default: true.'
                    type: boolean
                type: object
              prePull:
                description: After the preflight, pulls the images that have changed
                  onto the nodes that the template can run on.
                properties:
                  minNodes:
                    description: 'The roll goes on once so many of those nodes have
                      them. A percentage rounds up. Default: 100%.'
                    x-kubernetes-int-or-string: true
                  timeout:
                    description: 'It also goes on after this long. Default: 10m.'
                    type: string
                type: object
              preflight:
                description: Proves a revision on a throwaway sandbox first.
                properties:
                  claim:
                    description: Gets the throwaway sandbox by a real SandboxClaim,
                      with these fields.
                    properties:
                      additionalPodMetadata:
                        description: What the claim adds to its Pod.
                        properties:
                          annotations:
                            additionalProperties:
                              type: string
                            description: Annotations.
                            type: object
                          labels:
                            additionalProperties:
                              type: string
                            description: Labels.
                            type: object
                        type: object
                      env:
                        description: The claim's variables.
                        items:
                          properties:
                            containerName:
                              description: 'The container that gets it. Default: the
                                first.'
                              type: string
                            name:
                              description: Its name.
                              type: string
                            value:
                              description: Its value.
                              type: string
                          type: object
                        type: array
                    type: object
                  enabled:
                    description: 'Whether to run it. With `true` it also runs for
                      a first install, and for a pool with `replicas` of 0. Default:
                      true for managed and guarded pools, and wherever there are steps
                      or a claim.'
                    type: boolean
                  steps:
                    description: Steps to run once the throwaway sandbox is Ready.
                    items:
                      description: One step, with exactly one of `fields`, `exec`,
                        `job`, `prometheus` and `analysisTemplate`.
                      properties:
                        analysisTemplate:
                          description: An Argo Rollouts analysis that must succeed.
                          properties:
                            annotations:
                              additionalProperties:
                                type: string
                              description: Annotations for the AnalysisRun.
                              type: object
                            args:
                              additionalProperties:
                                type: string
                              description: Values for its arguments, by name.
                              type: object
                            labels:
                              additionalProperties:
                                type: string
                              description: Labels for the AnalysisRun, such as the
                                one that an Argo Rollouts with `--instance-id` looks
                                for.
                              type: object
                            name:
                              description: The AnalysisTemplate, in the pool's namespace.
                              type: string
                          type: object
                        exec:
                          description: A command in the preflight sandbox that must
                            exit with 0.
                          properties:
                            command:
                              description: The program and its arguments. No shell
                                is added.
                              items:
                                type: string
                              type: array
                            container:
                              description: 'The container to run it in. Default: the
                                first.'
                              type: string
                          type: object
                        fields:
                          description: Comparisons that must all hold.
                          items:
                            properties:
                              default:
                                description: The value of a missing field.
                                x-kubernetes-preserve-unknown-fields: true
                              object:
                                description: Another object to read, in place of `of`.
                                properties:
                                  apiVersion:
                                    description: Its API version.
                                    type: string
                                  kind:
                                    description: Its kind.
                                    enum:
                                    - ConfigMap
                                    - DaemonSet
                                    - Deployment
                                    - Job
                                    - PersistentVolumeClaim
                                    - Pod
                                    - Service
                                    - StatefulSet
                                    type: string
                                  name:
                                    description: Its name.
                                    type: string
                                type: object
                              of:
                                description: '`Sandbox` or `Pool`. Default: Sandbox.'
                                type: string
                              operator:
                                description: 'One of `==`, `!=`, `<`, `<=`, `>` and
                                  `>=`. Default: ==.'
                                type: string
                              path:
                                description: A JSONPath. If it finds several values,
                                  each must compare.
                                type: string
                              value:
                                description: The value to compare with.
                                x-kubernetes-preserve-unknown-fields: true
                              valueFrom:
                                description: A second path to compare with, in place
                                  of `value`.
                                properties:
                                  default:
                                    description: As above.
                                    x-kubernetes-preserve-unknown-fields: true
                                  object:
                                    description: As above.
                                    properties:
                                      apiVersion:
                                        description: Its API version.
                                        type: string
                                      kind:
                                        description: Its kind.
                                        enum:
                                        - ConfigMap
                                        - DaemonSet
                                        - Deployment
                                        - Job
                                        - PersistentVolumeClaim
                                        - Pod
                                        - Service
                                        - StatefulSet
                                        type: string
                                      name:
                                        description: Its name.
                                        type: string
                                    type: object
                                  of:
                                    description: As above.
                                    type: string
                                  path:
                                    description: A JSONPath that finds one value.
                                    type: string
                                type: object
                            type: object
                          type: array
                        job:
                          description: A Job in the pool's namespace that must complete.
                          properties:
                            once:
                              description: 'Once it has completed, it never runs again
                                for this pool. Default: false.'
                              type: boolean
                            spec:
                              description: A Job's spec.
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                          type: object
                        name:
                          description: A name that no other step of the stage has.
                          type: string
                        prometheus:
                          description: A query that must meet a condition.
                          properties:
                            address:
                              description: The server's URL.
                              type: string
                            condition:
                              description: What every sample must meet.
                              type: string
                            count:
                              description: 'How many measurements in a row must meet
                                it. Default: 1.'
                              x-kubernetes-int-or-string: true
                            interval:
                              description: 'The time between measurements. Default:
                                10s.'
                              type: string
                            query:
                              description: PromQL that returns an instant vector or
                                a scalar.
                              type: string
                          type: object
                        timeout:
                          description: 'How long the step may take. Default: 10s for
                            `fields`, else the progress deadline.'
                          type: string
                      type: object
                    type: array
                type: object
              revision:
                description: The name of the revision that this release brings. The
                  policy is Ready, or Stalled, only for that one.
                type: string
              strategy:
                description: How the members are replaced.
                properties:
                  blueGreen:
                    description: The options of `BlueGreen`.
                    properties:
                      approval:
                        description: 'The full set waits for `approve`. Default: false.'
                        type: boolean
                      keepPrevious:
                        description: How long the old set stays claimable in a side
                          pool. Without it, the old members go at the switch.
                        type: string
                    type: object
                  maxAge:
                    description: Idle members are renewed, with the lock open, in
                      the last quarter of this age.
                    type: string
                  maxSurge:
                    description: 'How many stale members may be set aside while their
                      replacements boot. A percentage rounds up. Default: 25%.'
                    x-kubernetes-int-or-string: true
                  maxUnavailable:
                    description: 'How far below `replicas` our deletions may take
                      the Ready members. A percentage rounds down. It and `maxSurge`
                      cannot both be 0. Default: 0.'
                    x-kubernetes-int-or-string: true
                  minReadySeconds:
                    description: 'How long a new sandbox must stay Ready before it
                      counts. Default: 0.'
                    x-kubernetes-int-or-string: true
                  onFailure:
                    description: '`Rollback` or `Halt`. A watched pool always halts.
                      Default: Rollback.'
                    type: string
                  progressDeadlineSeconds:
                    description: 'How long a rollout may go without progress before
                      it is Failed. Default: 600.'
                    x-kubernetes-int-or-string: true
                  type:
                    description: '`Rolling`, or `BlueGreen` to boot a full set beside
                      the pool and switch to it in one step. Default: Rolling.'
                    type: string
                type: object
              trackConfig:
                description: 'Restarts the pool when a key that its template reads
                  changes in a Secret, or in a ConfigMap that is not pinned. Default:
                  false.'
                type: boolean
              verify:
                description: Steps to run after the last member is replaced, before
                  the lock opens.
                items:
                  description: One step, with exactly one of `fields`, `exec`, `job`,
                    `prometheus` and `analysisTemplate`.
                  properties:
                    analysisTemplate:
                      description: An Argo Rollouts analysis that must succeed.
                      properties:
                        annotations:
                          additionalProperties:
                            type: string
                          description: Annotations for the AnalysisRun.
                          type: object
                        args:
                          additionalProperties:
                            type: string
                          description: Values for its arguments, by name.
                          type: object
                        labels:
                          additionalProperties:
                            type: string
                          description: Labels for the AnalysisRun, such as the one
                            that an Argo Rollouts with `--instance-id` looks for.
                          type: object
                        name:
                          description: The AnalysisTemplate, in the pool's namespace.
                          type: string
                      type: object
                    exec:
                      description: A command in the preflight sandbox that must exit
                        with 0.
                      properties:
                        command:
                          description: The program and its arguments. No shell is
                            added.
                          items:
                            type: string
                          type: array
                        container:
                          description: 'The container to run it in. Default: the first.'
                          type: string
                      type: object
                    fields:
                      description: Comparisons that must all hold.
                      items:
                        properties:
                          default:
                            description: The value of a missing field.
                            x-kubernetes-preserve-unknown-fields: true
                          object:
                            description: Another object to read, in place of `of`.
                            properties:
                              apiVersion:
                                description: Its API version.
                                type: string
                              kind:
                                description: Its kind.
                                enum:
                                - ConfigMap
                                - DaemonSet
                                - Deployment
                                - Job
                                - PersistentVolumeClaim
                                - Pod
                                - Service
                                - StatefulSet
                                type: string
                              name:
                                description: Its name.
                                type: string
                            type: object
                          of:
                            description: '`Sandbox` or `Pool`. Default: Sandbox.'
                            type: string
                          operator:
                            description: 'One of `==`, `!=`, `<`, `<=`, `>` and `>=`.
                              Default: ==.'
                            type: string
                          path:
                            description: A JSONPath. If it finds several values, each
                              must compare.
                            type: string
                          value:
                            description: The value to compare with.
                            x-kubernetes-preserve-unknown-fields: true
                          valueFrom:
                            description: A second path to compare with, in place of
                              `value`.
                            properties:
                              default:
                                description: As above.
                                x-kubernetes-preserve-unknown-fields: true
                              object:
                                description: As above.
                                properties:
                                  apiVersion:
                                    description: Its API version.
                                    type: string
                                  kind:
                                    description: Its kind.
                                    enum:
                                    - ConfigMap
                                    - DaemonSet
                                    - Deployment
                                    - Job
                                    - PersistentVolumeClaim
                                    - Pod
                                    - Service
                                    - StatefulSet
                                    type: string
                                  name:
                                    description: Its name.
                                    type: string
                                type: object
                              of:
                                description: As above.
                                type: string
                              path:
                                description: A JSONPath that finds one value.
                                type: string
                            type: object
                        type: object
                      type: array
                    job:
                      description: A Job in the pool's namespace that must complete.
                      properties:
                        once:
                          description: 'Once it has completed, it never runs again
                            for this pool. Default: false.'
                          type: boolean
                        spec:
                          description: A Job's spec.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                      type: object
                    name:
                      description: A name that no other step of the stage has.
                      type: string
                    prometheus:
                      description: A query that must meet a condition.
                      properties:
                        address:
                          description: The server's URL.
                          type: string
                        condition:
                          description: What every sample must meet.
                          type: string
                        count:
                          description: 'How many measurements in a row must meet it.
                            Default: 1.'
                          x-kubernetes-int-or-string: true
                        interval:
                          description: 'The time between measurements. Default: 10s.'
                          type: string
                        query:
                          description: PromQL that returns an instant vector or a
                            scalar.
                          type: string
                      type: object
                    timeout:
                      description: 'How long the step may take. Default: 10s for `fields`,
                        else the progress deadline.'
                      type: string
                  type: object
                type: array
              windows:
                description: A rollout starts only inside one of these.
                items:
                  properties:
                    days:
                      description: 'The days on which it opens, such as `Mon` or `monday`.
                        Default: every day.'
                      items:
                        type: string
                      type: array
                    from:
                      description: When it opens, such as `"22:00"`.
                      type: string
                    timeZone:
                      description: 'A zone such as `Europe/Berlin`. Default: UTC.'
                      type: string
                    to:
                      description: When it closes. An earlier time is on the next
                        day.
                      type: string
                  type: object
                type: array
            type: object
          status:
            default:
              observedGeneration: 0
            description: What the pool's PoolRollout says, as far as that is about
              this revision.
            properties:
              conditions:
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              message:
                description: Message says what is happening or, in agent-sandbox's
                  or the kubelet's words, what is wrong.
                type: string
              observedGeneration:
                format: int64
                type: integer
              phase:
                description: Phase is Steady, Waiting, Preflight, Canary, Rolling,
                  Verifying, Paused or Failed.
                type: string
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
