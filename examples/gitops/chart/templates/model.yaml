apiVersion: hookline.dev/v1alpha1
kind: Model
metadata:
  name: {{ quote .Release.Namespace }}
  annotations:
    # First in, and last out.
    argocd.argoproj.io/sync-wave: "-1"
spec:
  # Without a decision, a prune of anything that has volumes is refused.
  removal: {storage: Release}
