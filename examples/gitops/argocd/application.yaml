# Argo CD's kind Application, not Hookline's. Point repoURL at your own repository.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: shop
  namespace: argocd
  finalizers: [resources-finalizer.argocd.argoproj.io]
spec:
  project: default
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
    syncOptions:
      - CreateNamespace=true
      - ServerSideApply=true
      # For a first sync that runs beside Hookline's own installation.
      - SkipDryRunOnMissingResource=true
