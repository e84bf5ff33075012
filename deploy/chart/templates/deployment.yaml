{{- $authorities := include "podline.authorities" . | trim -}}
{{- $receivers := include "podline.receivers" . | trim -}}
{{- $postgres := include "podline.postgres" . -}}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "podline.metadata" . | nindent 2 }}
spec:
  replicas: {{ include "podline.replicas" . }}
  {{- if $postgres }}
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  {{- else }}
  # The database has one writer.
  strategy:
    type: Recreate
  {{- end }}
  selector:
    matchLabels: {{- include "podline.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- merge (include "podline.labels" . | fromYaml) (.Values.podLabels | default dict) | toYaml | nindent 8 }}
      {{- $annotations := deepCopy .Values.podAnnotations }}
      {{- if or .Values.kubelet.ca .Values.signIn.oidc.ca }}
        {{- $_ := set $annotations "checksum/authorities" (print .Values.kubelet.ca .Values.signIn.oidc.ca | sha256sum) }}
      {{- end }}
      {{- with $annotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "podline.name" . }}
      # Their variables, such as PODLINE_PORT, would share a prefix with the flags'.
      enableServiceLinks: false
      securityContext: {{- include "podline.podSecurityContext" . | nindent 8 }}
      {{- with .Values.image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ quote . }}
        {{- end }}
      {{- end }}
      {{- range $field := list "nodeSelector" "tolerations" "affinity" "topologySpreadConstraints" "priorityClassName" }}
      {{- with get $.Values $field }}
      {{ $field }}: {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- end }}
      {{- if and $postgres (not .Values.affinity) }}
      # A replica on the recorder's own node would go down with it.
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels: {{- include "podline.selector" . | nindent 20 }}
      {{- end }}
      {{- with .Values.extraInitContainers }}
      initContainers: {{- toYaml . | nindent 8 }}
      {{- end }}
      containers:
        - name: podline
          image: "{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args: {{- include "podline.args" . | nindent 12 }}
          {{- if or $postgres .Values.signIn.oidc.secretName $receivers .Values.extraEnv }}
          env:
            {{- with $postgres }}
            - name: PODLINE_DB
              valueFrom:
                secretKeyRef: {name: {{ quote . }}, key: {{ $.Values.postgres.secretKey | default "url" | quote }}}
            {{- end }}
            {{- with .Values.signIn.oidc.secretName }}
            - name: PODLINE_OIDC_CLIENT_SECRET
              valueFrom:
                secretKeyRef: {name: {{ quote . }}, key: {{ $.Values.signIn.oidc.secretKey | default "client-secret" | quote }}}
            {{- end }}
            {{- with $receivers }}{{ . | nindent 12 }}{{ end }}
            {{- with .Values.extraEnv }}{{ toYaml . | nindent 12 }}{{ end }}
          {{- end }}
          ports:
            - {name: http, containerPort: 8080}
          # An upgrade of a large database comes before it listens.
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 300
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 3
          # /healthz depends on neither the cluster nor the disk, which a restart would not mend.
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          {{- if semverCompare ">=1.30.0-0" .Capabilities.KubeVersion.Version }}
          # Proxies need a moment to stop sending requests.
          lifecycle:
            preStop:
              sleep: {seconds: 3}
          {{- end }}
          resources: {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            {{- if not $postgres }}
            - {name: data, mountPath: /data}
            {{- end }}
            - {name: tmp, mountPath: /tmp}
            {{- if $authorities }}
            - {name: authorities, mountPath: /etc/podline, readOnly: true}
            {{- end }}
            {{- with .Values.extraVolumeMounts }}{{ toYaml . | nindent 12 }}{{ end }}
        {{- with .Values.extraContainers }}{{ toYaml . | nindent 8 }}{{ end }}
      volumes:
        {{- if not $postgres }}
        - name: data
          {{- if .Values.storage.ephemeral }}
          emptyDir: {}
          {{- else }}
          persistentVolumeClaim:
            claimName: {{ .Values.storage.existingClaim | default (include "podline.name" .) }}
          {{- end }}
        {{- end }}
        - name: tmp
          emptyDir: {}
        {{- if $authorities }}
        - name: authorities
          projected:
            sources: {{- $authorities | nindent 14 }}
        {{- end }}
        {{- with .Values.extraVolumes }}{{ toYaml . | nindent 8 }}{{ end }}
