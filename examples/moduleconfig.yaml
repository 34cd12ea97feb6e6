# One managed pool of two. Change `revision`, or anything under `spec`, to roll it.
# The namespace and the RuntimeClass must exist; drop runtimeClassName if you have none.
apiVersion: deckhouse.io/v1alpha1
kind: ModuleConfig
metadata:
  name: sandbox-rollout
spec:
  enabled: true
  version: 1
  settings:
    templates:
      rollout-agent:
        revision: rev-1
        spec:
          podTemplate:
            metadata:
              annotations:
                sandbox.amazonaws.com/network-isolated: "true"
                karpenter.sh/do-not-disrupt: "true"
            spec:
              runtimeClassName: isolated-sandbox
              containers:
                - name: agent
                  image: public.ecr.aws/docker/library/busybox:1.36
                  # Whoever claims the sandbox can read from this file which revision it booted.
                  command: [sh, -c, 'echo -n "$TEMPLATE_REVISION" >/tmp/template-revision && sleep infinity']
    pools:
      - namespace: agents
        name: rollout-agent-pool
        template: rollout-agent
        replicas: 2
