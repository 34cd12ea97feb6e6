apiVersion: v2
name: sandbox-rollout
description: Rolls agent-sandbox warm pools to a new revision without draining them.
version: 0.3.0
