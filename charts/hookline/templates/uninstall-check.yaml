# Helm names this Job when it fails, so the name is the reason.
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ include "hookline.name" . }}-no-uninstall-while-models-exist
  namespace: {{ quote .Release.Namespace }}
  labels:
    {{- include "hookline.labels" . | nindent 4 }}
  annotations:
    helm.sh/hook: pre-delete
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
    helm.sh/hook-output-log-policy: hook-failed
spec:
  backoffLimit: 0
  activeDeadlineSeconds: 120
  ttlSecondsAfterFinished: 600
  template:
    spec:
      restartPolicy: Never
      serviceAccountName: {{ include "hookline.name" . }}
      securityContext:
        {{- include "hookline.podSecurity" . | nindent 8 }}
      {{- include "hookline.placement" . | nindent 6 }}
      containers:
        - name: check
          image: {{ include "hookline.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args: [check-uninstall, {{ quote .Release.Namespace }}, {{ quote .Release.Name }}]
          env:
            - name: HOOKLINE_SETTINGS
              value: {{ include "hookline.settings" . | quote }}
          resources: {{ toJson .Values.resources }}
          securityContext:
            {{- include "hookline.containerSecurity" . | nindent 12 }}
