---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.17.3
  labels:
    module: sandbox-rollout
  name: poolrollouts.sandbox.deckhouse.io
spec:
  group: sandbox.deckhouse.io
  names:
    kind: PoolRollout
    listKind: PoolRolloutList
    plural: poolrollouts
    singular: poolrollout
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.locked
      name: Locked
      type: boolean
    - jsonPath: .status.revision
      name: Revision
      type: string
    - jsonPath: .status.targetRevision
      name: Target
      type: string
    - jsonPath: .status.replicas
      name: Replicas
      type: integer
    - jsonPath: .status.updatedReplicas
      name: Updated
      type: integer
    - jsonPath: .status.staleReplicas
      name: Stale
      type: integer
    - jsonPath: .status.readyReplicas
      name: Ready
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: PoolRollout reports on the SandboxWarmPool of the same name,
          and takes requests to steer its rollout.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: PoolRolloutSpec holds only what a person asks for.
            properties:
              abort:
                description: Abort fails the rollout in flight. Each new value, such
                  as the time, asks once.
                maxLength: 253
                type: string
              allowRefusedClaims:
                description: AllowRefusedClaims names the one revision that may go
                  live although it would refuse claims like those that the pool is
                  serving.
                maxLength: 253
                type: string
              approve:
                description: Approve names the one revision that may pass `after.approval`.
                maxLength: 253
                type: string
              pause:
                description: Pause stops template changes, replacements, new steps
                  and the deadline. The lock still closes.
                type: boolean
              pauseReason:
                description: PauseReason tells others why the pool is paused.
                maxLength: 253
                type: string
              pauseUntil:
                description: PauseUntil is when the pause ends by itself.
                format: date-time
                type: string
              promote:
                description: Promote names the one revision that skips `after`, windows,
                  freezes and the canary, and deletes the old members at once.
                maxLength: 253
                type: string
              requestedBy:
                description: RequestedBy is the user who made the request in `requestedFor`.
                  An admission policy refuses any name but the user's own.
                maxLength: 1024
                type: string
              requestedFor:
                description: RequestedFor is that request, such as `approve=rev-2`.
                  Any other request is recorded as made by an unknown user.
                maxLength: 300
                type: string
              restart:
                description: Restart replaces every member with the lock open, after
                  the pool's preflight and steps. Each new value asks once.
                maxLength: 253
                type: string
              retry:
                description: Retry starts a failed rollout again. Each new value asks
                  once.
                maxLength: 253
                type: string
              skipAfter:
                description: SkipAfter names the one revision that skips `after`,
                  windows, freezes and the canary, and keeps the floor.
                maxLength: 253
                type: string
              undo:
                description: Undo is set by the plugin's `undo`. If the pool has passed
                  that revision before, it skips soak and approval.
                maxLength: 253
                type: string
            type: object
          status:
            default:
              observedGeneration: 0
            description: Status defaults to an unobserved one, which kstatus takes
              for in progress.
            properties:
              blockClaimsUntil:
                description: BlockClaimsUntil shuts the claim gate. It is renewed
                  while needed, so the gate opens by itself without us.
                format: date-time
                type: string
              canary:
                description: Canary is there from the first stage of a canary until
                  the rollout has succeeded or is replaced.
                properties:
                  canary:
                    description: Canary is the arm of the new revision.
                    properties:
                      claims:
                        description: Claims counts them.
                        type: integer
                      failed:
                        description: Failed counts those whose sandbox restarted,
                          exited with an error or stopped being Ready.
                        type: integer
                    required:
                    - claims
                    - failed
                    type: object
                  dueAt:
                    description: DueAt is when the stage's duration is over.
                    format: date-time
                    type: string
                  members:
                    description: Members counts the canary members that wait for a
                      claim. The status's other counts leave them out.
                    type: integer
                  stable:
                    description: Stable is the arm of the live template.
                    properties:
                      claims:
                        description: Claims counts them.
                        type: integer
                      failed:
                        description: Failed counts those whose sandbox restarted,
                          exited with an error or stopped being Ready.
                        type: integer
                    required:
                    - claims
                    - failed
                    type: object
                  stage:
                    description: Stage counts from 1.
                    type: integer
                  stages:
                    description: Stages is how many there are.
                    type: integer
                  weight:
                    description: Weight is the stage's share of the warm claims, in
                      percent.
                    type: integer
                required:
                - canary
                - members
                - stable
                - stage
                - stages
                - weight
                type: object
              claimed:
                description: Claimed says more about those.
                properties:
                  alertAt:
                    description: AlertAt is when the first of them has been outdated
                      for `claimed.alertAfter`.
                    format: date-time
                    type: string
                  message:
                    description: Message says why one of them is skipped, or why a
                      claim cannot be labelled.
                    type: string
                  notUpdated:
                    description: NotUpdated counts the suspended ones that `claimed.updateSuspended`
                      has to skip.
                    type: integer
                  unknown:
                    description: Unknown counts those that match no revision which
                      the pool remembers.
                    type: integer
                type: object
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
              deleteAt:
                description: DeleteAt is when the pool will be deleted, unless its
                  entry returns to the settings.
                format: date-time
                type: string
              floor:
                description: Floor is the number of Ready members that no deletion
                  of ours goes below.
                type: integer
              health:
                description: Health is the worst of a pool's issues.
                properties:
                  issues:
                    items:
                      type: string
                    type: array
                  status:
                    description: HealthStatus is ordered Healthy < Progressing < Unknown
                      < Unhealthy.
                    type: string
                type: object
              history:
                description: History holds the last ten rollouts, newest first.
                items:
                  description: Outcome is a rollout that has ended.
                  properties:
                    approvedBy:
                      description: ApprovedBy is the user who approved it, or `unknown`.
                        It is empty where nobody did.
                      type: string
                    finishedAt:
                      format: date-time
                      type: string
                    message:
                      type: string
                    number:
                      description: Number counts the pool's rollouts from 1. The revision
                        that a running pool was found on has 0.
                      type: integer
                    outcome:
                      description: Outcome is Succeeded, Failed, Aborted, Superseded
                        or Recreated.
                      type: string
                    promotedBy:
                      description: PromotedBy is the user who promoted it, or `unknown`.
                      type: string
                    restart:
                      description: Restart is true for one that replaced the members
                        with the same revision.
                      type: boolean
                    revision:
                      description: Revision identifies a template's content.
                      properties:
                        content:
                          description: Content is the ID of the ControllerRevision
                            that holds it.
                          type: string
                        digest:
                          description: Digest covers the whole template, its policies
                            and its name included.
                          type: string
                        fingerprint:
                          description: Fingerprint covers what a member is built from.
                            Members of another fingerprint are stale.
                          type: string
                        images:
                          description: Images lists those of its containers, with
                            a space between them.
                          type: string
                        name:
                          type: string
                        source:
                          description: Source identifies the template in the settings,
                            before a pool's overrides.
                          type: string
                        sum:
                          description: Sum covers the Pod spec and the volumes, by
                            which a claimed sandbox is recognised.
                          type: string
                        template:
                          description: Template is the name of the SandboxTemplate.
                          type: string
                      required:
                      - content
                      - digest
                      - fingerprint
                      - name
                      - template
                      type: object
                    startedAt:
                      format: date-time
                      type: string
                    undoneBy:
                      description: UndoneBy is the user whose `undo` went back to
                        it, or `unknown`.
                      type: string
                  required:
                  - finishedAt
                  - number
                  - outcome
                  - revision
                  - startedAt
                  type: object
                type: array
              locked:
                description: Locked mirrors the lock.
                type: boolean
              members:
                description: Members counts the members by what they were built from.
                items:
                  description: MemberKind counts members that were built alike.
                  properties:
                    count:
                      type: integer
                    fingerprint:
                      type: string
                    kind:
                      description: Kind joins agent-sandbox's hashes and the name
                        servers that it injected.
                      type: string
                    ready:
                      type: integer
                    revision:
                      type: string
                    stale:
                      type: boolean
                  required:
                  - count
                  - fingerprint
                  - kind
                  - ready
                  - revision
                  type: object
                type: array
              memory:
                description: Memory is what the kubectl plugin and the operator tell
                  each other. It is not an interface for other programs.
                properties:
                  applied:
                    description: Applied is what we last wrote to the template. Edits
                      by hand are undone to it.
                    properties:
                      content:
                        description: Content is the ID of the ControllerRevision that
                          holds it.
                        type: string
                      digest:
                        description: Digest covers the whole template, its policies
                          and its name included.
                        type: string
                      fingerprint:
                        description: Fingerprint covers what a member is built from.
                          Members of another fingerprint are stale.
                        type: string
                      images:
                        description: Images lists those of its containers, with a
                          space between them.
                        type: string
                      name:
                        type: string
                      source:
                        description: Source identifies the template in the settings,
                          before a pool's overrides.
                        type: string
                      sum:
                        description: Sum covers the Pod spec and the volumes, by which
                          a claimed sandbox is recognised.
                        type: string
                      template:
                        description: Template is the name of the SandboxTemplate.
                        type: string
                    required:
                    - content
                    - digest
                    - fingerprint
                    - name
                    - template
                    type: object
                  awaits:
                    description: Awaits is what the template is about to become.
                    properties:
                      content:
                        description: Content is the ID of the ControllerRevision that
                          holds it.
                        type: string
                      digest:
                        description: Digest covers the whole template, its policies
                          and its name included.
                        type: string
                      fingerprint:
                        description: Fingerprint covers what a member is built from.
                          Members of another fingerprint are stale.
                        type: string
                      images:
                        description: Images lists those of its containers, with a
                          space between them.
                        type: string
                      name:
                        type: string
                      source:
                        description: Source identifies the template in the settings,
                          before a pool's overrides.
                        type: string
                      sum:
                        description: Sum covers the Pod spec and the volumes, by which
                          a claimed sandbox is recognised.
                        type: string
                      template:
                        description: Template is the name of the SandboxTemplate.
                        type: string
                    required:
                    - content
                    - digest
                    - fingerprint
                    - name
                    - template
                    type: object
                  checked:
                    description: Checked is the API server's verdict on a managed
                      entry.
                    properties:
                      checksum:
                        description: Checksum covers the entry and the granted template.
                        type: string
                      refusal:
                        type: string
                      refusesClaims:
                        description: RefusesClaims says which of the pool's claims
                          the target would refuse.
                        type: string
                      target:
                        description: Revision identifies a template's content.
                        properties:
                          content:
                            description: Content is the ID of the ControllerRevision
                              that holds it.
                            type: string
                          digest:
                            description: Digest covers the whole template, its policies
                              and its name included.
                            type: string
                          fingerprint:
                            description: Fingerprint covers what a member is built
                              from. Members of another fingerprint are stale.
                            type: string
                          images:
                            description: Images lists those of its containers, with
                              a space between them.
                            type: string
                          name:
                            type: string
                          source:
                            description: Source identifies the template in the settings,
                              before a pool's overrides.
                            type: string
                          sum:
                            description: Sum covers the Pod spec and the volumes,
                              by which a claimed sandbox is recognised.
                            type: string
                          template:
                            description: Template is the name of the SandboxTemplate.
                            type: string
                        required:
                        - content
                        - digest
                        - fingerprint
                        - name
                        - template
                        type: object
                    required:
                    - checksum
                    type: object
                  deletionPolicy:
                    description: DeletionPolicy is set while the pool is managed,
                      for the day that its entry is gone.
                    type: string
                  doneOnce:
                    description: DoneOnce lists the `once` Jobs that have completed.
                    items:
                      type: string
                    type: array
                  granted:
                    description: Granted is the template of the settings that a managed
                      pool is due to be on.
                    properties:
                      content:
                        description: Content is a ControllerRevision that holds the
                          source, should the settings have moved on.
                        type: string
                      name:
                        type: string
                      since:
                        description: Since is when the first pool was given this template.
                          A pool never follows the previous stage to an older one.
                        format: date-time
                        type: string
                      source:
                        type: string
                    required:
                    - content
                    - name
                    - since
                    - source
                    type: object
                  judgedAgainst:
                    description: JudgedAgainst is no longer written.
                    type: string
                  live:
                    description: Live is the template that the pool points at, as
                      last read.
                    properties:
                      revision:
                        description: Revision identifies a template's content.
                        properties:
                          content:
                            description: Content is the ID of the ControllerRevision
                              that holds it.
                            type: string
                          digest:
                            description: Digest covers the whole template, its policies
                              and its name included.
                            type: string
                          fingerprint:
                            description: Fingerprint covers what a member is built
                              from. Members of another fingerprint are stale.
                            type: string
                          images:
                            description: Images lists those of its containers, with
                              a space between them.
                            type: string
                          name:
                            type: string
                          source:
                            description: Source identifies the template in the settings,
                              before a pool's overrides.
                            type: string
                          sum:
                            description: Sum covers the Pod spec and the volumes,
                              by which a claimed sandbox is recognised.
                            type: string
                          template:
                            description: Template is the name of the SandboxTemplate.
                            type: string
                        required:
                        - content
                        - digest
                        - fingerprint
                        - name
                        - template
                        type: object
                      version:
                        description: Version changes with the template's UID, generation
                          and revision annotation.
                        type: string
                    required:
                    - revision
                    - version
                    type: object
                  liveSince:
                    description: LiveSince is when the template last changed what
                      it builds.
                    format: date-time
                    type: string
                  lockRefusal:
                    description: LockRefusal says why the Secret that should be the
                      lock cannot be.
                    type: string
                  passed:
                    description: Passed is the last good revision.
                    properties:
                      at:
                        format: date-time
                        type: string
                      grant:
                        description: Grant is a template of the settings on its way
                          through a chain of pools.
                        properties:
                          content:
                            description: Content is a ControllerRevision that holds
                              the source, should the settings have moved on.
                            type: string
                          name:
                            type: string
                          since:
                            description: Since is when the first pool was given this
                              template. A pool never follows the previous stage to
                              an older one.
                            format: date-time
                            type: string
                          source:
                            type: string
                        required:
                        - content
                        - name
                        - since
                        - source
                        type: object
                      revision:
                        description: Revision identifies a template's content.
                        properties:
                          content:
                            description: Content is the ID of the ControllerRevision
                              that holds it.
                            type: string
                          digest:
                            description: Digest covers the whole template, its policies
                              and its name included.
                            type: string
                          fingerprint:
                            description: Fingerprint covers what a member is built
                              from. Members of another fingerprint are stale.
                            type: string
                          images:
                            description: Images lists those of its containers, with
                              a space between them.
                            type: string
                          name:
                            type: string
                          source:
                            description: Source identifies the template in the settings,
                              before a pool's overrides.
                            type: string
                          sum:
                            description: Sum covers the Pod spec and the volumes,
                              by which a claimed sandbox is recognised.
                            type: string
                          template:
                            description: Template is the name of the SandboxTemplate.
                            type: string
                        required:
                        - content
                        - digest
                        - fingerprint
                        - name
                        - template
                        type: object
                    required:
                    - at
                    - revision
                    type: object
                  poolUID:
                    type: string
                  progress:
                    description: Progress is the clock of a rollout or a renewal.
                    properties:
                      at:
                        format: date-time
                        type: string
                      cause:
                        description: Cause is why a sandbox is not Ready.
                        properties:
                          message:
                            type: string
                          pod:
                            description: Pod is the one that it is about, if there
                              is one.
                            properties:
                              createdAt:
                                format: date-time
                                type: string
                              uid:
                                type: string
                            required:
                            - createdAt
                            - uid
                            type: object
                          reason:
                            type: string
                        required:
                        - message
                        - reason
                        type: object
                      failedPods:
                        description: FailedPods is set once a new sandbox has lost
                          its Pod, until the next progress.
                        properties:
                          count:
                            type: integer
                          exited:
                            description: Exited leaves out those that the cluster
                              took away.
                            type: integer
                          firstAt:
                            description: FirstAt and LastAt are when the first and
                              the last were seen to have failed.
                            format: date-time
                            type: string
                          last:
                            description: Last is what became of the last one.
                            properties:
                              message:
                                type: string
                              pod:
                                description: Pod is the one that it is about, if there
                                  is one.
                                properties:
                                  createdAt:
                                    format: date-time
                                    type: string
                                  uid:
                                    type: string
                                required:
                                - createdAt
                                - uid
                                type: object
                              reason:
                                type: string
                            required:
                            - message
                            - reason
                            type: object
                          lastAt:
                            format: date-time
                            type: string
                        required:
                        - count
                        - firstAt
                        - last
                        - lastAt
                        type: object
                      fewestOld:
                        description: FewestOld and MostNew are the best counts so
                          far. Beating one is progress.
                        type: integer
                      lastCause:
                        description: LastCause is the last one since At that was more
                          than a slow start.
                        properties:
                          message:
                            type: string
                          pod:
                            description: Pod is the one that it is about, if there
                              is one.
                            properties:
                              createdAt:
                                format: date-time
                                type: string
                              uid:
                                type: string
                            required:
                            - createdAt
                            - uid
                            type: object
                          reason:
                            type: string
                        required:
                        - message
                        - reason
                        type: object
                      mostNew:
                        type: integer
                      stopped:
                        description: Stopped is true while the pool waits for something
                          other than its own sandboxes.
                        type: boolean
                      stuck:
                        description: Stuck pools give way to others under maxConcurrentReplacements.
                        type: boolean
                    required:
                    - at
                    type: object
                  requests:
                    description: Requests records what became of the spec's values.
                    properties:
                      abort:
                        type: string
                      allowRefusedClaims:
                        description: Named ties a revision's name to the content that
                          bore it when it was asked for.
                        properties:
                          by:
                            description: By is the user who asked, if that is known.
                            type: string
                          id:
                            type: string
                          spent:
                            description: Spent is true once that content has rolled
                              out.
                            type: boolean
                          value:
                            type: string
                        type: object
                      approve:
                        description: Named ties a revision's name to the content that
                          bore it when it was asked for.
                        properties:
                          by:
                            description: By is the user who asked, if that is known.
                            type: string
                          id:
                            type: string
                          spent:
                            description: Spent is true once that content has rolled
                              out.
                            type: boolean
                          value:
                            type: string
                        type: object
                      promote:
                        description: Named ties a revision's name to the content that
                          bore it when it was asked for.
                        properties:
                          by:
                            description: By is the user who asked, if that is known.
                            type: string
                          id:
                            type: string
                          spent:
                            description: Spent is true once that content has rolled
                              out.
                            type: boolean
                          value:
                            type: string
                        type: object
                      restart:
                        type: string
                      restartedAt:
                        description: RestartedAt is when the last restart was asked
                          for.
                        format: date-time
                        type: string
                      retry:
                        type: string
                      skipAfter:
                        description: Named ties a revision's name to the content that
                          bore it when it was asked for.
                        properties:
                          by:
                            description: By is the user who asked, if that is known.
                            type: string
                          id:
                            type: string
                          spent:
                            description: Spent is true once that content has rolled
                              out.
                            type: boolean
                          value:
                            type: string
                        type: object
                      undo:
                        description: Named ties a revision's name to the content that
                          bore it when it was asked for.
                        properties:
                          by:
                            description: By is the user who asked, if that is known.
                            type: string
                          id:
                            type: string
                          spent:
                            description: Spent is true once that content has rolled
                              out.
                            type: boolean
                          value:
                            type: string
                        type: object
                    type: object
                  rollout:
                    description: Rollout is the one in flight, or Failed.
                    properties:
                      booted:
                        description: Booted is true once a sandbox of the target has
                          been seen to work.
                        type: boolean
                      checkingRollback:
                        description: CheckingRollback is true while a sandbox of the
                          last good revision has yet to boot.
                        type: boolean
                      cleared:
                        description: Cleared is true once the preflight and beforeRoll
                          have passed.
                        type: boolean
                      failure:
                        description: Failure is why a rollout stopped.
                        properties:
                          keptUntil:
                            description: KeptUntil is how long the preflight's Pod
                              stays, so that its log can be read.
                            format: date-time
                            type: string
                          log:
                            description: Log is no longer written, and is erased where
                              it is found.
                            type: string
                          message:
                            type: string
                          reason:
                            type: string
                          rollbackTo:
                            description: Revision identifies a template's content.
                            properties:
                              content:
                                description: Content is the ID of the ControllerRevision
                                  that holds it.
                                type: string
                              digest:
                                description: Digest covers the whole template, its
                                  policies and its name included.
                                type: string
                              fingerprint:
                                description: Fingerprint covers what a member is built
                                  from. Members of another fingerprint are stale.
                                type: string
                              images:
                                description: Images lists those of its containers,
                                  with a space between them.
                                type: string
                              name:
                                type: string
                              source:
                                description: Source identifies the template in the
                                  settings, before a pool's overrides.
                                type: string
                              sum:
                                description: Sum covers the Pod spec and the volumes,
                                  by which a claimed sandbox is recognised.
                                type: string
                              template:
                                description: Template is the name of the SandboxTemplate.
                                type: string
                            required:
                            - content
                            - digest
                            - fingerprint
                            - name
                            - template
                            type: object
                        required:
                        - message
                        - reason
                        type: object
                      held:
                        description: Held is true while it waits for a window, or
                          for a freeze to end.
                        type: boolean
                      liveAt:
                        description: LiveAt is when the rollout began to replace members.
                        format: date-time
                        type: string
                      needsPreflight:
                        description: NeedsPreflight is true until the preflight has
                          passed.
                        type: boolean
                      number:
                        type: integer
                      probes:
                        description: Probes counts the new members that looked stale
                          and were replaced to make sure.
                        type: integer
                      proven:
                        description: Proven is true once every member is replaced
                          and the revision works.
                        type: boolean
                      repair:
                        description: Repair is a return to the last good revision,
                          which needs no checks.
                        type: boolean
                      restart:
                        description: Restart is one that replaces the members with
                          the same revision, while the lock is open.
                        type: boolean
                      rules:
                        description: Rules covers the strategy and the steps. Editing
                          them retries a failure.
                        type: string
                      startedAt:
                        format: date-time
                        type: string
                      target:
                        description: Revision identifies a template's content.
                        properties:
                          content:
                            description: Content is the ID of the ControllerRevision
                              that holds it.
                            type: string
                          digest:
                            description: Digest covers the whole template, its policies
                              and its name included.
                            type: string
                          fingerprint:
                            description: Fingerprint covers what a member is built
                              from. Members of another fingerprint are stale.
                            type: string
                          images:
                            description: Images lists those of its containers, with
                              a space between them.
                            type: string
                          name:
                            type: string
                          source:
                            description: Source identifies the template in the settings,
                              before a pool's overrides.
                            type: string
                          sum:
                            description: Sum covers the Pod spec and the volumes,
                              by which a claimed sandbox is recognised.
                            type: string
                          template:
                            description: Template is the name of the SandboxTemplate.
                            type: string
                        required:
                        - content
                        - digest
                        - fingerprint
                        - name
                        - template
                        type: object
                    required:
                    - number
                    - rules
                    - startedAt
                    - target
                    type: object
                  rollouts:
                    description: Rollouts counts those begun, and Totals those ended,
                      by outcome.
                    type: integer
                  setback:
                    description: Setback is the last request that failed, while it
                      is being retried.
                    properties:
                      message:
                        type: string
                      retryAt:
                        format: date-time
                        type: string
                    required:
                    - message
                    - retryAt
                    type: object
                  settings:
                    description: Settings is the checksum of the entry, with its template,
                      that this status answers.
                    type: string
                  shard:
                    description: Shard is that of the operator which wrote this status.
                      The default one has no name.
                    type: string
                  source:
                    description: Source identifies the content of a guarded pool's
                      source template that this status answers.
                    type: string
                  step:
                    description: ActiveStep is the step that is running.
                    properties:
                      definition:
                        description: 'Definition is empty, and is never read: a step''s
                          definition comes from the settings.'
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      id:
                        description: ID is new for each attempt, and names the step's
                          Job or AnalysisRun.
                        type: string
                      preflight:
                        description: Preflight names the throwaway template, in that
                          stage.
                        type: string
                      revision:
                        type: string
                      sandbox:
                        description: Sandbox is the preflight sandbox or, in verify,
                          one of the target.
                        type: string
                      startedAt:
                        format: date-time
                        type: string
                    required:
                    - definition
                    - id
                    - revision
                    - startedAt
                    type: object
                  totals:
                    additionalProperties:
                      type: integer
                    type: object
                  writtenAt:
                    description: WrittenAt is no longer written.
                    format: date-time
                    type: string
                type: object
              message:
                description: Message says what is happening or, in agent-sandbox's
                  or the kubelet's words, what is wrong.
                type: string
              observedGeneration:
                format: int64
                type: integer
              outdatedClaims:
                description: OutdatedClaims counts the pool's claims whose sandbox
                  runs an older revision, or one that is unknown.
                type: integer
              pending:
                description: Pending is a revision that waits for its turn.
                properties:
                  content:
                    description: Content is the ID of the ControllerRevision that
                      holds its template.
                    type: string
                  id:
                    description: ID names the content, for `approve` and `promote`
                      where two share a name.
                    type: string
                  needsApproval:
                    description: NeedsApproval is true while only `approve` or the
                      soak holds it back.
                    type: boolean
                  revision:
                    type: string
                  until:
                    description: Until is when the soak or the freeze ends, or the
                      window opens.
                    format: date-time
                    type: string
                required:
                - id
                - revision
                type: object
              phase:
                description: Phase is Steady, Waiting, Preflight, Canary, Rolling,
                  Verifying, Paused or Failed.
                type: string
              preflightPod:
                description: PreflightPod names the Pod of a failed preflight, for
                  as long as that is kept for its log.
                type: string
              promotion:
                description: Promotion is the last image of the previous stage that
                  was written to Git or Argo CD.
                properties:
                  arrived:
                    description: Arrived is true once the pool's template has had
                      the image.
                    type: boolean
                  commit:
                    description: Commit is that of the branch which has the image.
                    type: string
                  image:
                    description: Image is the one that the previous stage has passed.
                    type: string
                  pullRequest:
                    description: PullRequest is the URL of the pull request.
                    type: string
                required:
                - image
                type: object
              readyReplicas:
                description: ReadyReplicas counts the Ready members, those set aside
                  included.
                type: integer
              reason:
                description: Reason says in one word why the phase is Failed or, where
                  a person should know, Waiting.
                type: string
              refusedClaims:
                description: RefusedClaims counts the claims on the pool that agent-sandbox
                  refuses.
                type: integer
              replicas:
                description: Replicas is the size that the pool asks for.
                type: integer
              revision:
                description: Revision is the last one that the lock opened at.
                type: string
              setAsideReplicas:
                description: SetAsideReplicas counts the members that serve claims
                  without filling a slot.
                type: integer
              staleReplicas:
                description: StaleReplicas counts the other members.
                type: integer
              steps:
                description: Steps are those of the latest rollout, in order.
                items:
                  description: StepStatus is one step of a rollout.
                  properties:
                    checksum:
                      description: 'Checksum covers the step''s definition: a step
                        that is edited runs again.'
                      type: string
                    finishedAt:
                      format: date-time
                      type: string
                    message:
                      type: string
                    name:
                      type: string
                    result:
                      description: Result is Pending, Running, Successful, Failed,
                        Error, Aborted or Inconclusive.
                      type: string
                    stage:
                      description: Stage is the point of a rollout at which a step
                        runs.
                      type: string
                    startedAt:
                      format: date-time
                      type: string
                  required:
                  - checksum
                  - name
                  - result
                  - stage
                  type: object
                type: array
              targetRevision:
                description: TargetRevision is the one that the pool is due to be
                  on.
                type: string
              updatedReplicas:
                description: UpdatedReplicas counts the members built from the target.
                type: integer
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
