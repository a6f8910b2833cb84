apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "hookline.name" . }}
  namespace: {{ quote .Release.Namespace }}
  labels:
    {{- include "hookline.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicaCount }}
  selector:
    matchLabels:
      {{- include "hookline.selector" . | nindent 6 }}
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  template:
    metadata:
      labels:
        {{- merge (include "hookline.selector" . | fromYaml) (.Values.podLabels | default dict) | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations: {{ toJson . }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "hookline.name" . }}
      enableServiceLinks: false
      securityContext:
        {{- include "hookline.podSecurity" . | nindent 8 }}
      {{- include "hookline.placement" . | nindent 6 }}
      {{- with .Values.affinity }}
      affinity: {{ toJson . }}
      {{- end }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "hookline.selector" . | nindent 14 }}
      containers:
        - name: operator
          image: {{ include "hookline.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          env:
            - name: HOOKLINE_SETTINGS
              value: {{ include "hookline.settings" . | quote }}
            - name: POD_IP
              valueFrom: {fieldRef: {fieldPath: status.podIP}}
          ports:
            - {name: agents, containerPort: 8443}
            - {name: metrics, containerPort: 8080}
          startupProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 1
            timeoutSeconds: 5
            failureThreshold: 600
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
            failureThreshold: 6
          resources: {{ toJson .Values.resources }}
          securityContext:
            {{- include "hookline.containerSecurity" . | nindent 12 }}
          volumeMounts:
            - {name: cache, mountPath: /var/cache/hookline}
            - {name: metrics-token, mountPath: /var/run/secrets/hookline.dev/metrics, readOnly: true}
      volumes:
        - name: cache
          emptyDir: {}
        - name: metrics-token
          secret: {secretName: {{ include "hookline.name" . }}-metrics, optional: true}
