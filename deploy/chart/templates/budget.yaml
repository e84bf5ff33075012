{{- if gt (int (include "podline.replicas" .)) 1 -}}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "podline.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- include "podline.selector" . | nindent 6 }}
{{- end }}
