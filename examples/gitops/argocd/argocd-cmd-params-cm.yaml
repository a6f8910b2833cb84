# Ends a sync that waits where no health check is asked, such as for a prune whose teardown hook fails. Until it ends,
# Argo CD applies no later commit. This holds for every sync, and kills a sync hook that is still running, so keep it
# above your longest rollout and migration together.
#
#   kubectl patch configmap argocd-cmd-params-cm -n argocd --patch-file examples/gitops/argocd/argocd-cmd-params-cm.yaml
#
# Then restart the application controller. With Argo CD's own Helm chart, put this key under configs.params instead.
data:
  controller.sync.timeout.seconds: "3600"
