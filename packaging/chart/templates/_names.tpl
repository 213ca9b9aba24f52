{{/* A StatefulSet's name has room for 52 characters. */}}
{{- define "parley.name" -}}
{{ .Release.Name | trunc 52 | trimSuffix "-" }}
{{- end }}

{{- define "parley.sandboxNamespace" -}}
{{- $default := printf "%s-%s-sandboxes" .Release.Namespace .Release.Name }}
{{- if eq .Release.Namespace .Release.Name }}
{{- $default = printf "%s-sandboxes" .Release.Name }}
{{- end }}
{{- .Values.sandboxes.namespace | default $default }}
{{- end }}

{{- define "parley.selector" -}}
app.kubernetes.io/name: parley
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/component: server
{{- end }}

{{- define "parley.labels" -}}
app.kubernetes.io/name: parley
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ .Chart.Name }}-{{ .Chart.Version }}
{{- end }}

{{/* The metadata of an object beside the servers. */}}
{{- define "parley.metadata" -}}
name: {{ include "parley.name" . | quote }}
namespace: {{ .Release.Namespace | quote }}
labels: {{- include "parley.labels" . | nindent 2 }}
{{- end }}
