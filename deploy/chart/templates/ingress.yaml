{{- if .Values.ingress.enabled -}}
{{- $_ := required "ingress.enabled needs a sign-in: set signIn.oidc or signIn.proxy" (include "podline.signsIn" .) -}}
{{- $url := urlParse (required "ingress.enabled needs baseURL" .Values.baseURL) -}}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {{- include "podline.metadata" . | nindent 2 }}
  {{- with .Values.ingress.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  {{- with .Values.ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- with .Values.ingress.tlsSecretName }}
  tls:
    - hosts: [{{ quote $url.hostname }}]
      secretName: {{ quote . }}
  {{- end }}
  rules:
    - host: {{ quote $url.hostname }}
      http:
        paths:
          - path: {{ trimSuffix "/" $url.path | default "/" | quote }}
            pathType: Prefix
            backend:
              service:
                name: {{ include "podline.name" . }}
                port: {name: http}
{{- end }}
