# These share a sync wave: api is blocked until it is related, so a later wave would never begin.
apiVersion: hookline.dev/v1alpha1
kind: Application
metadata:
  name: api
  namespace: {{ quote .Release.Namespace }}
spec:
  scale: {{ .Values.scale }}
  config: {{ merge (dict "greeting" .Values.greeting) .Values.config | toJson }}
  charm:
    {{- include "shop.charm" (list $ "api") | nindent 4 }}
---
apiVersion: hookline.dev/v1alpha1
kind: Application
metadata:
  name: db
  namespace: {{ quote .Release.Namespace }}
  annotations:
    # Argo CD compares no hooks, so without this a commit that changes only the migration would start no sync.
    checksum/migrate: {{ include (print .Template.BasePath "/migrate.yaml") . | sha256sum | quote }}
spec:
  charm:
    {{- include "shop.charm" (list $ "db") | nindent 4 }}
---
apiVersion: hookline.dev/v1alpha1
kind: Relation
metadata:
  name: api-db
  namespace: {{ quote .Release.Namespace }}
spec:
  endpoints: [api, db]
