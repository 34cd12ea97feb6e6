version: "2"
run:
  timeout: 15m
linters:
  default: standard
  enable: [bodyclose, copyloopvar, errorlint, gosec, misspell, nilerr, nolintlint, revive, unconvert, unparam]
  settings:
    gosec:
      # Fixed orders of work and ports are shuffled for fairness, not for secrecy.
      excludes: [G404]
  exclusions:
    generated: strict
    rules:
      # Tests and build tools start programs and read files by design.
      - path: '(^test/|^tools/|_test\.go$)'
        linters: [gosec]
formatters:
  enable: [gofmt]
