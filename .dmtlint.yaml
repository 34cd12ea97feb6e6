# For `make lint-module`, which runs dmt on dist/module.
linters-settings:
  module:
    conversions:
      # The settings have had only version 1, and dmt wants conversions to begin at 2.
      disable: true
  templates:
    # The same chart is embedded in the operator for clusters without Deckhouse, where lib-helm's
    # templates render nothing. templates/monitoring.yaml renders the kinds that they would.
    grafana-dashboards:
      disable: true
    prometheus-rules:
      disable: true
    exclude-rules:
      kube-rbac-proxy:
        # The operator has no such proxy. It serves only metrics and probes, and neither holds a secret.
        - d8-sandbox-rollout
