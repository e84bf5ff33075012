{{- define "podline.name" -}}
{{- ternary .Release.Name (printf "%s-podline" .Release.Name) (contains "podline" .Release.Name) | trunc 50 | trimSuffix "-" -}}
{{- end }}

{{/* For what lies outside the release's namespace, where another release may have the same name. */}}
{{- define "podline.wideName" -}}
{{ include "podline.name" . }}.{{ .Release.Namespace }}
{{- end }}

{{- define "podline.selector" -}}
app.kubernetes.io/name: podline
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "podline.labels" -}}
{{ merge (include "podline.selector" . | fromYaml) (.Values.commonLabels | default dict) | toYaml }}
{{- end }}

{{- define "podline.metadata" -}}
name: {{ include "podline.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels: {{- include "podline.labels" . | nindent 2 }}
{{- end }}

{{/* These two are empty for false. */}}
{{- define "podline.signsIn" -}}
{{ if or .Values.signIn.oidc.issuer .Values.signIn.proxy.addresses }}true{{ end }}
{{- end }}

{{- define "podline.scrapes" -}}
{{ if and .Values.kubelet.probeCounters (not .Values.namespaces) }}true{{ end }}
{{- end }}

{{/* The name of the connection's Secret, or nothing. An upgrade with --reuse-values lacks every value that is newer than its release. */}}
{{- define "podline.postgres" -}}
{{ with .Values.postgres }}{{ .secretName | default "" }}{{ end }}
{{- end }}

{{- define "podline.replicas" -}}
{{- $replicas := ternary 1 (int .Values.replicas) (kindIs "invalid" .Values.replicas) }}
{{- if and (gt $replicas 1) (not (include "podline.postgres" .)) }}
  {{- fail "more than one replica needs postgres.secretName: a SQLite file has one writer" }}
{{- end }}
{{- $replicas }}
{{- end }}

{{/* The sources of /etc/podline, or nothing. */}}
{{- define "podline.authorities" -}}
{{- if or .Values.kubelet.ca .Values.signIn.oidc.ca }}
- configMap: {name: {{ include "podline.name" . }}}
{{- end }}
{{- with .Values.kubelet.caConfigMap }}{{ if .name }}
- configMap: {name: {{ quote .name }}, items: [{key: {{ .key | default "ca-bundle.crt" | quote }}, path: kubelet-ca.crt}]}
{{- end }}{{ end }}
{{- with (.Values.notify).caConfigMap }}{{ if .name }}
- configMap: {name: {{ quote .name }}, items: [{key: {{ .key | default "ca.crt" | quote }}, path: notify-ca.crt}]}
{{- end }}{{ end }}
{{- end }}

{{- define "podline.podSecurityContext" -}}
{{- $context := dict "runAsNonRoot" true "seccompProfile" (dict "type" "RuntimeDefault") }}
{{- $isOpenShift := .Capabilities.APIVersions.Has "security.openshift.io/v1" }}
{{- range $name, $value := .Values.podSecurityContext }}
  {{- $isRefused := and $isOpenShift (eq (toString $value) "65532") }}
  {{- if not (or $isRefused (kindIs "invalid" $value)) }}{{ $_ := set $context $name $value }}{{ end }}
{{- end }}
{{- toYaml $context }}
{{- end }}

{{- define "podline.args" -}}
- serve
- --listen=:8080
- --retention={{ .Values.retention }}
{{- if include "podline.postgres" . }}
  {{- $_ := required "postgres needs clusterName, which tells this cluster from others in the database" .Values.clusterName }}
{{- else }}
- --db=/data/podline.db
- --max-size={{ .Values.maxSize }}
{{- end }}
- --probe-counters={{ if include "podline.scrapes" . }}direct{{ else }}off{{ end }}
{{- if eq (toString .Values.kubelet.vitals) "false" }}
- --vitals=off
{{- end }}
{{- if gt (list .Values.kubelet.ca (.Values.kubelet.caConfigMap).name .Values.kubelet.insecureSkipVerify | compact | len) 1 }}
  {{- fail "kubelet.ca, kubelet.caConfigMap and kubelet.insecureSkipVerify each say how to verify kubelets; set one of them" }}
{{- else if or .Values.kubelet.ca (.Values.kubelet.caConfigMap).name }}
- --kubelet-ca=/etc/podline/kubelet-ca.crt
{{- else if .Values.kubelet.insecureSkipVerify }}
- --kubelet-insecure-skip-verify
{{- end }}
{{- if .Values.captureLogs }}
- --capture-logs
{{- end }}
{{- if .Values.watchSecrets }}
- --watch-secrets
{{- end }}
{{- range .Values.watch }}
- --watch={{ . }}
{{- end }}

{{- $flags := dict "namespace" (join "," .Values.namespaces) "base-url" .Values.baseURL "cluster-name" .Values.clusterName }}
{{- with .Values.signIn }}
  {{- $flags = merge $flags (dict "user-prefix" .userPrefix "group-prefix" .groupPrefix "admin" (join "," .admins) "admin-group" (join "," .adminGroups)) }}
  {{- with .oidc }}{{ if .issuer }}
    {{- $_ := required "signIn.oidc needs baseURL" $.Values.baseURL }}
    {{- $flags = merge $flags (dict "oidc-issuer" .issuer "oidc-client-id" (required "signIn.oidc needs clientID" .clientID) "oidc-scopes" (join "," .scopes)) }}
    {{- $flags = merge $flags (dict "oidc-user-claim" .userClaim "oidc-groups-claim" .groupsClaim "oidc-ca" (ternary "" "/etc/podline/oidc-ca.crt" (empty .ca))) }}
  {{- end }}{{ end }}
  {{- with .proxy }}{{ if .addresses }}
    {{- $flags = merge $flags (dict "trusted-proxy" (join "," .addresses) "proxy-user-header" .userHeader "proxy-groups-header" .groupsHeader) }}
  {{- end }}{{ end }}
{{- end }}
{{- with .Values.notify }}{{ if or .secretName (.alertmanager).urls }}
  {{- $flags = merge $flags (dict "notify-severity" .severity "notify-namespace" (join "," .namespaces) "notify-logs" (ternary "true" "" (not (empty .logs)))) }}
{{- end }}{{ end }}
{{- /* Also without a receiver, since another cluster's replica may send what this one records. */}}
{{- with (.Values.notify).labels }}
- {{ printf "--notify-label=%s" (join "," .) | quote }}
{{- end }}
{{- if .Values.monitoring.workloadNames }}
- --metrics-names
{{- end }}
{{- range $flag, $value := $flags }}{{ if $value }}
- {{ printf "--%s=%s" $flag $value | quote }}
{{- end }}{{ end }}
{{- if not (include "podline.signsIn" .) }}
- --trust-loopback
{{- end }}
{{- range .Values.extraArgs }}
- {{ quote . }}
{{- end }}
{{- end }}

{{/* Receivers are variables and not flags, so that podline notify-test in the pod has them too. */}}
{{- define "podline.receivers" -}}
{{- $notify := .Values.notify | default dict }}
{{- $plain := dict }}
{{- with $notify.alertmanager }}
  {{- $headers := list }}
  {{- range $name, $value := .headers }}{{ $headers = append $headers (print $name ": " $value) }}{{ end }}
  {{- $plain = dict "alertmanager" (join "\n" .urls) "alertmanager-header" (join "\n" $headers) }}
  {{- if .serviceAccountToken }}
    {{- range .urls }}{{ if hasPrefix "http://" . }}{{ fail "notify.alertmanager.serviceAccountToken needs https, since that token can read the cluster" }}{{ end }}{{ end }}
    {{- $_ := set $plain "alertmanager-token-file" "/var/run/secrets/kubernetes.io/serviceaccount/token" }}
  {{- end }}
{{- end }}
{{- if ($notify.caConfigMap).name }}{{ $_ := set $plain "ca" "/etc/podline/notify-ca.crt" }}{{ end }}
{{- range $key, $value := $plain }}{{ if $value }}
- {name: PODLINE_NOTIFY_{{ upper $key | replace "-" "_" }}, value: {{ quote $value }}}
{{- end }}{{ end }}
{{- range $key := list "slack" "alertmanager" "alertmanager-header" "alertmanager-token" "webhook" "webhook-header" "webhook-secret" }}
{{- if and $notify.secretName (not (get $plain $key)) }}
- name: PODLINE_NOTIFY_{{ upper $key | replace "-" "_" }}
  valueFrom:
    secretKeyRef: {name: {{ quote $notify.secretName }}, key: {{ $key }}, optional: true}
{{- end }}
{{- end }}
{{- end }}
