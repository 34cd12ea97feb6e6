-- Argo CD's health check for a PoolPolicy or a PoolRollout. docs/gitops.md says where it goes.
local status = obj.status or {}
local expected = (obj.metadata.annotations or {})["sandbox.deckhouse.io/expected-revision"]

if status.observedGeneration ~= obj.metadata.generation then
  return { status = "Progressing", message = "sandbox-rollout has not seen this yet" }
end
-- A status from before the sync says nothing about the revision that it brought.
if expected ~= nil and expected ~= status.targetRevision and status.reason ~= "InvalidSettings" then
  return { status = "Progressing", message = "waiting for " .. expected .. ": " .. status.message }
end
if status.phase == "Failed" then
  return { status = "Degraded", message = status.message }
end
if status.phase == "Paused" then
  return { status = "Suspended", message = status.message }
end
for _, condition in ipairs(status.conditions or {}) do
  if condition.type == "Ready" and condition.status == "True" then
    return { status = "Healthy", message = status.message }
  end
end
return { status = "Progressing", message = status.message }
