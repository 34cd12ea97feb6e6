# last_over_time keeps a missed scrape, as when the leader changes, from starting an alert's clock again.
- name: d8.sandbox-rollout
  rules:
    - alert: SandboxPoolUnavailable
      expr: max by (namespace, pool) (last_over_time(d8_sandbox_rollout_available[2m])) == 0
      for: 2m
      labels:
        severity: critical
        severity_level: "3"
      annotations:
        plk_protocol_version: "1"
        plk_markup_format: markdown
        summary: Warm pool {{ $labels.namespace }}/{{ $labels.pool }} does not serve claims.
        description: |
          A new claim gets no working sandbox: no member is Ready, the pool or its template is missing, or claims are refused.
          1. Read the cause, on the line that begins with Unhealthy: `kubectl sandbox-rollout status {{ $labels.pool }} -n {{ $labels.namespace }}`
          2. See whether a revision came just before it: `kubectl sandbox-rollout history {{ $labels.pool }} -n {{ $labels.namespace }}`
          3. If one did, go back: `kubectl sandbox-rollout undo {{ $labels.pool }} -n {{ $labels.namespace }}`
          4. If none did, the cause is outside the template: a node, a quota, a Secret, the registry, or what a probe depends on. The pool recovers by itself once that is fixed.
    - alert: SandboxClaimsFailing
      expr: >-
        max by (namespace, pool) (last_over_time(d8_sandbox_rollout_recent_failed_claims[2m])) >= 3
        and on (namespace, pool) 2 * last_over_time(d8_sandbox_rollout_recent_failed_claims[2m]) >= last_over_time(d8_sandbox_rollout_recent_claims[2m])
      for: 2m
      labels:
        severity: warning
        severity_level: "4"
      annotations:
        plk_protocol_version: "1"
        plk_markup_format: markdown
        summary: The sandboxes of warm pool {{ $labels.namespace }}/{{ $labels.pool }} fail once they are claimed.
        description: |
          At least half of its recent claims got a sandbox that then restarted, exited with an error or did not stay Ready.
          1. Find a Pod that has restarted or is not Ready: `kubectl get pods -n {{ $labels.namespace }}`
          2. Read its log: `kubectl logs -n {{ $labels.namespace }} POD --previous`
          3. If it began with a revision, go back: `kubectl sandbox-rollout undo {{ $labels.pool }} -n {{ $labels.namespace }}`
    # The counter is agent-sandbox's. A scrape without honorLabels renames its label `namespace`.
    - alert: SandboxClaimsStartCold
      expr: >-
        sum by (namespace, pool) (label_replace(label_replace(increase(agent_sandbox_claim_creation_total{launch_type="cold"}[15m]),
        "namespace", "$1", "exported_namespace", "(.+)"), "pool", "$1", "warmpool_name", "(.+)"))
        > clamp_min(0.2 * sum by (namespace, pool) (label_replace(label_replace(increase(agent_sandbox_claim_creation_total[15m]),
        "namespace", "$1", "exported_namespace", "(.+)"), "pool", "$1", "warmpool_name", "(.+)")), 3)
        and on (namespace, pool) last_over_time(d8_sandbox_rollout_replicas[2m]) > 0
      for: 10m
      labels:
        severity: warning
        severity_level: "6"
      annotations:
        plk_protocol_version: "1"
        plk_markup_format: markdown
        summary: More than a fifth of the claims on warm pool {{ $labels.namespace }}/{{ $labels.pool }} wait for a boot.
        description: |
          Claims take members faster than the pool refills, or cannot use them.
          1. See how many members are Ready: `kubectl sandbox-rollout status {{ $labels.pool }} -n {{ $labels.namespace }}`
          2. If few are, raise the pool's `replicas` to the claims that arrive during one boot.
          3. If it is full, look at the claims: one that sets `env` or `volumeClaimTemplates` always starts cold.
    - alert: SandboxPoolLocked
      expr: >-
        max by (namespace, pool) (last_over_time(d8_sandbox_rollout_locked[2m])) == 1
        unless on (namespace, pool) last_over_time(d8_sandbox_rollout_phase{phase="Canary"}[2m])
        unless on (namespace, pool) last_over_time(d8_sandbox_rollout_phase{reason="AwaitingApproval"}[2m])
      for: 15m
      labels:
        severity: warning
        severity_level: "6"
      annotations:
        plk_protocol_version: "1"
        plk_markup_format: markdown
        summary: Warm pool {{ $labels.namespace }}/{{ $labels.pool }} has been locked for 15 minutes.
        description: |
          The pool is not on the revision in its settings, so claims may get an older one.

          1. See what it waits for: `kubectl sandbox-rollout status {{ $labels.pool }} -n {{ $labels.namespace }}`
          2. If it is paused: `kubectl sandbox-rollout resume {{ $labels.pool }} -n {{ $labels.namespace }}`
          3. To give the revision up, revert it where it came from: the ModuleConfig, or the team's SandboxTemplate.
          4. If its mode is Observe, nothing replaces its members: set `mode: Roll`, or wait for claims to use them up.
    - alert: SandboxCanaryOverdue
      expr: max by (namespace, pool) (last_over_time(d8_sandbox_rollout_canary_due_time_seconds[2m])) < time()
      for: 30m
      labels:
        severity: warning
        severity_level: "6"
      annotations:
        plk_protocol_version: "1"
        plk_markup_format: markdown
        summary: A canary stage of warm pool {{ $labels.namespace }}/{{ $labels.pool }} is 30 minutes past its duration.
        description: |
          It has had too few claims, or a step is still running. The lock stays closed meanwhile.

          1. See what it waits for: `kubectl sandbox-rollout status {{ $labels.pool }} -n {{ $labels.namespace }}`
          2. To roll out without a verdict: `kubectl sandbox-rollout promote {{ $labels.pool }} -n {{ $labels.namespace }}`
          3. To give the revision up: `kubectl sandbox-rollout abort {{ $labels.pool }} -n {{ $labels.namespace }}`
    - alert: SandboxRolloutFailed
      expr: max by (namespace, pool, reason) (last_over_time(d8_sandbox_rollout_phase{phase="Failed", reason!="InvalidSettings"}[2m])) == 1
      labels:
        severity: warning
        severity_level: "5"
      annotations:
        plk_protocol_version: "1"
        plk_markup_format: markdown
        summary: The rollout of warm pool {{ $labels.namespace }}/{{ $labels.pool }} has failed ({{ $labels.reason }}).
        description: |
          Nothing more happens until the revision changes or someone retries. The pool still serves claims, unless SandboxPoolUnavailable fires too.
          With the reason Undone, someone went back on purpose: do not retry, and have the template corrected.

          1. Read the cause: `kubectl sandbox-rollout status {{ $labels.pool }} -n {{ $labels.namespace }}`
          2. If the cause is outside the revision, fix it, and retry: `kubectl sandbox-rollout retry {{ $labels.pool }} -n {{ $labels.namespace }}`
          3. If the revision of a managed pool is at fault: `kubectl sandbox-rollout undo {{ $labels.pool }} -n {{ $labels.namespace }}`
          4. For a guarded or watched pool, or where Git owns the ModuleConfig, revert the commit. See it with `kubectl sandbox-rollout diff {{ $labels.pool }} -n {{ $labels.namespace }}`
          5. To dismiss a restart that has failed: `kubectl sandbox-rollout abort {{ $labels.pool }} -n {{ $labels.namespace }}`
    - alert: SandboxRollbackBlocked
      expr: max by (namespace, pool) (last_over_time(d8_sandbox_rollout_rollback_blocked[2m])) == 1
      labels:
        severity: critical
        severity_level: "3"
      annotations:
        plk_protocol_version: "1"
        plk_markup_format: markdown
        summary: Warm pool {{ $labels.namespace }}/{{ $labels.pool }} cannot go back to its last good revision.
        description: |
          The new revision has failed, and the last good one no longer boots. Claims get the one that failed.

          1. Read what the old revision lacks: `kubectl sandbox-rollout status {{ $labels.pool }} -n {{ $labels.namespace }}`
          2. Restore that, and the pool goes back by itself. Or put a corrected revision in the ModuleConfig or the team's template.
    - alert: SandboxRolloutAwaitingApproval
      expr: max by (namespace, pool) (last_over_time(d8_sandbox_rollout_phase{reason="AwaitingApproval"}[2m])) == 1
      for: 15m
      labels:
        severity: info
        severity_level: "8"
      annotations:
        plk_protocol_version: "1"
        plk_markup_format: markdown
        summary: A revision for warm pool {{ $labels.namespace }}/{{ $labels.pool }} has waited 15 minutes for approval.
        description: |
          The pool serves its last revision meanwhile, with its lock open.

          1. Review the change: `kubectl sandbox-rollout diff {{ $labels.pool }} -n {{ $labels.namespace }}`
          2. To let it roll out: `kubectl sandbox-rollout approve {{ $labels.pool }} -n {{ $labels.namespace }}`
          3. To turn it down, revert it in the ModuleConfig or the team's template.
    - alert: SandboxTemplateDoesNotBoot
      expr: max by (namespace, pool) (last_over_time(d8_sandbox_rollout_template_not_booting[2m])) == 1
      labels:
        severity: critical
        severity_level: "3"
      annotations:
        plk_protocol_version: "1"
        plk_markup_format: markdown
        summary: The live template of watched pool {{ $labels.namespace }}/{{ $labels.pool }} does not boot.
        description: |
          The old members are kept, but each claim uses one up, and its replacement is broken. Once they are gone, claims fail.

          1. Read the cause: `kubectl sandbox-rollout status {{ $labels.pool }} -n {{ $labels.namespace }}`
          2. See what changed: `kubectl sandbox-rollout diff {{ $labels.pool }} -n {{ $labels.namespace }}`
          3. Revert the SandboxTemplate where it is owned, such as in Git.
    - alert: SandboxClaimsOutdated
      expr: max by (namespace, pool) (last_over_time(d8_sandbox_rollout_outdated_claims_alert_time_seconds[2m])) < time()
      labels:
        severity: warning
        severity_level: "6"
      annotations:
        plk_protocol_version: "1"
        plk_markup_format: markdown
        summary: Claimed sandboxes of warm pool {{ $labels.namespace }}/{{ $labels.pool }} have stayed on an older revision.
        description: |
          They have been outdated for longer than the pool's `claimed.alertAfter`.

          1. List them: `kubectl sandbox-rollout claims {{ $labels.pool }} -n {{ $labels.namespace }}`
          2. To update the suspended ones, set `claimed.updateSuspended` in the pool's entry.
          3. To end the others: `kubectl sandbox-rollout claims evict {{ $labels.pool }} -n {{ $labels.namespace }} --outdated --within 1h`
    - alert: SandboxPoolWillBeDeleted
      expr: max by (namespace, pool) (d8_sandbox_rollout_deletion_time_seconds) > 0
      labels:
        severity: warning
        severity_level: "4"
      annotations:
        plk_protocol_version: "1"
        plk_markup_format: markdown
        summary: Warm pool {{ $labels.namespace }}/{{ $labels.pool }} has left the settings, and will be deleted.
        description: |
          The pool and its unclaimed sandboxes will be deleted at {{ $value | humanizeTimestamp }}. New claims on it will then fail.

          1. If that is intended, do nothing.
          2. To keep it, put its entry back: `kubectl edit moduleconfig sandbox-rollout`
          3. To keep it without the module, give that entry `deletionPolicy: Keep` before you remove it again.
    - alert: SandboxPoolInvalidSettings
      expr: max by (namespace, pool) (last_over_time(d8_sandbox_rollout_phase{reason="InvalidSettings"}[2m])) == 1
      for: 3m
      labels:
        severity: warning
        severity_level: "6"
      annotations:
        plk_protocol_version: "1"
        plk_markup_format: markdown
        summary: The settings of warm pool {{ $labels.namespace }}/{{ $labels.pool }} cannot be applied.
        description: |
          The pool stays as it is, and takes no new revision.

          1. Check that the namespace exists: `kubectl get namespace {{ $labels.namespace }}`
          2. Read the path and the fix: `kubectl sandbox-rollout status {{ $labels.pool }} -n {{ $labels.namespace }}`
          3. Correct the entry: `kubectl edit moduleconfig sandbox-rollout`
    - alert: SandboxRolloutInvalidSettings
      expr: max({__name__=~"d8_sandbox_rollout_settings_(problems|refused)"}) > 0
      for: 3m
      labels:
        severity: warning
        severity_level: "6"
      annotations:
        plk_protocol_version: "1"
        plk_markup_format: markdown
        summary: The settings of sandbox-rollout have errors.
        description: |
          Settings that fail the schema are refused whole, and the last good ones stay in force. Any other error stops only its entry.

          1. List the errors: `kubectl get moduleconfig sandbox-rollout -o yaml | kubectl sandbox-rollout validate -f -`
          2. Correct them: `kubectl edit moduleconfig sandbox-rollout`
    - alert: SandboxRolloutNotificationsFailing
      expr: max by (secret) (last_over_time(d8_sandbox_rollout_notifications_failing[2m])) == 1
      for: 15m
      labels:
        severity: warning
        severity_level: "7"
      annotations:
        plk_protocol_version: "1"
        plk_markup_format: markdown
        summary: A receiver of sandbox-rollout's notifications does not take them.
        description: |
          Rollouts go on, and the notifications wait.

          1. Read the cause: `kubectl -n d8-sandbox-rollout logs -l 'app in (sandbox-rollout, sandbox-rollout-shard)' | grep notification`
          2. Correct the `url`: `kubectl -n d8-sandbox-rollout edit secret {{ $labels.secret }}`
    - alert: SandboxImageFollowStalled
      expr: max by (setting) (d8_sandbox_rollout_follow_failing) == 1
      for: 30m
      labels:
        severity: warning
        severity_level: "6"
      annotations:
        plk_protocol_version: "1"
        plk_markup_format: markdown
        summary: sandbox-rollout cannot get new images from a registry.
        description: |
          The checks of `{{ $labels.setting }}` keep failing, and its pools stay on the last image that was found.

          1. Read the cause: `kubectl -n d8-sandbox-rollout get configmap sandbox-rollout-images -o yaml`
          2. Correct the setting or its pull secret: `kubectl edit moduleconfig sandbox-rollout`
    - alert: SandboxShardNotServed
      expr: max by (shard) (d8_sandbox_rollout_unserved_namespaces) > 0
      for: 5m
      labels:
        severity: warning
        severity_level: "4"
      annotations:
        plk_protocol_version: "1"
        plk_markup_format: markdown
        summary: A shard of sandbox-rollout is not running.
        description: |
          Namespaces are labelled for shard {{ $labels.shard }}, which does not serve them. If it has before, their locks are not being kept true.

          1. List them: `kubectl get namespaces -l sandbox.deckhouse.io/shard={{ $labels.shard }}`
          2. Look at the shard: `kubectl -n d8-sandbox-rollout get pods -L sandbox.deckhouse.io/shard`
          3. Start it, or take the label off, and the default operator serves them.
    - alert: SandboxRolloutAbsent
      expr: absent_over_time(d8_sandbox_rollout_settings_problems[2m])
      for: 3m
      labels:
        severity: warning
        severity_level: "4"
      annotations:
        plk_protocol_version: "1"
        plk_markup_format: markdown
        summary: sandbox-rollout is not running, or is not scraped.
        description: |
          No lock is being kept true: an open one may hide stale sandboxes.

          1. Find those that do: `kubectl sandbox-rollout check -A`
          2. Look at the operator: `kubectl -n d8-sandbox-rollout get pods` and `kubectl -n d8-sandbox-rollout logs -l 'app in (sandbox-rollout, sandbox-rollout-shard)'`
          3. On Deckhouse, if there are none: `kubectl get module sandbox-rollout` and `kubectl -n d8-system logs deploy/deckhouse`
    - alert: SandboxRolloutHooksFailing
      expr: sum(increase(addon_operator_module_hook_errors_total{module="sandbox-rollout"}[5m]) or increase(deckhouse_module_hook_errors_total{module="sandbox-rollout"}[5m])) > 0
      for: 10m
      labels:
        severity: warning
        severity_level: "4"
      annotations:
        plk_protocol_version: "1"
        plk_markup_format: markdown
        summary: The hooks of sandbox-rollout keep failing.
        description: |
          While they do, no lock is being kept true.

          1. Read the error: `kubectl -n d8-sandbox-rollout logs -l 'app in (sandbox-rollout, sandbox-rollout-shard)'`
          2. Find the pools that hand out stale sandboxes meanwhile: `kubectl sandbox-rollout check -A`
