---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Delete=false,Prune=false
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
    - jsonPath: .status.health.status
      name: Health
      type: string
    - jsonPath: .status.locked
      name: Locked
      type: boolean
    - jsonPath: .status.servingRevision
      name: Serving
      type: string
    - jsonPath: .status.revision
      name: Revision
      priority: 1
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
                description: Approve names the one revision that may pass `after.approval`
                  or `blueGreen.approval`.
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
                description: Promote is a stored request from before `replaceNow`,
                  and means the same. It takes no new value.
                maxLength: 253
                type: string
              replaceNow:
                description: ReplaceNow is `promote --now`. It names the one revision
                  that waits for nothing, and deletes the old members at once.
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
                description: |-
                  SkipAfter is `promote`. It names the one revision or restart that skips `after`, windows, freezes and the canary.
                  The pool stays full.
                maxLength: 253
                type: string
              undo:
                description: Undo is set by the plugin's `undo`. The pool goes back
                  to a revision that it has passed, with no soak, approval or window.
                maxLength: 253
                type: string
            type: object
            x-kubernetes-validations:
            - message: 'promote takes no new value: write skipAfter for what the command
                promote does, or replaceNow for promote --now'
              rule: '!has(self.promote) || (has(oldSelf.promote) && self.promote ==
                oldSelf.promote)'
          status:
            default:
              observedGeneration: 0
            description: Status defaults to an unobserved one, which kstatus takes
              for in progress.
            properties:
              applying:
                description: Applying is true while the pool's template has yet to
                  become what it is due to be.
                type: boolean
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
              checks:
                description: Checks are the steps that the next revision has to pass.
                items:
                  description: Check is a step that is in force.
                  properties:
                    from:
                      description: From is required, entry, policy or defaults.
                      type: string
                    name:
                      type: string
                    stage:
                      description: Stage is the point of a rollout at which a step
                        runs.
                      type: string
                  required:
                  - from
                  - name
                  - stage
                  type: object
                type: array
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
              claims:
                description: Claims counts those that have a sandbox now.
                type: integer
              coldClaims:
                description: ColdClaims counts the claims that have a sandbox now,
                  and had to wait for its boot.
                type: integer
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
              deletionPolicy:
                description: DeletionPolicy is set while the pool is managed.
                type: string
              floor:
                description: Floor is the number of Ready members that no deletion
                  of ours goes below.
                type: integer
              health:
                description: Health says whether claims are served, in any phase.
                  It is the worst of the issues.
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
                        changes:
                          description: Changes names the ConfigMaps' keys and the
                            digests in which it differs from the last good revision.
                          type: string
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
                          description: Images lists those of its containers as the
                            team spells them, with a space between them.
                          type: string
                        name:
                          type: string
                        pins:
                          description: Pins say which ConfigMaps, Secrets and images
                            it boots from.
                          items:
                            description: Pin ties a name in the team's template to
                              what it stands for in one revision.
                            properties:
                              asFound:
                                description: AsFound is true where sandboxes that
                                  were built without the pin have the same, so it
                                  makes none of them stale.
                                type: boolean
                              keys:
                                description: Keys are those that the template reads.
                                  There are none where it reads all.
                                items:
                                  type: string
                                type: array
                              kind:
                                description: Kind is ConfigMap, Secret or Image.
                                type: string
                              name:
                                description: Name is as the team spells it.
                                type: string
                              note:
                                description: Note says why an image is not pinned,
                                  or has kept an earlier digest.
                                type: string
                              to:
                                description: To is the copy of a ConfigMap, the standby
                                  copy of a Secret, or the digest of an image.
                                type: string
                            required:
                            - kind
                            - name
                            type: object
                          type: array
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
                        unpinnedSum:
                          description: UnpinnedSum is that of a sandbox which was
                            built before an image was pinned as it was found.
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
              lastError:
                description: LastError is why the operator cannot read or write the
                  pool's objects, while it tries again.
                type: string
              lastGood:
                description: LastGood is the revision that the pool would go back
                  to.
                properties:
                  at:
                    format: date-time
                    type: string
                  revision:
                    description: Revision identifies a template's content.
                    properties:
                      changes:
                        description: Changes names the ConfigMaps' keys and the digests
                          in which it differs from the last good revision.
                        type: string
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
                        description: Images lists those of its containers as the team
                          spells them, with a space between them.
                        type: string
                      name:
                        type: string
                      pins:
                        description: Pins say which ConfigMaps, Secrets and images
                          it boots from.
                        items:
                          description: Pin ties a name in the team's template to what
                            it stands for in one revision.
                          properties:
                            asFound:
                              description: AsFound is true where sandboxes that were
                                built without the pin have the same, so it makes none
                                of them stale.
                              type: boolean
                            keys:
                              description: Keys are those that the template reads.
                                There are none where it reads all.
                              items:
                                type: string
                              type: array
                            kind:
                              description: Kind is ConfigMap, Secret or Image.
                              type: string
                            name:
                              description: Name is as the team spells it.
                              type: string
                            note:
                              description: Note says why an image is not pinned, or
                                has kept an earlier digest.
                              type: string
                            to:
                              description: To is the copy of a ConfigMap, the standby
                                copy of a Secret, or the digest of an image.
                              type: string
                          required:
                          - kind
                          - name
                          type: object
                        type: array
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
                      unpinnedSum:
                        description: UnpinnedSum is that of a sandbox which was built
                          before an image was pinned as it was found.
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
                description: Memory is where earlier releases kept part of a pool's
                  record. It is read once, at the upgrade, and never written.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              message:
                description: Message says what is happening or, in agent-sandbox's
                  or the kubelet's words, what is wrong.
                type: string
              observed:
                description: Observed identifies the inputs that this status answers.
                properties:
                  configMaps:
                    additionalProperties:
                      type: string
                    description: ConfigMaps has the resourceVersion of each that is
                      pinned, by its name. It is empty for one that does not exist.
                    type: object
                  entry:
                    description: Entry is the checksum of the pool's entry in the
                      settings, with its template.
                    type: string
                  policy:
                    description: Policy changes with the UID and generation of the
                      pool's PoolPolicy.
                    type: string
                  poolUID:
                    description: PoolUID is that of the SandboxWarmPool.
                    type: string
                  source:
                    description: Source identifies the content of a guarded pool's
                      source template.
                    type: string
                  template:
                    description: Template changes with the live template's UID, generation
                      and revision annotation.
                    type: string
                type: object
              observedGeneration:
                format: int64
                type: integer
              operatorNamespace:
                description: OperatorNamespace is where that operator runs.
                type: string
              outdatedClaims:
                description: OutdatedClaims counts the pool's claims whose sandbox
                  runs an older revision, or one that is unknown.
                type: integer
              pending:
                description: Pending is a revision that waits to become the target.
                properties:
                  changes:
                    description: Changes names the ConfigMaps' keys and the digests
                      in which it differs from the last good revision.
                    type: string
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
                  pins:
                    description: Pins say which ConfigMaps, Secrets and images it
                      would boot from.
                    items:
                      description: Pin ties a name in the team's template to what
                        it stands for in one revision.
                      properties:
                        asFound:
                          description: AsFound is true where sandboxes that were built
                            without the pin have the same, so it makes none of them
                            stale.
                          type: boolean
                        keys:
                          description: Keys are those that the template reads. There
                            are none where it reads all.
                          items:
                            type: string
                          type: array
                        kind:
                          description: Kind is ConfigMap, Secret or Image.
                          type: string
                        name:
                          description: Name is as the team spells it.
                          type: string
                        note:
                          description: Note says why an image is not pinned, or has
                            kept an earlier digest.
                          type: string
                        to:
                          description: To is the copy of a ConfigMap, the standby
                            copy of a Secret, or the digest of an image.
                          type: string
                      required:
                      - kind
                      - name
                      type: object
                    type: array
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
              preview:
                description: Preview holds blue-green's full set of the target, before
                  the switch.
                properties:
                  name:
                    description: Name is that of the SandboxWarmPool.
                    type: string
                  revision:
                    description: Revision is what a claim on it gets.
                    type: string
                required:
                - name
                - revision
                type: object
              previous:
                description: Previous holds the old set after the switch, for keepPrevious.
                properties:
                  name:
                    description: Name is that of the SandboxWarmPool.
                    type: string
                  revision:
                    description: Revision is what a claim on it gets.
                    type: string
                required:
                - name
                - revision
                type: object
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
              recentClaims:
                description: RecentClaims counts the last 20 claims on the live revision,
                  as far as they are of the last half hour.
                properties:
                  claims:
                    description: Claims counts them.
                    type: integer
                  failed:
                    description: Failed counts those whose sandbox restarted, exited
                      with an error or stopped being Ready.
                    type: integer
                required:
                - claims
                - failed
                type: object
              refusedClaims:
                description: RefusedClaims counts the claims on the pool that agent-sandbox
                  refuses.
                type: integer
              refusesClaims:
                description: RefusesClaims is a revision that is stopped, because
                  it would refuse claims like those that the pool is serving.
                properties:
                  id:
                    description: ID names the content, where two share a name.
                    type: string
                  revision:
                    type: string
                required:
                - id
                - revision
                type: object
              replicas:
                description: Replicas is the size that the pool asks for.
                type: integer
              requests:
                description: Requests says what has become of those in the spec.
                properties:
                  approved:
                    description: Approved is the ID of the content that `approve`
                      holds for.
                    type: string
                  spent:
                    description: Spent lists those whose revision has rolled out,
                      such as `skipAfter=ID`.
                    items:
                      type: string
                    type: array
                  undo:
                    description: Undo is the value of `undo`, until the settings have
                      moved on from it.
                    type: string
                  waitingRestart:
                    description: WaitingRestart names, for `skipAfter`, a restart
                      that waits for a window or the end of a freeze.
                    type: string
                type: object
              revision:
                description: Revision is the last one that the lock opened at.
                type: string
              rollout:
                description: Rollout is the one in flight, or Failed.
                properties:
                  failed:
                    description: Failed is true once it has failed or was aborted.
                    type: boolean
                  held:
                    description: Held is true while it needs a window to go on.
                    type: boolean
                  needsApproval:
                    description: NeedsApproval is true while a blue-green switch cannot
                      be made without `approve`.
                    type: boolean
                  notBooting:
                    description: NotBooting is LiveTemplate while a watched pool's
                      refills do not boot, and Rollback while the last good revision
                      does not.
                    type: string
                  progressAt:
                    description: ProgressAt is where its progress deadline counts
                      from. It is absent while that is stopped.
                    format: date-time
                    type: string
                  restart:
                    description: Restart is true for one that replaces the members
                      with the same revision.
                    type: boolean
                  startedAt:
                    format: date-time
                    type: string
                  startsAt:
                    description: StartsAt is when one that waits for a window or the
                      end of a freeze starts.
                    format: date-time
                    type: string
                  target:
                    description: Target is the revision that it brings.
                    properties:
                      changes:
                        description: Changes names the ConfigMaps' keys and the digests
                          in which it differs from the last good revision.
                        type: string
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
                        description: Images lists those of its containers as the team
                          spells them, with a space between them.
                        type: string
                      name:
                        type: string
                      pins:
                        description: Pins say which ConfigMaps, Secrets and images
                          it boots from.
                        items:
                          description: Pin ties a name in the team's template to what
                            it stands for in one revision.
                          properties:
                            asFound:
                              description: AsFound is true where sandboxes that were
                                built without the pin have the same, so it makes none
                                of them stale.
                              type: boolean
                            keys:
                              description: Keys are those that the template reads.
                                There are none where it reads all.
                              items:
                                type: string
                              type: array
                            kind:
                              description: Kind is ConfigMap, Secret or Image.
                              type: string
                            name:
                              description: Name is as the team spells it.
                              type: string
                            note:
                              description: Note says why an image is not pinned, or
                                has kept an earlier digest.
                              type: string
                            to:
                              description: To is the copy of a ConfigMap, the standby
                                copy of a Secret, or the digest of an image.
                              type: string
                          required:
                          - kind
                          - name
                          type: object
                        type: array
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
                      unpinnedSum:
                        description: UnpinnedSum is that of a sandbox which was built
                          before an image was pinned as it was found.
                        type: string
                    required:
                    - content
                    - digest
                    - fingerprint
                    - name
                    - template
                    type: object
                required:
                - startedAt
                - target
                type: object
              rollouts:
                description: Rollouts counts those that have begun.
                type: integer
              servingRevision:
                description: ServingRevision is the one that every claim gets now.
                  It is empty while the members are mixed or unknown.
                type: string
              setAsideReplicas:
                description: SetAsideReplicas counts the members that serve claims
                  without filling a slot.
                type: integer
              shard:
                description: Shard is that of the operator which wrote this status.
                  The default one has no name.
                type: string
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
              totals:
                additionalProperties:
                  type: integer
                description: Totals counts those that have ended, by outcome.
                type: object
              updatedReplicas:
                description: UpdatedReplicas counts the members built from the target.
                type: integer
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
