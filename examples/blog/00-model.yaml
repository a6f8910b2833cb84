apiVersion: v1
kind: Namespace
metadata:
  name: blog
---
apiVersion: hookline.dev/v1alpha1
kind: Model
metadata:
  name: blog
spec:
  removal:
    storage: Release
