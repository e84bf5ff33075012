{{- if or .Values.kubelet.ca .Values.signIn.oidc.ca -}}
apiVersion: v1
kind: ConfigMap
metadata: {{- include "podline.metadata" . | nindent 2 }}
data:
  {{- with .Values.kubelet.ca }}
  kubelet-ca.crt: {{ quote . }}
  {{- end }}
  {{- with .Values.signIn.oidc.ca }}
  oidc-ca.crt: {{ quote . }}
  {{- end }}
{{- end }}
