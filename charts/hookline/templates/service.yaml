apiVersion: v1
kind: Service
metadata:
  name: {{ include "hookline.name" . }}
  namespace: {{ quote .Release.Namespace }}
  labels:
    {{- include "hookline.labels" . | nindent 4 }}
spec:
  selector:
    {{- include "hookline.selector" . | nindent 4 }}
  ports:
    - {name: agents, port: 443, targetPort: agents}
    - {name: metrics, port: 8080, targetPort: metrics}
