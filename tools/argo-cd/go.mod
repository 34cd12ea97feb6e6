module github.com/sandbox-rollout/sandbox-rollout/tools/argo-cd

go 1.26.0

// Only its CRD is used.
require github.com/argoproj/argo-cd/v3 v3.3.19
