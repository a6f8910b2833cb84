- metadata:
    name: backup-results-b5c41
    namespace: blog
    labels:
      app.kubernetes.io/managed-by: hookline
      hookline.dev/model: blog
      hookline.dev/model-uuid: 00000000-0000-4000-8000-000000000000
    annotations:
      hookline.dev/for: Action/backup
    ownerReferences:
      - apiVersion: hookline.dev/v1alpha1
        kind: Action
        name: backup
        uid: owner
  data:
    password: cA==
- metadata:
    name: shop-db
    namespace: blog
    labels:
      app.kubernetes.io/managed-by: hookline
      hookline.dev/model: blog
      hookline.dev/model-uuid: 00000000-0000-4000-8000-000000000000
    annotations:
      hookline.dev/for: Relation/backup
    ownerReferences:
      - apiVersion: hookline.dev/v1alpha1
        kind: Relation
        name: backup
        uid: owner
  data:
    password: cA==
