apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name }}
stringData: {password: {{ .Values.password }}}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name }}-kept
  annotations: {helm.sh/resource-policy: keep}
---
# Helm spares an object that has any policy at all.
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-odd
  annotations: {helm.sh/resource-policy: retain}
{{- if or .Values.extra .Values.adopt }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Values.adopt | default (print .Release.Name "-" .Values.extra) }}
{{- end }}
