# Teaches Argo CD the health of Hookline's kinds. Without it, every one of them counts as healthy at once.
#
#   kubectl patch configmap argocd-cm -n argocd --patch-file examples/gitops/argocd/argocd-cm.yaml
#
# With Argo CD's own Helm chart, put these keys under configs.cm instead.
data:
  resource.customizations.health.hookline.dev_Model: &health |
    local status = obj.status or {}
    local conditions = {}
    for _, condition in ipairs(status.conditions or {}) do
      conditions[condition.type] = condition
    end

    -- The status of an older generation counts for nothing.
    local ready = conditions.Ready
    if ready == nil or status.observedGeneration ~= obj.metadata.generation then
      return { status = "Progressing", message = "its latest change has not been seen yet" }
    end

    local health = "Progressing"
    if ready.status == "True" then
      health = "Healthy"
    elseif conditions.Stalled ~= nil then
      health = "Degraded"
    elseif ready.reason == "Paused" or ready.reason == "RolloutPaused" then
      health = "Suspended"
    end
    return { status = health, message = ready.message }
  resource.customizations.health.hookline.dev_Application: *health
  resource.customizations.health.hookline.dev_Relation: *health
  resource.customizations.health.hookline.dev_Action: *health
  resource.customizations.health.hookline.dev_Unit: *health
