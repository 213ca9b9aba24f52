{{- $config := include "parley.config" . | fromYaml }}
apiVersion: v1
kind: ServiceAccount
metadata: {{- include "parley.metadata" . | nindent 2 }}
  annotations: {{- toYaml .Values.serviceAccountAnnotations | nindent 4 }}
automountServiceAccountToken: {{ not (empty (include "parley.usesPods" .)) }}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {{- include "parley.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  serviceName: {{ include "parley.name" . | quote }}
  # No server waits for another, and one that cannot start does not hold up the change that mends it.
  podManagementPolicy: Parallel
  selector:
    matchLabels: {{- include "parley.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- merge (include "parley.selector" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      annotations:
        # A server reads the other keys again as it runs, so only a change to these restarts it.
        {{- $atStart := pick $config "public_url" "preview_domain" "database" "snapshots" "secret_key" "lease" "sandbox" "kubernetes" "oidc" "wake" }}
        checksum/config: {{ toJson $atStart | sha256sum | quote }}
        kubectl.kubernetes.io/default-container: parley
        {{- with .Values.podAnnotations }}{{ toYaml . | nindent 8 }}{{ end }}
    spec:
      serviceAccountName: {{ include "parley.name" . | quote }}
      enableServiceLinks: false
      # The Pod's first process then reaps what git and ssh leave behind.
      shareProcessNamespace: true
      terminationGracePeriodSeconds: {{ .Values.terminationGracePeriodSeconds }}
      imagePullSecrets: {{- toYaml .Values.imagePullSecrets | nindent 8 }}
      nodeSelector: {{- toYaml .Values.nodeSelector | nindent 8 }}
      tolerations: {{- toYaml .Values.tolerations | nindent 8 }}
      affinity:
        {{- with .Values.affinity }}{{ toYaml . | nindent 8 }}{{ else }}
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels: {{- include "parley.selector" . | nindent 20 }}
        {{- end }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        fsGroup: 1000
        # Otherwise each start would change the modes of the conversations' files.
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: parley
          image: {{ .Values.image | quote }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          terminationMessagePolicy: FallbackToLogsOnError
          ports:
            - {name: http, containerPort: 7700}
            {{- if $config.wake }}
            - {name: wake, containerPort: 7701}
            {{- end }}
          env:
            {{- if .Values.registrySecret }}
            - {name: DOCKER_CONFIG, value: /etc/parley-registry}
            {{- end }}
            {{- with .Values.env }}{{ toYaml . | nindent 12 }}{{ end }}
          {{- with .Values.secret }}
          envFrom: [{secretRef: {name: {{ quote . }}}}]
          {{- end }}
          {{- if .Values.maintenance }}
          command: [sleep, infinity]
          {{- else }}
          # A start may migrate the database, and waits for a first sandbox.
          startupProbe:
            httpGet: {path: /livez, port: http}
            periodSeconds: 1
            timeoutSeconds: 5
            failureThreshold: 900
          # A restart would not bring a database back, so only readiness goes by /healthz.
          livenessProbe:
            httpGet: {path: /livez, port: http}
            timeoutSeconds: 10
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            timeoutSeconds: 5
          {{- end }}
          resources: {{- toYaml .Values.resources | nindent 12 }}
          volumeMounts:
            - {name: config, mountPath: /etc/parley, readOnly: true}
            - {name: data, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
            {{- if .Values.registrySecret }}
            - {name: registry, mountPath: /etc/parley-registry, readOnly: true}
            {{- end }}
            {{- with .Values.volumeMounts }}{{ toYaml . | nindent 12 }}{{ end }}
      volumes:
        - name: config
          projected:
            defaultMode: 0440
            sources:
              - configMap: {name: {{ include "parley.name" . | quote }}}
              {{- with .Values.secret }}
              - secret: {name: {{ quote . }}}
              {{- end }}
        - {name: tmp, emptyDir: {}}
        {{- with .Values.registrySecret }}
        - name: registry
          secret: {secretName: {{ quote . }}, defaultMode: 0440, items: [{key: .dockerconfigjson, path: config.json}]}
        {{- end }}
        {{- if not .Values.persistence.enabled }}
        - {name: data, emptyDir: {}}
        {{- end }}
        {{- with .Values.volumes }}{{ toYaml . | nindent 8 }}{{ end }}
  {{- if .Values.persistence.enabled }}
  volumeClaimTemplates:
    - apiVersion: v1
      kind: PersistentVolumeClaim
      metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: {{ .Values.persistence.size | quote }}}
        {{- with .Values.persistence.storageClass }}
        storageClassName: {{ quote . }}
        {{- end }}
  {{- end }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "parley.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "parley.selector" . | nindent 6 }}
