apiVersion: v1
kind: Service
metadata: {{- include "parley.metadata" . | nindent 2 }}
spec:
  selector: {{- include "parley.selector" . | nindent 4 }}
  ports:
    - {name: http, port: 7700, targetPort: http}
    {{- if .Values.config.wake }}
    - {name: wake, port: 7701, targetPort: wake}
    {{- end }}
{{- with .Values.allowFrom }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "parley.metadata" $ | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "parley.selector" $ | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - from:
        # The servers pass terminals and previews on to each other.
        - podSelector:
            matchLabels: {{- include "parley.selector" $ | nindent 14 }}
        {{- toYaml . | nindent 8 }}
{{- end }}
{{- if .Values.ingress.enabled }}
{{- $hosts := list (urlParse (toString .Values.config.public_url)).hostname }}
{{- with .Values.config.preview_domain }}
{{- $hosts = append $hosts (printf "*.%s" .) }}
{{- end }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {{- include "parley.metadata" . | nindent 2 }}
  annotations: {{- toYaml .Values.ingress.annotations | nindent 4 }}
spec:
  {{- with .Values.ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- with .Values.ingress.tlsSecret }}
  tls: [{secretName: {{ quote . }}, hosts: {{ toJson $hosts }}}]
  {{- end }}
  rules:
    {{- range $hosts }}
    - host: {{ quote . }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service: {name: {{ include "parley.name" $ | quote }}, port: {name: http}}
    {{- end }}
{{- end }}
