# Deckhouse refuses settings that fail this schema whole, so it holds only shapes.
# Defaults and rules are in internal/model/settings, where a fault stops one entry.
# Deckhouse exits at start-up on a `type` that is a list: write `anyOf`.
x-config-version: 1
type: object
properties:
  templates:
    type: object
    nullable: true
    description: What managed pools are built from, by name.
    x-examples:
      - agent: {revision: rev-1, spec: {podTemplate: {spec: {containers: [{name: agent, image: "busybox:1.36"}]}}}}
    additionalProperties:
      type: object
      additionalProperties: false
      properties:
        revision:
          anyOf: [{type: string}, {type: number}]
          description: The revision's name. It is set as `TEMPLATE_REVISION` in the first container, and in any that declares it. Any other change of content is a new revision too.
          x-examples: [rev-2]
        image:
          type: object
          nullable: true
          additionalProperties: false
          description: Changes the image of the first container, and of every other that runs the same repository.
          properties:
            container:
              type: string
              description: The container to change, in place of the first.
            repository:
              type: string
              description: The image's name, without a tag or digest.
              x-examples: ["example.com:5000/team/agent"]
            tag:
              anyOf: [{type: string}, {type: number}]
              description: The tag, in quotes. It drops a digest that the spec has.
              x-examples: ["1.37"]
            digest:
              type: string
              description: The digest, as `sha256:…`.
            pullPolicy:
              type: string
              description: "`Always`, `IfNotPresent` or `Never`."
            follow:
              type: object
              nullable: true
              additionalProperties: false
              description: Takes the tag and the digest from the registry. Each new image is a revision, named after its tag. Setting `digest` suspends this.
              properties:
                semver:
                  anyOf: [{type: string}, {type: number}]
                  description: Follows the highest tag in this range.
                  x-examples: [">=1.4 <2"]
                tag:
                  anyOf: [{type: string}, {type: number}]
                  description: Follows the digest of this one tag, in place of `semver`.
                interval:
                  anyOf: [{type: string}, {type: number}]
                  description: How often the registry is asked.
                  x-doc-default: 5m
                secretName:
                  type: string
                  description: A pull secret in the module's namespace.
        spec:
          type: object
          additionalProperties: true
          description: A SandboxTemplate's spec as it is. A whole SandboxTemplate is taken too.
  pools:
    type: array
    nullable: true
    maxItems: 5000
    description: The pools to look after. An entry that names a pool wins over a selector, and an earlier selector over a later one.
    x-examples:
      - [{namespace: agents, name: agent-pool, template: agent, replicas: 2}]
    items:
      type: object
      additionalProperties: false
      properties:
        namespace:
          anyOf: [{type: string}, {type: integer}]
          description: The pool's namespace, which must exist. Beside `selector`, it narrows the search.
        name:
          anyOf: [{type: string}, {type: integer}]
          description: The SandboxWarmPool's name.
        selector:
          description: Watches every pool with these labels, in place of `name`.
          allOf: [{$ref: "#/definitions/selector"}]
          additionalProperties: true
        namespaceSelector:
          description: Narrows `selector` to the namespaces with these labels.
          allOf: [{$ref: "#/definitions/selector"}]
          additionalProperties: true
        template:
          anyOf: [{type: string}, {type: integer}]
          description: A key of `templates`. With it the pool is managed. Without it the pool is watched, or guarded if it has the annotation `sandbox.deckhouse.io/source-template`.
        templateName:
          anyOf: [{type: string}, {type: integer}]
          description: Managed. The SandboxTemplate's name. Pools of one namespace that differ in `overrides` or `after` need one each.
          x-doc-default: the value of `template`
        replicas:
          anyOf: [{type: integer}, {type: string}]
          pattern: '^\s*[0-9]+\s*$'
          description: Managed. Leave it out where an HPA or KEDA scales the pool, and the live value stays.
        readinessGracePeriodSeconds:
          anyOf: [{type: integer}, {type: string}]
          pattern: '^\s*[0-9]+\s*$'
          description: Managed. The pool's own field, at least 30. agent-sandbox replaces a member that is unready for longer.
        adopt:
          anyOf: [{type: boolean}, {type: string}]
          description: Managed. Takes over an existing pool and template, unless Argo CD or Flux tracks them.
          x-doc-default: false
        deletionPolicy:
          type: string
          description: Managed. `Delete` or `Keep`. What becomes of the pool and its template when the entry leaves, or the module is disabled.
          x-doc-default: "`Delete`, or `Keep` once adopted"
        deletionDelay:
          anyOf: [{type: string}, {type: number}]
          description: "How long the pool's lock and record outlive its entry. A managed pool is deleted then too. Disabling the module with `enabled: false` does not wait."
          x-doc-default: 5m
        overrides:
          type: object
          nullable: true
          additionalProperties: true
          description: "Managed. A strategic merge patch over the template's spec, for this pool. `null` or `{$patch: delete}` removes a key."
        after:
          type: object
          nullable: true
          additionalProperties: false
          description: Managed, guarded, or with `git` or `argoCD`. Makes the pool take a revision only after others have passed it.
          properties:
            pools:
              type: array
              nullable: true
              items: {type: string}
              description: Those pools, as `namespace/name`, or `name` in this namespace. For a managed pool they must have the same `template`.
            require:
              type: string
              description: "`All` or `Any` of them."
              x-doc-default: All
            soak:
              anyOf: [{type: string}, {type: number}]
              description: How long to wait once they have passed it.
              x-examples: [10m, 1h30m, 7d]
            approval:
              anyOf: [{type: boolean}, {type: string}]
              description: Also waits for `kubectl sandbox-rollout approve`.
              x-doc-default: false
        git:
          type: object
          nullable: true
          additionalProperties: false
          description: Watched or guarded, with `after`. Writes the image that the previous stage has passed to a repository.
          properties:
            repo:
              type: string
              description: Its address, over HTTPS, HTTP, SSH or the Git protocol.
              x-examples: ["https://example.com/org/deploy.git"]
            branch:
              anyOf: [{type: string}, {type: integer}]
              description: The branch that is applied to the cluster.
              x-doc-default: main
            secretName:
              type: string
              description: A Secret in the module's namespace, with `username` and `password`, or `identity` and `known_hosts`.
            author:
              type: object
              nullable: true
              additionalProperties: false
              description: The author of our commits, for a host that wants one it knows.
              properties:
                name: {type: string, description: The author's name., x-doc-default: sandbox-rollout}
                email: {type: string, description: The author's address., x-doc-default: sandbox-rollout@noreply.invalid}
            pullRequest:
              type: object
              nullable: true
              additionalProperties: false
              description: Opens a pull request, in place of pushing to the branch.
              properties:
                provider: {type: string, description: "`GitHub`, `GitLab` or `Gitea`."}
                url: {type: string, description: The address of its API., x-doc-default: on the repository's host}
            updates:
              type: array
              nullable: true
              description: The values to change.
              items:
                type: object
                additionalProperties: false
                properties:
                  file: {type: string, description: A YAML file's path from the repository's root.}
                  key: {type: string, description: "A key that the file has, such as `agent.image.tag` or `containers[0].image`."}
                  value: {type: string, description: "What to set it to: `Tag`, `ImageAndTag`, `Digest` or `ImageAndDigest`."}
                  kustomizeImage: {type: string, description: "The `name` of an item of a kustomization's `images`, in place of `key`."}
        argoCD:
          type: object
          nullable: true
          additionalProperties: false
          description: Watched or guarded, with `after`. The Argo CD Application to sync after a promotion. Its health becomes part of the pool's.
          properties:
            namespace: {type: string, description: The Application's namespace.}
            name: {type: string, description: Its name.}
            updates:
              type: array
              nullable: true
              description: Without `git`, what to set in the Application itself.
              items:
                type: object
                additionalProperties: false
                properties:
                  helmParameter: {type: string, description: A Helm parameter's name.}
                  value: {type: string, description: "What to set it to: `Tag`, `ImageAndTag`, `Digest` or `ImageAndDigest`."}
                  kustomizeImage: {type: string, description: "The image's name in the manifests, in place of `helmParameter`."}
        revision:
          anyOf: [{type: string}, {type: number}]
          description: Watched or guarded. The pool stays locked until its team applies this revision.
        mode:
          type: string
          description: "`Roll`, or `Observe` to lock and report but replace no member."
          x-doc-default: Roll
        strategy:
          type: object
          nullable: true
          additionalProperties: false
          description: How the members are replaced.
          properties:
            type:
              type: string
              description: "`Rolling`, or `BlueGreen` to boot a full set beside the pool and switch to it in one step."
              x-doc-default: Rolling
            blueGreen:
              type: object
              nullable: true
              additionalProperties: false
              description: The options of `BlueGreen`.
              properties:
                approval:
                  anyOf: [{type: boolean}, {type: string}]
                  description: The full set waits for `approve`.
                  x-doc-default: false
                keepPrevious:
                  anyOf: [{type: string}, {type: number}]
                  description: How long the old set stays claimable in a side pool. Without it, the old members go at the switch.
                  x-examples: [30m]
            maxSurge:
              anyOf: [{type: integer}, {type: string}]
              description: How many stale members may be set aside while their replacements boot. A percentage rounds up.
              x-doc-default: 25%
            maxUnavailable:
              anyOf: [{type: integer}, {type: string}]
              description: How far below `replicas` our deletions may take the Ready members. A percentage rounds down. It and `maxSurge` cannot both be 0.
              x-doc-default: 0
            minReadySeconds:
              anyOf: [{type: integer}, {type: string}]
              pattern: '^\s*[0-9]+\s*$'
              description: How long a new sandbox must stay Ready before it counts.
              x-doc-default: 0
            progressDeadlineSeconds:
              anyOf: [{type: integer}, {type: string}]
              pattern: '^\s*[0-9]+\s*$'
              description: How long a rollout may go without progress before it is Failed.
              x-doc-default: 600
            maxAge:
              anyOf: [{type: string}, {type: number}]
              description: Idle members are renewed, with the lock open, in the last quarter of this age.
              x-examples: [24h]
            onFailure:
              type: string
              description: "`Rollback` or `Halt`. A watched pool always halts."
              x-doc-default: Rollback
        lock:
          type: object
          nullable: true
          additionalProperties: false
          description: The lock.
          properties:
            secretName:
              anyOf: [{type: string}, {type: integer}]
              description: An existing Secret of the pool's namespace to annotate, in place of our own `<pool>-lock`.
            blockClaims:
              anyOf: [{type: boolean}, {type: string}]
              description: The API server refuses new claims on the pool while a rollout has stale members left.
              x-doc-default: false
        preflight:
          type: object
          nullable: true
          additionalProperties: false
          description: Proves a revision on a throwaway sandbox first.
          properties:
            enabled:
              anyOf: [{type: boolean}, {type: string}]
              description: Whether to run it. With `true` it also runs for a first install, and for a pool with `replicas` of 0.
              x-doc-default: true for managed and guarded pools, and wherever there are steps or a claim
            steps:
              type: array
              nullable: true
              items: {$ref: "#/definitions/step"}
              description: Steps to run once the throwaway sandbox is Ready.
            claim:
              type: object
              nullable: true
              additionalProperties: false
              description: Gets the throwaway sandbox by a real SandboxClaim, with these fields.
              properties:
                env:
                  type: array
                  nullable: true
                  description: The claim's variables.
                  items:
                    type: object
                    additionalProperties: false
                    properties:
                      name: {type: string, description: Its name.}
                      value: {anyOf: [{type: string}, {type: integer}], description: Its value.}
                      containerName: {type: string, description: The container that gets it., x-doc-default: the first}
                additionalPodMetadata:
                  type: object
                  nullable: true
                  additionalProperties: false
                  description: What the claim adds to its Pod.
                  properties:
                    labels: {type: object, nullable: true, additionalProperties: {anyOf: [{type: string}, {type: integer}]}, description: Labels.}
                    annotations: {type: object, nullable: true, additionalProperties: {anyOf: [{type: string}, {type: integer}]}, description: Annotations.}
        prePull:
          type: object
          nullable: true
          additionalProperties: false
          description: After the preflight, pulls the images that have changed onto the nodes that the template can run on.
          properties:
            minNodes:
              anyOf: [{type: integer}, {type: string}]
              description: The roll goes on once so many of those nodes have them. A percentage rounds up.
              x-doc-default: 100%
            timeout:
              anyOf: [{type: string}, {type: number}]
              description: It also goes on after this long.
              x-doc-default: 10m
        canary:
          type: array
          nullable: true
          description: Managed or guarded. Stages in which a share of the claims gets the new revision, before the live template changes.
          items:
            type: object
            additionalProperties: false
            properties:
              weight:
                anyOf: [{type: number}, {type: string}]
                description: The share of the warm claims, from 1% to 100%.
                x-examples: [10%]
              minClaims:
                anyOf: [{type: integer}, {type: string}]
                description: How many claims must get the new revision in this stage.
                x-doc-default: 10
              duration:
                anyOf: [{type: string}, {type: number}]
                description: How long the stage lasts at least.
                x-doc-default: 5m
              timeout:
                anyOf: [{type: string}, {type: number}]
                description: With too few claims after this long, the rollout fails as Inconclusive.
                x-doc-default: an hour more than `duration`
              steps:
                type: array
                nullable: true
                items: {$ref: "#/definitions/step"}
                description: Steps that give the verdict at the stage's end, in place of the built-in comparison.
        windows:
          type: array
          nullable: true
          description: A rollout starts only inside one of these.
          items:
            type: object
            additionalProperties: false
            properties:
              from:
                anyOf: [{type: string}, {type: integer}]
                description: When it opens, such as `"22:00"`.
              to:
                anyOf: [{type: string}, {type: integer}]
                description: When it closes. An earlier time is on the next day.
              days:
                type: array
                nullable: true
                items: {type: string}
                description: The days on which it opens, such as `Mon` or `monday`.
                x-doc-default: every day
              timeZone:
                type: string
                description: A zone such as `Europe/Berlin`.
                x-doc-default: UTC
        freezes:
          type: array
          nullable: true
          items: {$ref: "#/definitions/freeze"}
          description: Times in which no rollout of this pool starts.
        claimed:
          type: object
          nullable: true
          additionalProperties: false
          description: What to do about claimed sandboxes that run an older revision.
          properties:
            mark:
              anyOf: [{type: boolean}, {type: string}]
              description: Gives their SandboxClaims the label `sandbox.deckhouse.io/outdated`.
              x-doc-default: false
            updateSuspended:
              anyOf: [{type: boolean}, {type: string}]
              description: Gives the suspended ones the current Pod spec, so that they resume on it. That voids their memory snapshots.
              x-doc-default: false
            alertAfter:
              anyOf: [{type: string}, {type: number}]
              description: Raises `SandboxClaimsOutdated` once one has been outdated for this long.
              x-doc-default: no alert
              x-examples: [24h]
        trackConfig:
          anyOf: [{type: boolean}, {type: string}]
          description: Restarts the pool when a key that its template reads changes in a Secret, or in a ConfigMap that is not pinned.
          x-doc-default: false
        pin:
          type: object
          nullable: true
          additionalProperties: false
          description: What a revision of a managed or guarded pool covers besides its template's text.
          properties:
            images:
              anyOf: [{type: boolean}, {type: string}]
              description: Gives each tag the digest that the preflight has booted.
              x-doc-default: true
            config:
              anyOf: [{type: boolean}, {type: string}]
              description: Gives sandboxes an immutable copy of each ConfigMap, and keeps a standby copy of each Secret.
              x-doc-default: true
        beforeRoll:
          type: array
          nullable: true
          items: {$ref: "#/definitions/step"}
          description: Steps to run before the template of a managed or guarded pool changes, and before the first member is replaced.
        verify:
          type: array
          nullable: true
          items: {$ref: "#/definitions/step"}
          description: Steps to run after the last member is replaced, before the lock opens.
  defaults:
    type: object
    nullable: true
    additionalProperties: true
    description: Keys of an entry, for each pool that does not set them. They are those of a PoolPolicy but `after` and `revision`, and `deletionPolicy`.
    x-examples: [{strategy: {maxSurge: 1}}]
  required:
    type: object
    nullable: true
    additionalProperties: false
    description: Steps for every pool. They run first, and nothing drops them.
    properties:
      preflight:
        type: object
        nullable: true
        additionalProperties: false
        description: Those on the throwaway sandbox.
        properties:
          steps: {type: array, nullable: true, items: {$ref: "#/definitions/step"}, description: The steps.}
      beforeRoll: {type: array, nullable: true, items: {$ref: "#/definitions/step"}, description: Those before the roll.}
      verify: {type: array, nullable: true, items: {$ref: "#/definitions/step"}, description: Those after it.}
  teams:
    type: object
    nullable: true
    additionalProperties: false
    description: What a team may do by itself.
    properties:
      namespaceSelector:
        description: Where a guard or a PoolPolicy needs no entry.
        x-doc-default: everywhere
        allOf: [{$ref: "#/definitions/selector"}]
        additionalProperties: true
      prometheus:
        type: array
        nullable: true
        description: The servers that a PoolPolicy may query.
        items:
          type: object
          additionalProperties: false
          properties:
            address: {type: string, description: The server's URL.}
            secretName: {type: string, description: "A Secret in the module's namespace, with a bearer `token`, a `ca.crt`, or both."}
            insecureSkipVerify: {type: boolean, description: Accepts any certificate., x-doc-default: false}
            namespaceSelector:
              description: The namespaces whose policies may.
              x-doc-default: all
              allOf: [{$ref: "#/definitions/selector"}]
              additionalProperties: true
  freezes:
    type: array
    nullable: true
    items: {$ref: "#/definitions/freeze"}
    description: Times in which no rollout of any pool starts.
  notifications:
    type: array
    nullable: true
    description: Where to send news of rollouts.
    items:
      type: object
      additionalProperties: false
      properties:
        secretName:
          type: string
          description: A Secret in the module's namespace, with the `url` and, for CloudEvents, a `signingKey`.
        format:
          type: string
          description: "`Slack` or `CloudEvents`."
        events:
          type: array
          nullable: true
          items: {type: string}
          description: Any of `Started`, `AwaitingApproval`, `Succeeded`, `Failed` and `RolledBack`.
          x-doc-default: all
        pools:
          type: array
          nullable: true
          items: {type: string}
          description: Only these pools, as `namespace/name`. Either part may hold `*`.
          x-doc-default: all
  maxConcurrentReplacements:
    anyOf: [{type: integer, minimum: 1, maximum: 2147483647}, {type: string}]
    pattern: '^\s*0*[1-9][0-9]{0,9}\s*$'
    description: How many replacements and preflights may be in flight over all pools.
    x-doc-default: 200
  clusterName:
    type: string
    description: Names the cluster in notifications, and in the output of `images`.
    x-examples: [prod-eu]
  restrictSteering:
    type: boolean
    description: Whether approving, promoting and resuming each need an RBAC verb of that name on `poolrollouts`, besides `patch`.
    x-doc-default: false
  highAvailability:
    type: boolean
    description: On Deckhouse, whether to run two replicas of the operator or one.
    x-doc-default: Deckhouse's own setting
  shards:
    type: array
    nullable: true
    maxItems: 100
    items: {type: string, pattern: '^[a-z0-9]([-a-z0-9]{0,38}[a-z0-9])?$'}
    description: With Helm or Deckhouse, more operators to run. Each serves the namespaces whose label `sandbox.deckhouse.io/shard` has its name.
    x-examples: [[east, west]]
  monitoring:
    type: object
    nullable: true
    description: The PrometheusRule and the PodMonitor, which are rendered where their CRDs exist.
    properties:
      labels:
        type: object
        nullable: true
        additionalProperties: {type: string}
        description: Labels to add to both, for a Prometheus that selects by them.
        x-examples: [{release: kube-prometheus-stack}]
definitions:
  freeze:
    type: object
    additionalProperties: false
    description: A time in which no rollout starts. A date alone is midnight UTC at the start of that day.
    properties:
      from: {type: string, description: "When it begins, such as `2027-12-24T00:00:00Z`."}
      to: {type: string, description: When it ends.}
      reason: {anyOf: [{type: string}, {type: integer}], description: "Why, for the pools' messages."}
  selector:
    type: object
    additionalProperties: false
    description: A Kubernetes label selector. An empty one matches everything.
    properties:
      matchLabels:
        type: object
        nullable: true
        additionalProperties: {anyOf: [{type: string}, {type: integer}]}
        description: Labels that must all be present, with these values.
      matchExpressions:
        type: array
        nullable: true
        description: Requirements that must all hold.
        items:
          type: object
          additionalProperties: false
          properties:
            key: {type: string, description: The label.}
            operator: {type: string, description: "`In`, `NotIn`, `Exists` or `DoesNotExist`."}
            values: {type: array, nullable: true, items: {anyOf: [{type: string}, {type: integer}]}, description: "The values, for `In` and `NotIn`."}
  step:
    type: object
    additionalProperties: false
    description: One step, with exactly one of `fields`, `exec`, `job`, `prometheus`, `analysisTemplate` and `apply`.
    properties:
      name:
        anyOf: [{type: string}, {type: integer}]
        description: A name that no other step of the stage has.
      timeout:
        anyOf: [{type: string}, {type: number}]
        description: How long the step may take.
        x-doc-default: 10s for `fields`, else the progress deadline
      fields:
        type: array
        nullable: true
        description: Comparisons that must all hold.
        items:
          type: object
          additionalProperties: false
          properties:
            of:
              type: string
              description: "`Sandbox` or `Pool`."
              x-doc-default: Sandbox
            object:
              description: Another object to read, in place of `of`.
              allOf: [{$ref: "#/definitions/object"}]
              additionalProperties: true
            path:
              type: string
              description: A JSONPath. If it finds several values, each must compare.
            default:
              description: The value of a missing field.
              additionalProperties: true
            operator:
              type: string
              description: One of `==`, `!=`, `<`, `<=`, `>` and `>=`.
              x-doc-default: "=="
            value:
              description: The value to compare with.
              additionalProperties: true
            valueFrom:
              type: object
              additionalProperties: false
              description: A second path to compare with, in place of `value`.
              properties:
                of: {type: string, description: As above.}
                object: {description: As above., allOf: [{$ref: "#/definitions/object"}], additionalProperties: true}
                path: {type: string, description: A JSONPath that finds one value.}
                default: {description: As above., additionalProperties: true}
      exec:
        type: object
        additionalProperties: false
        description: A command in the preflight sandbox that must exit with 0.
        properties:
          command:
            type: array
            nullable: true
            items: {anyOf: [{type: string}, {type: integer}]}
            description: The program and its arguments. No shell is added.
          container:
            type: string
            description: The container to run it in.
            x-doc-default: the first
      job:
        type: object
        additionalProperties: false
        description: A Job in the pool's namespace that must complete.
        properties:
          spec:
            type: object
            additionalProperties: true
            description: A Job's spec.
          once:
            anyOf: [{type: boolean}, {type: string}]
            description: Once it has completed, it never runs again for this pool.
            x-doc-default: false
      prometheus:
        type: object
        additionalProperties: false
        description: A query that must meet a condition.
        properties:
          address:
            type: string
            description: The server's URL.
          query:
            type: string
            description: PromQL that returns an instant vector or a scalar.
          condition:
            type: string
            description: What every sample must meet.
            x-examples: ["< 0.01"]
          count:
            anyOf: [{type: integer}, {type: string}]
            pattern: '^\s*[0-9]+\s*$'
            description: How many measurements in a row must meet it.
            x-doc-default: 1
          interval:
            anyOf: [{type: string}, {type: number}]
            description: The time between measurements.
            x-doc-default: 10s
          secretName:
            type: string
            description: A Secret with a bearer `token`, a `ca.crt`, or both.
          secretNamespace:
            type: string
            description: That Secret's namespace.
            x-doc-default: the pool's
          insecureSkipVerify:
            anyOf: [{type: boolean}, {type: string}]
            description: Accepts any certificate, as Deckhouse's Prometheus needs. The Secret's `ca.crt` is then not used.
            x-doc-default: false
      apply:
        type: object
        additionalProperties: false
        description: Creates or updates objects in the pool's namespace, which the pool then owns.
        properties:
          objects:
            type: array
            nullable: true
            items: {type: object, additionalProperties: true}
            description: Services, ConfigMaps, PodDisruptionBudgets, NetworkPolicies, PodMonitors or ServiceMonitors.
      analysisTemplate:
        type: object
        additionalProperties: false
        description: An Argo Rollouts analysis that must succeed.
        properties:
          name:
            type: string
            description: The AnalysisTemplate, in the pool's namespace.
          clusterScope:
            anyOf: [{type: boolean}, {type: string}]
            description: It is a ClusterAnalysisTemplate.
            x-doc-default: false
          args:
            type: object
            nullable: true
            additionalProperties: {anyOf: [{type: string}, {type: integer}]}
            description: Values for its arguments, by name.
          labels:
            type: object
            nullable: true
            additionalProperties: {anyOf: [{type: string}, {type: integer}]}
            description: Labels for the AnalysisRun, such as the one that an Argo Rollouts with `--instance-id` looks for.
          annotations:
            type: object
            nullable: true
            additionalProperties: {anyOf: [{type: string}, {type: integer}]}
            description: Annotations for the AnalysisRun.
  object:
    type: object
    additionalProperties: false
    description: An object of the pool's namespace. It cannot be a Secret.
    properties:
      apiVersion: {type: string, description: Its API version.}
      kind: {type: string, description: Its kind.}
      name: {type: string, description: Its name.}
