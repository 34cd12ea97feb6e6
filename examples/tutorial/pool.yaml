apiVersion: extensions.agents.x-k8s.io/v1beta1
kind: SandboxTemplate
metadata:
  name: my-template
spec:
  podTemplate:
    spec:
      containers:
        - name: agent
          image: public.ecr.aws/docker/library/busybox:1.36
          command: [sleep, infinity]
          env: [{name: TEMPLATE_REVISION, value: rev-1}]
          readinessProbe:
            exec: {command: ["true"]}
---
apiVersion: extensions.agents.x-k8s.io/v1beta1
kind: SandboxWarmPool
metadata:
  name: my-pool
spec:
  replicas: 2
  sandboxTemplateRef: {name: my-template}
