version: "2"
run:
  timeout: 15m
linters:
  default: standard
  enable: [bodyclose, copyloopvar, depguard, errorlint, forbidigo, gosec, misspell, nilerr, nolintlint, revive, unconvert, unparam]
  settings:
    # The packages that decide, and every package of ours that they may import, use no client, hook runtime or clock.
    depguard:
      rules:
        pure:
          list-mode: lax
          files: ['!$test', '**/api/v1alpha1/*.go', '**/internal/{agentsandbox,calendar,canary,checksum,claimed,clip,expr,fleet,revision,rollout,settings,snapshot,tree}/*.go']
          allow:
            - github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1$
            - github.com/sandbox-rollout/sandbox-rollout/internal/agentsandbox$
            - github.com/sandbox-rollout/sandbox-rollout/internal/calendar$
            - github.com/sandbox-rollout/sandbox-rollout/internal/canary$
            - github.com/sandbox-rollout/sandbox-rollout/internal/checksum$
            - github.com/sandbox-rollout/sandbox-rollout/internal/clip$
            - github.com/sandbox-rollout/sandbox-rollout/internal/expr$
            - github.com/sandbox-rollout/sandbox-rollout/internal/fleet$
            - github.com/sandbox-rollout/sandbox-rollout/internal/revision$
            - github.com/sandbox-rollout/sandbox-rollout/internal/rollout$
            - github.com/sandbox-rollout/sandbox-rollout/internal/settings$
            - github.com/sandbox-rollout/sandbox-rollout/internal/snapshot$
            - github.com/sandbox-rollout/sandbox-rollout/internal/tree$
            - k8s.io/client-go/util/jsonpath$
          deny:
            - {pkg: github.com/sandbox-rollout, desc: it is not one of the pure packages}
            - {pkg: k8s.io/client-go, desc: a client}
            - {pkg: sigs.k8s.io/controller-runtime, desc: a client}
            - {pkg: net/http, desc: a client}
            - {pkg: github.com/flant, desc: the hook runtime}
            - {pkg: github.com/deckhouse, desc: the hook runtime}
            - {pkg: k8s.io/utils/clock, desc: a clock}
    forbidigo:
      forbid:
        - {pattern: '^(time\.(Now|Since|Until|Sleep|After.*|New(Timer|Ticker))|metav1\.Now(Micro)?)$', msg: take the time from what was observed}
    gosec:
      excludes:
        - G703 # The runtime names a hook's files in its environment.
  exclusions:
    generated: strict
    rules:
      - path-except: '^internal/(agentsandbox|calendar|canary|checksum|claimed|clip|expr|fleet|revision|rollout|settings|snapshot|tree)/'
        linters: [forbidigo]
      # Tests and build tools start programs and read files by design.
      - path: '(^test/|^tools/|_test\.go$)'
        linters: [gosec]
      # A story names its pool even where there is only one.
      - path: ^test/e2e/
        linters: [unparam]
formatters:
  enable: [gofmt]
