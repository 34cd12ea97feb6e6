# A pushed image rolls through staging, and then becomes a pull request for a pool that is kept in Git.
# The Secrets `registry` and `git` are in the module's namespace.
apiVersion: deckhouse.io/v1alpha1
kind: ModuleConfig
metadata:
  name: sandbox-rollout
spec:
  enabled: true
  version: 1
  settings:
    templates:
      agent:
        image:
          repository: example.com/team/agent
          follow: {semver: ">=1.4 <2", secretName: registry}
        spec:
          podTemplate:
            spec:
              containers:
                - name: agent
    pools:
      - {namespace: staging, name: agent-pool, template: agent, replicas: 2}
      - namespace: prod
        name: agent-pool
        after: {pools: [staging/agent-pool], soak: 1h}
        git:
          repo: https://github.com/example/deploy.git
          secretName: git
          pullRequest: {provider: GitHub}
          updates:
            - {file: prod/values.yaml, key: image.tag, value: Tag}
