{{- if .Values.clusterRole }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ .Release.Namespace }}-{{ .Release.Name }}
{{- end }}
{{- if .Values.definition }}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: widgets.{{ .Release.Namespace }}.test
spec:
  group: {{ .Release.Namespace }}.test
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
{{- end }}
{{- if .Values.namespace }}
---
apiVersion: v1
kind: Namespace
metadata:
  name: {{ .Release.Namespace }}-own
{{- end }}
