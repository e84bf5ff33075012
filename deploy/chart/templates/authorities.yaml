{{- if or .Values.kubelet.ca .Values.signIn.oidc.ca -}}
apiVersion: v1
kind: ConfigMap
metadata: {{- include "podline.metadata" . | nindent 2 }}
data:
  kubelet-ca.crt: {{ quote .Values.kubelet.ca }}
  oidc-ca.crt: {{ quote .Values.signIn.oidc.ca }}
{{- end }}
