{{- define "podline.rules" -}}
- apiGroups: [""]
  resources: [pods, events, services, persistentvolumeclaims, resourcequotas, configmaps]
  verbs: [list, watch]
- apiGroups: [discovery.k8s.io]
  resources: [endpointslices]
  verbs: [list, watch]
- apiGroups: [apps]
  resources: [deployments, replicasets, statefulsets, daemonsets]
  verbs: [list, watch]
- apiGroups: [batch]
  resources: [jobs, cronjobs]
  verbs: [list, watch]
- apiGroups: [autoscaling]
  resources: [horizontalpodautoscalers]
  verbs: [list, watch]
- apiGroups: [policy]
  resources: [poddisruptionbudgets]
  verbs: [list, watch]
- apiGroups: [networking.k8s.io]
  resources: [ingresses, networkpolicies]
  verbs: [list, watch]
- apiGroups: [gateway.networking.k8s.io]
  resources: [httproutes, grpcroutes]
  verbs: [list, watch]
{{- range .Values.watch }}
{{- $parts := splitn "." 2 . }}
{{- $kind := lower $parts._0 }}
{{- /* RBAC wants the plural, so a kind is granted under each one that it may have. */}}
{{- $plural := printf "%ss" $kind }}
{{- if regexMatch "[^aeiou]y$" $kind }}{{ $plural = printf "%sies" (trimSuffix "y" $kind) }}{{ end }}
{{- if regexMatch "(s|x|ch|sh)$" $kind }}{{ $plural = printf "%ses" $kind }}{{ end }}
{{- $isPlural := and (eq $kind $parts._0) (regexMatch "[^sui]s$" $kind) }}
- apiGroups: [{{ quote $parts._1 }}]
  resources: {{ ternary (list $kind) (list $kind $plural) $isPlural | toJson }}
  verbs: [list, watch]
{{- end }}
{{- if .Values.watchSecrets }}
# Podline asks only for their metadata, but these verbs would let it read them.
- apiGroups: [""]
  resources: [secrets]
  verbs: [list, watch]
{{- end }}
{{- if .Values.captureLogs }}
- apiGroups: [""]
  resources: [pods/log]
  verbs: [get]
{{- end }}
{{- end -}}

{{- define "podline.subjects" -}}
subjects:
  - kind: ServiceAccount
    name: {{ include "podline.name" . }}
    namespace: {{ .Release.Namespace | quote }}
{{- end -}}

{{- $name := include "podline.wideName" . -}}
apiVersion: v1
kind: ServiceAccount
metadata: {{- include "podline.metadata" . | nindent 2 }}
  {{- with (.Values.serviceAccount).annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
{{- if and .Values.namespaces (not (has .Release.Namespace .Values.namespaces)) (not (include "podline.signsIn" .)) }}
---
# Podline trusts a port-forward only once it has seen that its own pod has no sidecar.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- include "podline.metadata" . | nindent 2 }}
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{- include "podline.metadata" . | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ include "podline.name" . }}}
{{ include "podline.subjects" . }}
{{- end }}
{{- range .Values.namespaces }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}
  namespace: {{ quote . }}
  labels: {{- include "podline.labels" $ | nindent 4 }}
rules: {{- include "podline.rules" $ | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name }}
  namespace: {{ quote . }}
  labels: {{- include "podline.labels" $ | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}}
{{ include "podline.subjects" $ }}
{{- end }}
{{- if or (not .Values.namespaces) (include "podline.signsIn" .) (.Values.notify).labels }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels: {{- include "podline.labels" . | nindent 4 }}
rules:
  {{- if not .Values.namespaces }}
  {{- include "podline.rules" . | nindent 2 }}
  - apiGroups: [""]
    resources: [nodes, persistentvolumes]
    verbs: [list, watch]
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses]
    verbs: [list, watch]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations, mutatingwebhookconfigurations]
    verbs: [list, watch]
  - apiGroups: [apiregistration.k8s.io]
    resources: [apiservices]
    verbs: [list, watch]
  # Its UID tells this cluster from another that a volume is later moved to.
  - apiGroups: [""]
    resources: [namespaces]
    resourceNames: [kube-system]
    verbs: [get]
  {{- end }}
  {{- if (.Values.notify).labels }}
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [list, watch]
  {{- end }}
  {{- if include "podline.scrapes" . }}
  # Never nodes/proxy, which also allows running commands in any container.
  - apiGroups: [""]
    resources: [nodes/metrics]
    verbs: [get]
  {{- end }}
  # These two ask who a user is and what they may see. They change nothing.
  - apiGroups: [authentication.k8s.io]
    resources: [tokenreviews]
    verbs: [create]
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}
  labels: {{- include "podline.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}}
{{ include "podline.subjects" . }}
{{- end }}
