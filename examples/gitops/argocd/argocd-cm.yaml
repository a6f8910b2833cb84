# Teaches Argo CD the health of Hookline's kinds, and adds actions to their menus.
#
#   kubectl patch configmap argocd-cm -n argocd --patch-file examples/gitops/argocd/argocd-cm.yaml
#
# With Argo CD's own Helm chart, put these keys under configs.cm instead.
data:
  resource.customizations.health.hookline.dev_Model: &health |
    local os = require("os")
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

    local message = ready.message
    if status.drift ~= nil then
      message = message .. "; set outside Git: " .. table.concat(status.drift, ", ")
    end

    -- A Model's Ready sums up what is in it, and must not hold back the later wave that has the fix.
    if ready.status == "True" or status.operational == true then
      return { status = "Healthy", message = message }
    end
    if conditions.Stalled ~= nil then
      return { status = "Degraded", message = message }
    end

    -- Argo CD takes no new commit while a sync waits, so every wait has a deadline. These are the short ones.
    local needsAPerson = {
      NamespaceNotFound = true, ModelNotFound = true, ApplicationNotFound = true, UnitNotFound = true,
      SecretNotFound = true, SecretKeyNotFound = true, ConfigMapNotFound = true, VolumeNotFound = true, NotOffered = true,
      CharmUnavailable = true, ResourceUnavailable = true, ImagePull = true, CrashLoop = true, ContainerError = true,
      QuotaExceeded = true, PodSecurity = true, PodRefused = true, Paused = true,
    }
    local seconds = tonumber((obj.metadata.annotations or {})["hookline.dev/progress-deadline-seconds"] or "")
      or (needsAPerson[ready.reason] and 30)
      or 600
    -- Argo CD's os.date formats a given time in the local zone, so it is given UTC's clock as a local time.
    local limit = os.date("%Y-%m-%dT%H:%M:%S", os.time(os.date("!*t")) - seconds) .. "Z"
    -- A running Action has its own timeout. Argo CD would kill one that it took for failed.
    if ready.reason ~= "Running" and (conditions.Reconciling or ready).lastTransitionTime <= limit then
      return { status = "Degraded", message = "for over " .. seconds .. " s: " .. message }
    end

    local isPaused = ready.reason == "Paused" or ready.reason == "RolloutPaused"
    return { status = isPaused and "Suspended" or "Progressing", message = message }
  resource.customizations.health.hookline.dev_Application: *health
  resource.customizations.health.hookline.dev_Relation: *health
  resource.customizations.health.hookline.dev_Action: *health
  resource.customizations.health.hookline.dev_Unit: *health

  # Each action sets an annotation, which a sync leaves alone.
  resource.customizations.actions.hookline.dev_Model: &actions |
    discovery.lua: |
      local paused = (obj.metadata.annotations or {})["hookline.dev/paused"] or "false"
      local actions = { pause = { disabled = paused ~= "false" }, resume = { disabled = paused == "false" } }
      if obj.kind == "Application" then
        actions["roll"] = { disabled = false }
        actions["allow-rerun"] = { disabled = false }
      end
      return actions
    definitions:
      - name: pause
        action.lua: |
          obj.metadata.annotations = obj.metadata.annotations or {}
          obj.metadata.annotations["hookline.dev/paused"] = "true"
          return obj
      - name: resume
        action.lua: |
          obj.metadata.annotations = obj.metadata.annotations or {}
          obj.metadata.annotations["hookline.dev/paused"] = "false"
          return obj
      - name: roll
        action.lua: |
          local os = require("os")
          obj.metadata.annotations = obj.metadata.annotations or {}
          obj.metadata.annotations["hookline.dev/roll"] = os.date("!%Y-%m-%dT%H:%M:%SZ")
          return obj
      - name: allow-rerun
        action.lua: |
          local os = require("os")
          obj.metadata.annotations = obj.metadata.annotations or {}
          obj.metadata.annotations["hookline.dev/rerun"] = os.date("!%Y-%m-%dT%H:%M:%SZ")
          return obj
  resource.customizations.actions.hookline.dev_Application: *actions
  resource.customizations.actions.hookline.dev_Unit: |
    discovery.lua: |
      local isWell = ((obj.status or {}).agent or {}).state ~= "error"
      return { ["resolve"] = { disabled = isWell }, ["resolve-skip"] = { disabled = isWell } }
    definitions:
      - name: resolve
        action.lua: |
          obj.metadata.annotations = obj.metadata.annotations or {}
          obj.metadata.annotations["hookline.dev/resolve"] = "retry"
          return obj
      - name: resolve-skip
        action.lua: |
          obj.metadata.annotations = obj.metadata.annotations or {}
          obj.metadata.annotations["hookline.dev/resolve"] = "skip"
          return obj
