apiVersion: hookline.dev/v1alpha1
kind: Relation
metadata:
  name: web-backend
  namespace: blog
spec:
  endpoints: [web, backend]
