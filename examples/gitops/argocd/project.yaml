# Confines a repository to one model. Point sourceRepos at your own repository.
apiVersion: argoproj.io/v1alpha1
kind: AppProject
metadata:
  name: shop
  namespace: argocd
spec:
  sourceRepos: [https://git.example.org/platform/hookline.git]
  destinations:
    - {server: https://kubernetes.default.svc, namespace: shop}
  # A Model is cluster-scoped, and sets how much trust its charms may have. To keep that from those who can commit,
  # remove its line here, and apply the Model yourself. Argo CD before 3.3 ignores the names.
  clusterResourceWhitelist:
    - {group: "", kind: Namespace, name: shop}
    - {group: hookline.dev, kind: Model, name: shop}
  roles:
    - name: on-call
      description: Looks, syncs, and runs Hookline's actions. Cannot edit or delete.
      policies:
        - p, proj:shop:on-call, applications, get, shop/*, allow
        - p, proj:shop:on-call, applications, sync, shop/*, allow
        - p, proj:shop:on-call, applications, action/hookline.dev/*, shop/*, allow
        - p, proj:shop:on-call, logs, get, shop/*, allow
