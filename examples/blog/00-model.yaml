apiVersion: v1
kind: Namespace
metadata:
  name: blog
  annotations:
    # Argo CD deletes the earliest wave last, so the pods are still there for their teardown hooks.
    argocd.argoproj.io/sync-wave: "-2"
---
apiVersion: hookline.dev/v1alpha1
kind: Model
metadata:
  name: blog
  annotations:
    argocd.argoproj.io/sync-wave: "-1"
spec:
  removal:
    storage: Release
