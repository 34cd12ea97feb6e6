name: sandbox-rollout
weight: 900
stage: Preview
namespace: d8-sandbox-rollout
descriptions:
  en: Locks a Secret while an agent-sandbox warm pool is not on its revision, and replaces its members without draining it.
requirements:
  deckhouse: ">= 1.71"
disable:
  confirmation: true
  message: >-
    Disabling the module removes every lock, and deletes each managed warm pool whose deletionPolicy is Delete.
    Claimed sandboxes stay.
