# Hookline itself. Point repoURL at your own repository, and image.repository at your own registry.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: hookline
  namespace: argocd
  finalizers: [resources-finalizer.argocd.argoproj.io]
spec:
  project: default
  source:
    repoURL: https://git.example.org/platform/hookline.git
    targetRevision: HEAD
    path: charts/hookline
    helm:
      valuesObject:
        image: {repository: registry.example.org/hookline}
  destination:
    server: https://kubernetes.default.svc
    namespace: hookline-system
  syncPolicy:
    automated: {prune: true, selfHeal: true}
    retry: {limit: 5, refresh: true}
    syncOptions:
      - CreateNamespace=true
      - ServerSideApply=true
