# One step of each kind. The namespace must exist, the `prometheus` step needs your server's
# address, and the `analysisTemplate` step needs Argo Rollouts and the AnalysisTemplate below.
apiVersion: deckhouse.io/v1alpha1
kind: ModuleConfig
metadata:
  name: sandbox-rollout
spec:
  enabled: true
  version: 1
  settings:
    templates:
      web-agent:
        revision: rev-1
        spec:
          podTemplate:
            spec:
              containers:
                - name: agent
                  image: public.ecr.aws/docker/library/busybox:1.36
                  command: [sh, -c, 'echo "$TEMPLATE_REVISION" >/tmp/revision && httpd -f -p 8080 -h /tmp']
                  readinessProbe: {tcpSocket: {port: 8080}, periodSeconds: 1}
    pools:
      - namespace: checked
        name: agent-pool
        template: web-agent
        replicas: 2
        preflight:
          steps:
            - name: has-a-shell
              exec:
                command: [sh, -c, 'echo "checking $0"', "${revision}"]
            - name: serves-its-revision
              timeout: 2m
              job:
                spec:
                  template:
                    spec:
                      containers:
                        - name: check
                          image: public.ecr.aws/docker/library/busybox:1.36
                          command: [sh, -c, 'wget -qO- "http://$SANDBOX_ADDRESS:8080/revision" | grep -Fx "$TARGET_REVISION"']
        beforeRoll:
          - name: settings
            apply:
              objects:
                - {apiVersion: v1, kind: ConfigMap, metadata: {name: agent-settings}, data: {mode: fast}}
          - name: nothing-else-has-failed
            prometheus:
              address: http://prometheus.monitoring.svc:9090
              query: count(d8_sandbox_rollout_phase{namespace="${namespace}", pool!="${pool}", phase="Failed"}) or vector(0)
              condition: "== 0"
              count: 2
              interval: 2s
        verify:
          - name: pool-is-full
            fields:
              - of: Pool
                path: .status.readyReplicas
                default: 0
                operator: ">="
                valueFrom: {of: Pool, path: .spec.replicas}
          - name: members-are-ready
            analysisTemplate:
              name: ready-members
              args: {namespace: "${namespace}", pool: "${pool}"}
---
apiVersion: argoproj.io/v1alpha1
kind: AnalysisTemplate
metadata:
  name: ready-members
  namespace: checked
spec:
  args: [{name: namespace}, {name: pool}]
  metrics:
    - name: ready
      initialDelay: 5s
      successCondition: result[0] > 0
      provider:
        prometheus:
          address: http://prometheus.monitoring.svc:9090
          query: sum(d8_sandbox_rollout_members{namespace="{{args.namespace}}", pool="{{args.pool}}", ready="true"})
