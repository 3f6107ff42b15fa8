apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-setup
  annotations: {helm.sh/hook: pre-install}
{{- if .Values.hooks }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ .Release.Name }}-backup
  annotations: {helm.sh/hook: "pre-delete,post-delete"}
spec:
  template:
    spec: {restartPolicy: Never, containers: [{name: main, image: never-pulled}]}
{{- end }}
