apiVersion: v1
kind: ConfigMap
metadata: {{- include "parley.metadata" . | nindent 2 }}
data:
  parley.yaml: | {{- include "parley.config" . | nindent 4 }}
