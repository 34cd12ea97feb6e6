# One template for four pools. Change `revision` or `image.tag` once: the canary takes it first,
# then staging, and the tenants after it has soaked there. The four namespaces must exist.
apiVersion: deckhouse.io/v1alpha1
kind: ModuleConfig
metadata:
  name: sandbox-rollout
spec:
  enabled: true
  version: 1
  settings:
    maxConcurrentReplacements: 100
    templates:
      agent:
        revision: rev-1
        image: {tag: "1.36"}
        spec:
          podTemplate:
            spec:
              containers:
                - name: agent
                  image: public.ecr.aws/docker/library/busybox
                  command: [sleep, infinity]
                  resources:
                    requests: {cpu: 10m, memory: 16Mi}
    pools:
      - namespace: canary
        name: agent-pool
        template: agent
        replicas: 1
      - namespace: staging
        name: agent-pool
        template: agent
        replicas: 2
        after: {pools: [canary/agent-pool]}
      # An autoscaler owns this pool's size, so `replicas` is left out.
      - namespace: tenant-a
        name: agent-pool
        template: agent
        after: {pools: [staging/agent-pool], soak: 10m}
        strategy: {maxAge: 24h}
      - namespace: tenant-b
        name: agent-pool
        template: agent
        replicas: 3
        after: {pools: [staging/agent-pool], soak: 1h, approval: true}
        overrides:
          podTemplate:
            spec:
              containers:
                - name: agent
                  resources:
                    requests: {memory: 64Mi}
      # Pools that teams apply themselves, and label, are watched.
      - selector: {matchLabels: {sandbox-rollout: watch}}
