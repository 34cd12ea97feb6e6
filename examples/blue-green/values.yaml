# The version of the application and of its sandboxes.
version: "1.36"
replicas: 4
sandboxImage: public.ecr.aws/docker/library/busybox
# The application here is a script, which needs a shell and kubectl.
applicationImage: alpine/kubectl:1.34.1
