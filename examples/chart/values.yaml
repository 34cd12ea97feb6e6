replicas: 4
image:
  repository: public.ecr.aws/docker/library/busybox
  tag: "1.36"
# fast or careful. With any other, the sandbox never gets Ready.
mode: fast
podAnnotations: {}
# With false, every edit of the template is live at once.
guarded: true
# More keys of the PoolPolicy, such as preflight.steps.
policy: {}
helm3:
  # Helm 4 needs only --wait.
  wait: false
  kubectlImage: registry.k8s.io/kubectl:v1.34.3
