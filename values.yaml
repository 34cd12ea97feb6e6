sandboxRollout:
  internal: {}
