apiVersion: v1
kind: Service
metadata: {{- include "podline.metadata" . | nindent 2 }}
spec:
  selector: {{- include "podline.labels" . | nindent 4 }}
  ports:
    - {name: http, port: 8080, targetPort: http}
