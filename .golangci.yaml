version: "2"
run:
  timeout: 30m
linters:
  default: standard
  enable: [bodyclose, copyloopvar, depguard, errorlint, forbidigo, gosec, lll, misspell, nilerr, nolintlint, revive, unconvert, unparam]
  settings:
    # A folder of internal/ imports only from those before it in docs/development.md.
    depguard:
      rules:
        # What decides, and all that it may import, uses no client, hook runtime or clock.
        pure:
          list-mode: lax
          files: ['!$test', '**/api/v1alpha1/*.go', '**/internal/{model,decide}/**']
          allow: [k8s.io/client-go/util/jsonpath$]
          deny:
            - {pkg: k8s.io/client-go, desc: a client}
            - {pkg: sigs.k8s.io/controller-runtime, desc: a client}
            - {pkg: net/http, desc: a client}
            - {pkg: github.com/flant, desc: the hook runtime}
            - {pkg: github.com/deckhouse, desc: the hook runtime}
            - {pkg: k8s.io/utils/clock, desc: a clock}
        api:
          files: ['**/api/**']
          deny: [{pkg: github.com/sandbox-rollout/sandbox-rollout/internal, desc: it comes later}]
        before-decide:
          files: ['!$test', '**/internal/model/**']
          deny: [{pkg: github.com/sandbox-rollout/sandbox-rollout/internal/decide, desc: it comes later}]
        before-cluster:
          files: ['!$test', '**/internal/{model,decide}/**']
          deny: [{pkg: github.com/sandbox-rollout/sandbox-rollout/internal/cluster, desc: it comes later}]
        before-steps:
          files: ['!$test', '**/internal/{model,decide,cluster}/**']
          deny: [{pkg: github.com/sandbox-rollout/sandbox-rollout/internal/steps, desc: it comes later}]
        before-delivery:
          files: ['!$test', '**/internal/{model,decide,cluster,steps}/**']
          deny: [{pkg: github.com/sandbox-rollout/sandbox-rollout/internal/delivery, desc: it comes later}]
        before-controller:
          files: ['!$test', '**/internal/{model,decide,cluster,steps,delivery}/**']
          deny: [{pkg: github.com/sandbox-rollout/sandbox-rollout/internal/controller, desc: it comes later}]
        before-operator:
          files: ['!$test', '**/internal/{model,decide,cluster,steps,delivery,controller}/**']
          deny: [{pkg: github.com/sandbox-rollout/sandbox-rollout/internal/operator, desc: it comes later}]
        before-plugin:
          files: ['!$test', '**/internal/{model,decide,cluster,steps,delivery,controller,operator}/**']
          deny: [{pkg: github.com/sandbox-rollout/sandbox-rollout/internal/plugin, desc: it comes later}]
    forbidigo:
      forbid:
        - {pattern: '^(time\.(Now|Since|Until|Sleep|After.*|New(Timer|Ticker))|metav1\.Now(Micro)?)$', msg: take the time from what was observed}
    lll: {line-length: 140, tab-width: 4}
    gosec:
      excludes:
        - G703 # The runtime names a hook's files in its environment.
  exclusions:
    generated: strict
    rules:
      - path-except: '^internal/(model|decide)/'
        linters: [forbidigo]
      # Tests and build tools start programs and read files by design.
      - path: '(^test/|^tools/|_test\.go$)'
        linters: [gosec]
      # A test's table has a case on each line, and a marker cannot be broken.
      - path: '(^test/|_test\.go$)'
        linters: [lll]
      - source: '^\s*// \+kubebuilder'
        linters: [lll]
      # A story names its pool even where there is only one.
      - path: ^test/e2e/
        linters: [unparam]
formatters:
  enable: [gofmt]
