{{/* Parley's configuration: the owner's, with the keys that the chart sets. */}}
{{- define "parley.config" -}}
{{- include "parley.check" . }}
{{- $config := deepCopy .Values.config }}
{{- $_ := set $config "listen" "0.0.0.0:7700" }}
{{- /* The volume's own folder is root's, and the server closes its data folder to others. */}}
{{- $_ = set $config "data_dir" "/data/parley" }}
{{- if $config.wake }}
{{- $_ = set $config.wake "listen" "0.0.0.0:7701" }}
{{- end }}
{{- if include "parley.usesPods" . }}
{{- $own := dict "image" .Values.image "namespace" (include "parley.sandboxNamespace" .) }}
{{- $_ = set $config "kubernetes" (merge $own ($config.kubernetes | default dict)) }}
{{- end }}
{{- toYaml $config }}
{{- end }}

{{- define "parley.usesPods" -}}
{{ if eq (toString .Values.config.sandbox) "kubernetes" }}yes{{ end }}
{{- end }}

{{/* Refuses values that would lose data, or give the servers more than they need. */}}
{{- define "parley.check" -}}
{{- $config := .Values.config }}
{{- if not .Values.image }}
{{- fail "set image to the image that you built from the Dockerfile, such as registry.example.com/parley:1" }}
{{- end }}
{{- range $key := list "listen" "data_dir" "node_address" }}
{{- if hasKey $config $key }}
{{- fail (printf "remove config.%s: the chart decides it" $key) }}
{{- end }}
{{- end }}
{{- range $key, $value := dict "image" "image" "namespace" "sandboxes.namespace" }}
{{- if hasKey ($config.kubernetes | default dict) $key }}
{{- fail (printf "remove config.kubernetes.%s, and set the value %s" $key $value) }}
{{- end }}
{{- end }}
{{- range $key := list "database" "snapshots" "secret_key" }}
{{- if and (not (get $config $key)) (gt (int $.Values.replicas) 1) }}
{{- fail (printf "set config.%s: several servers share database, snapshots and secret_key" $key) }}
{{- end }}
{{- if and (not (get $config $key)) (not $.Values.persistence.enabled) }}
{{- fail (printf "set config.%s: without persistence, it would be lost with the server's Pod" $key) }}
{{- end }}
{{- end }}
{{- if include "parley.usesPods" . }}
{{- $namespace := include "parley.sandboxNamespace" . }}
{{- if eq $namespace .Release.Namespace }}
{{- fail "set sandboxes.namespace to another than the release's: the right to make Pods would open its Secrets" }}
{{- end }}
{{- if gt (len $namespace) 63 }}
{{- fail (printf "set sandboxes.namespace: %s is longer than 63 characters" $namespace) }}
{{- end }}
{{- end }}
{{- $url := toString $config.public_url }}
{{- if and .Values.ingress.enabled (or (contains "//localhost:" $url) (not (regexMatch "^https?://[^$]+$" $url))) }}
{{- fail "write config.public_url out, such as https://parley.example.com: the ingress takes its host from that" }}
{{- end }}
{{- end }}
