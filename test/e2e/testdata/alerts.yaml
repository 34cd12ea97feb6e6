# For `promtool test rules`. Each check lists every alert that is firing at its time.
rule_files: [rules.yaml]
evaluation_interval: 1m
tests:
  # Only the pool that does not serve pages. One whose rollout has failed does not.
  - interval: 1m
    input_series:
      - {series: 'd8_sandbox_rollout_settings_problems', values: 0x40}
      - {series: 'd8_sandbox_rollout_available{namespace="a", pool="down"}', values: 1 0x4 1x10}
      - {series: 'd8_sandbox_rollout_available{namespace="a", pool="saved"}', values: 1x15}
      - {series: 'd8_sandbox_rollout_phase{namespace="a", pool="saved", phase="Failed", reason="DoesNotBoot"}', values: 1x15}
    promql_expr_test:
      - {expr: &paging 'sum by (alertname, pool) (ALERTS{alertstate="firing", severity="critical"})', eval_time: 2m, exp_samples: []}
      - {expr: *paging, eval_time: 3m, exp_samples: [{labels: '{alertname="SandboxPoolUnavailable", pool="down"}', value: 1}]}
      - {expr: *paging, eval_time: 7m, exp_samples: []}
  - interval: 1m
    input_series:
      - {series: 'd8_sandbox_rollout_settings_problems', values: 0x40}
      - {series: 'd8_sandbox_rollout_recent_claims{namespace="a", pool="half"}', values: 6x9}
      - {series: 'd8_sandbox_rollout_recent_failed_claims{namespace="a", pool="half"}', values: 3x9}
      - {series: 'd8_sandbox_rollout_recent_claims{namespace="a", pool="some"}', values: 20x9}
      - {series: 'd8_sandbox_rollout_recent_failed_claims{namespace="a", pool="some"}', values: 9x9}
      - {series: 'd8_sandbox_rollout_recent_claims{namespace="a", pool="few"}', values: 2x9}
      - {series: 'd8_sandbox_rollout_recent_failed_claims{namespace="a", pool="few"}', values: 2x9}
    promql_expr_test:
      - expr: 'sum by (alertname, pool) (ALERTS{alertstate="firing"})'
        eval_time: 3m
        exp_samples: [{labels: '{alertname="SandboxClaimsFailing", pool="half"}', value: 1}]
  # A pool of 0 is meant to start cold.
  - interval: 1m
    input_series:
      - {series: 'd8_sandbox_rollout_settings_problems', values: 0x40}
      - {series: 'd8_sandbox_rollout_replicas{namespace="a", pool="small"}', values: 2x40}
      - {series: 'd8_sandbox_rollout_replicas{namespace="a", pool="large"}', values: 20x40}
      - {series: 'd8_sandbox_rollout_replicas{namespace="a", pool="zero"}', values: 0x40}
      - {series: 'agent_sandbox_claim_creation_total{namespace="system", exported_namespace="a", warmpool_name="small", launch_type="cold"}', values: 0+1x40}
      - {series: 'agent_sandbox_claim_creation_total{namespace="system", exported_namespace="a", warmpool_name="small", launch_type="warm"}', values: 0+2x40}
      - {series: 'agent_sandbox_claim_creation_total{namespace="a", warmpool_name="large", launch_type="cold"}', values: 0+1x40}
      - {series: 'agent_sandbox_claim_creation_total{namespace="a", warmpool_name="large", launch_type="warm"}', values: 0+9x40}
      - {series: 'agent_sandbox_claim_creation_total{namespace="a", warmpool_name="zero", launch_type="cold"}', values: 0+5x40}
    promql_expr_test:
      - expr: 'sum by (alertname, pool) (ALERTS{alertstate="firing"})'
        eval_time: 30m
        exp_samples: [{labels: '{alertname="SandboxClaimsStartCold", pool="small"}', value: 1}]
  # A scrape that misses the series does not start the clock again.
  - interval: 1m
    input_series:
      - {series: 'd8_sandbox_rollout_settings_problems', values: 0x40}
      - {series: 'd8_sandbox_rollout_locked{namespace="a", pool="b"}', values: 1x6 stale 1x10 0x10}
    promql_expr_test:
      - {expr: &firing 'sum by (alertname, pool) (ALERTS{alertstate="firing"})', eval_time: 14m, exp_samples: []}
      - {expr: *firing, eval_time: 15m, exp_samples: [{labels: '{alertname="SandboxPoolLocked", pool="b"}', value: 1}]}
      - {expr: *firing, eval_time: 20m, exp_samples: []}
  - interval: 1m
    input_series:
      - {series: 'd8_sandbox_rollout_settings_problems', values: 0x40}
      - {series: 'd8_sandbox_rollout_phase{namespace="a", pool="b", phase="Waiting", reason="AwaitingApproval"}', values: 1x16 stale}
      - {series: 'd8_sandbox_rollout_rollback_blocked{namespace="a", pool="c"}', values: 0 1x3 0x20}
    promql_expr_test:
      - {expr: *firing, eval_time: 1m, exp_samples: [{labels: '{alertname="SandboxRollbackBlocked", pool="c"}', value: 1}]}
      - {expr: *firing, eval_time: 15m, exp_samples: [{labels: '{alertname="SandboxRolloutAwaitingApproval", pool="b"}', value: 1}]}
      - {expr: *firing, eval_time: 20m, exp_samples: []}
  - interval: 1m
    input_series:
      - {series: 'd8_sandbox_rollout_settings_problems', values: 0x40}
      - {series: 'd8_sandbox_rollout_outdated_claims{namespace="a", pool="unasked"}', values: 5x40}
      - {series: 'd8_sandbox_rollout_outdated_claims_alert_time_seconds{namespace="a", pool="b"}', values: 300x9 stale}
    promql_expr_test:
      - {expr: *firing, eval_time: 4m, exp_samples: []}
      - {expr: *firing, eval_time: 6m, exp_samples: [{labels: '{alertname="SandboxClaimsOutdated", pool="b"}', value: 1}]}
      - {expr: *firing, eval_time: 13m, exp_samples: []}
  # A blue-green set that waits for approval has an alert of its own.
  - interval: 1m
    input_series:
      - {series: 'd8_sandbox_rollout_settings_problems', values: 0x30}
      - {series: 'd8_sandbox_rollout_locked{namespace="a", pool="b"}', values: 1x30}
      - {series: 'd8_sandbox_rollout_phase{namespace="a", pool="b", phase="Waiting", reason="AwaitingApproval"}', values: 1x30}
    promql_expr_test:
      - {expr: *firing, eval_time: 25m, exp_samples: [{labels: '{alertname="SandboxRolloutAwaitingApproval", pool="b"}', value: 1}]}
  # A canary's time does not count toward SandboxPoolLocked.
  - interval: 1m
    input_series:
      - {series: 'd8_sandbox_rollout_settings_problems', values: 0x70}
      - {series: 'd8_sandbox_rollout_locked{namespace="a", pool="b"}', values: 1x70}
      - {series: 'd8_sandbox_rollout_phase{namespace="a", pool="b", phase="Canary"}', values: 1x40 stale}
      - {series: 'd8_sandbox_rollout_canary_due_time_seconds{namespace="a", pool="b"}', values: 300x40 stale}
    promql_expr_test:
      - {expr: *firing, eval_time: 30m, exp_samples: []}
      - {expr: *firing, eval_time: 38m, exp_samples: [{labels: '{alertname="SandboxCanaryOverdue", pool="b"}', value: 1}]}
      - {expr: *firing, eval_time: 50m, exp_samples: []}
      - {expr: *firing, eval_time: 60m, exp_samples: [{labels: '{alertname="SandboxPoolLocked", pool="b"}', value: 1}]}
  - interval: 1m
    input_series:
      - {series: 'd8_sandbox_rollout_settings_problems', values: 0x40}
      - {series: 'd8_sandbox_rollout_notifications_failing{secret="slack"}', values: 1x20 0x10}
    promql_expr_test:
      - {expr: *firing, eval_time: 14m, exp_samples: []}
      - {expr: *firing, eval_time: 15m, exp_samples: [{labels: '{alertname="SandboxRolloutNotificationsFailing"}', value: 1}]}
  # A pool that is deleted takes its alerts with it.
  - interval: 1m
    input_series:
      - {series: 'd8_sandbox_rollout_settings_problems', values: 0x40}
      - {series: 'd8_sandbox_rollout_phase{namespace="a", pool="b", phase="Failed", reason="DoesNotBoot"}', values: _ 1x3 stale}
      - {series: 'd8_sandbox_rollout_template_not_booting{namespace="a", pool="b"}', values: _ 1x3 stale}
    promql_expr_test:
      - {expr: *firing, eval_time: 0m, exp_samples: []}
      - {expr: *firing, eval_time: 1m, exp_samples: [{labels: '{alertname="SandboxRolloutFailed", pool="b"}', value: 1}, {labels: '{alertname="SandboxTemplateDoesNotBoot", pool="b"}', value: 1}]}
      - {expr: *firing, eval_time: 8m, exp_samples: []}
  - interval: 1m
    input_series:
      - {series: 'd8_sandbox_rollout_settings_problems', values: 0x40}
      - {series: 'd8_sandbox_rollout_deletion_time_seconds{namespace="a", pool="b"}', values: _ 360x3 stale}
    promql_expr_test:
      - {expr: *firing, eval_time: 1m, exp_samples: [{labels: '{alertname="SandboxPoolWillBeDeleted", pool="b"}', value: 1}]}
      - {expr: *firing, eval_time: 5m, exp_samples: []}
  - interval: 1m
    input_series:
      - {series: 'd8_sandbox_rollout_settings_problems', values: 1x9}
      - {series: 'd8_sandbox_rollout_phase{namespace="a", pool="b", phase="Failed", reason="InvalidSettings"}', values: 1x9}
    promql_expr_test:
      - {expr: *firing, eval_time: 2m, exp_samples: []}
      - {expr: *firing, eval_time: 3m, exp_samples: [{labels: '{alertname="SandboxPoolInvalidSettings", pool="b"}', value: 1}, {labels: '{alertname="SandboxRolloutInvalidSettings"}', value: 1}]}
  - interval: 1m
    input_series:
      - {series: 'd8_sandbox_rollout_settings_problems', values: 0x40}
      - {series: 'd8_sandbox_rollout_settings_refused', values: 1x9}
    promql_expr_test:
      - {expr: *firing, eval_time: 3m, exp_samples: [{labels: '{alertname="SandboxRolloutInvalidSettings"}', value: 1}]}
  - interval: 1m
    input_series:
      - {series: 'd8_sandbox_rollout_settings_problems', values: 0x3 stale}
    promql_expr_test:
      - {expr: *firing, eval_time: 6m, exp_samples: []}
      - {expr: *firing, eval_time: 10m, exp_samples: [{labels: '{alertname="SandboxRolloutAbsent"}', value: 1}]}
  - interval: 1m
    input_series:
      - {series: 'd8_sandbox_rollout_settings_problems', values: 0x40}
      - {series: 'addon_operator_module_hook_errors_total{module="sandbox-rollout"}', values: 0+3x20}
    promql_expr_test:
      - {expr: *firing, eval_time: 9m, exp_samples: []}
      - {expr: *firing, eval_time: 12m, exp_samples: [{labels: '{alertname="SandboxRolloutHooksFailing"}', value: 1}]}
      - {expr: *firing, eval_time: 30m, exp_samples: []}
  - interval: 1m
    input_series:
      - {series: 'd8_sandbox_rollout_settings_problems', values: 0x40}
      - {series: 'deckhouse_module_hook_errors_total{module="sandbox-rollout"}', values: 0+3x20}
    promql_expr_test:
      - {expr: *firing, eval_time: 9m, exp_samples: []}
      - {expr: *firing, eval_time: 12m, exp_samples: [{labels: '{alertname="SandboxRolloutHooksFailing"}', value: 1}]}
      - {expr: *firing, eval_time: 30m, exp_samples: []}
  - interval: 1m
    input_series:
      - {series: 'd8_sandbox_rollout_settings_problems', values: 0x60}
      - {series: 'd8_sandbox_rollout_follow_failing{setting="templates.a.image.follow"}', values: 1x35 0x20}
      - {series: 'd8_sandbox_rollout_unserved_namespaces{shard="east"}', values: 2x8 stale}
    promql_expr_test:
      - {expr: *firing, eval_time: 4m, exp_samples: []}
      - {expr: *firing, eval_time: 6m, exp_samples: [{labels: '{alertname="SandboxShardNotServed"}', value: 1}]}
      - {expr: *firing, eval_time: 29m, exp_samples: []}
      - {expr: *firing, eval_time: 31m, exp_samples: [{labels: '{alertname="SandboxImageFollowStalled"}', value: 1}]}
      - {expr: *firing, eval_time: 40m, exp_samples: []}
