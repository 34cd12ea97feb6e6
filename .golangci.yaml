version: "2"
run:
  timeout: 15m
linters:
  default: standard
  enable: [bodyclose, copyloopvar, errorlint, gosec, misspell, nilerr, nolintlint, revive, unconvert, unparam]
  settings:
    gosec:
      excludes:
        - G404 # Work is shuffled for fairness, not for secrecy.
        - G703 # The runtime names a hook's files in its environment.
  exclusions:
    generated: strict
    rules:
      # Tests and build tools start programs and read files by design.
      - path: '(^test/|^tools/|_test\.go$)'
        linters: [gosec]
      # A story names its pool even where there is only one.
      - path: ^test/e2e/
        linters: [unparam]
formatters:
  enable: [gofmt]
