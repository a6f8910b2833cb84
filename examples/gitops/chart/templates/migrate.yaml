{{- if .Values.migrateAfterSync }}
# An Action runs once, so each sync deletes the last one and makes another. If it fails, so does the sync, and it runs
# again only once db's charm, config or hookline.dev/rerun annotation has changed.
apiVersion: hookline.dev/v1alpha1
kind: Action
metadata:
  name: migrate
  namespace: {{ quote .Release.Namespace }}
  annotations:
    argocd.argoproj.io/hook: PostSync
    argocd.argoproj.io/hook-delete-policy: BeforeHookCreation
spec:
  unit: db/leader
  name: migrate
  timeout: 10m
{{- end }}
