apiVersion: v1
kind: Service
metadata: {{- include "podline.metadata" . | nindent 2 }}
  {{- with (.Values.service).annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  selector: {{- include "podline.selector" . | nindent 4 }}
  ports:
    - {name: http, port: 8080, targetPort: http}
