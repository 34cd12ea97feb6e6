replicas: 4
image:
  repository: public.ecr.aws/docker/library/busybox
  tag: "1.36"
# fast or careful. With any other, the sandbox never gets Ready.
mode: fast
# With false, every edit of the template is live at once.
guarded: true
