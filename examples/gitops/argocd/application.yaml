# Argo CD's kind Application, not Hookline's. Point repoURL at your own repository.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: shop
  namespace: argocd
  finalizers: [resources-finalizer.argocd.argoproj.io]
spec:
  project: shop
  source:
    repoURL: https://git.example.org/platform/hookline.git
    targetRevision: HEAD
    path: examples/gitops/chart
    helm:
      valuesObject:
        greeting: Hello from Argo CD
        migrateAfterSync: true
  destination:
    server: https://kubernetes.default.svc
    namespace: shop
  syncPolicy:
    automated: {prune: true, selfHeal: true}
    # With refresh (Argo CD 3.2), each retry takes the newest commit, so a fix does not queue behind the fault.
    retry:
      limit: 10
      refresh: true
      backoff: {duration: 2s, factor: 2, maxDuration: 1m}
    syncOptions:
      - CreateNamespace=true
      - ServerSideApply=true
      # For a first sync that runs beside Hookline's own installation.
      - SkipDryRunOnMissingResource=true
