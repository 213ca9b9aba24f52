{{- if include "parley.usesPods" . }}
{{- $name := include "parley.name" . }}
{{- $namespace := include "parley.sandboxNamespace" . | quote }}
{{- if .Values.sandboxes.createNamespace }}
apiVersion: v1
kind: Namespace
metadata:
  name: {{ $namespace }}
  labels: {{- include "parley.labels" . | nindent 4 }}
    pod-security.kubernetes.io/enforce: {{ .Values.sandboxes.podSecurity }}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ quote $name }}
  namespace: {{ $namespace }}
  labels: {{- include "parley.labels" . | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [create, get, list, watch, patch, delete]
  # A WebSocket begins with a GET.
  - apiGroups: [""]
    resources: [pods/exec]
    verbs: [create, get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ quote $name }}
  namespace: {{ $namespace }}
  labels: {{- include "parley.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ quote $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ quote $name }}, namespace: {{ quote .Release.Namespace }}}
---
# A sandbox has no network. All that it needs comes over its exec stream.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ $name }}-sandbox
  namespace: {{ $namespace }}
  labels: {{- include "parley.labels" . | nindent 4 }}
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/component: parley-sandbox}
  policyTypes: [Ingress, Egress]
---
# The witness runs no agent. It shows that the address which a sandbox fails to reach can be reached.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ $name }}-witness
  namespace: {{ $namespace }}
  labels: {{- include "parley.labels" . | nindent 4 }}
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/component: parley-witness}
  policyTypes: [Ingress, Egress]
  egress: [{}]
{{- end }}
