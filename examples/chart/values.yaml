replicas: 4
image:
  repository: public.ecr.aws/docker/library/busybox
  tag: "1.36"
# With false, every edit of the template is live at once.
guarded: true
