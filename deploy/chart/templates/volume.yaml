{{/* Stops an install whose claim nothing would ever bind. Without a cluster, as in helm template, lookup finds nothing at all. */}}
{{- define "podline.checkDefaultClass" -}}
{{- $classes := lookup "storage.k8s.io/v1" "StorageClass" "" "" }}
{{- if and $classes (not (lookup "v1" "PersistentVolumeClaim" .Release.Namespace (include "podline.name" .))) }}
  {{- $names := list }}
  {{- $willBind := false }}
  {{- range $classes.items }}
    {{- $names = append $names .metadata.name }}
    {{- range $name, $value := .metadata.annotations }}
      {{- if and (hasSuffix "kubernetes.io/is-default-class" $name) (eq $value "true") }}{{ $willBind = true }}{{ end }}
    {{- end }}
  {{- end }}
  {{- if not $willBind }}{{ range (lookup "v1" "PersistentVolume" "" "").items }}
    {{- if and (not .spec.storageClassName) (eq .status.phase "Available") }}{{ $willBind = true }}{{ end }}
  {{- end }}{{ end }}
  {{- if not $willBind }}
    {{- fail (print "this cluster has no default storage class, so Podline would wait for its volume for ever. Set storage.className (it has: "
      (join ", " $names | default "none") "; on EKS, a class needs the EBS CSI add-on), or postgres.secretName, or storage.ephemeral=true to try Podline without a volume") }}
  {{- end }}
{{- end }}
{{- end -}}

{{- if not (or .Values.storage.existingClaim .Values.storage.ephemeral (include "podline.postgres" .)) -}}
{{- /* Whoever installs for some namespaces may have no right to look. */}}
{{- if not (or .Values.storage.className .Values.namespaces) }}{{ include "podline.checkDefaultClass" . }}{{ end -}}
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {{- include "podline.metadata" . | nindent 2 }}
  annotations:
    # Saved incidents outlive an uninstall.
    helm.sh/resource-policy: keep
spec:
  accessModes: [ReadWriteOnce]
  {{- with .Values.storage.className }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests:
      storage: {{ .Values.storage.size }}
{{- end }}
