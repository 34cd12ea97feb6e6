name: sandbox-rollout
weight: 900
stage: Preview
subsystems: [cluster]
namespace: d8-sandbox-rollout
descriptions:
  en: Locks a Secret while an agent-sandbox warm pool is not on its revision, and replaces its members without draining it.
  ru: Блокирует Secret, пока тёплый пул agent-sandbox не перешёл на свою ревизию, и заменяет его песочницы, не опустошая пул.
requirements:
  deckhouse: ">= 1.71"
disable:
  confirmation: true
  # Deckhouse reads `message` before 1.77, and `messages` since.
  message: &message >-
    Disabling the module removes every lock. With `enabled: false` it also deletes each managed warm pool whose
    deletionPolicy is Delete. Claimed sandboxes stay.
  messages:
    en: *message
    ru: >-
      Отключение модуля удаляет все блокировки. При `enabled: false` удаляется и каждый управляемый тёплый пул
      с deletionPolicy Delete. Выданные песочницы остаются.
