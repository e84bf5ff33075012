# What ran on the lab, in the namespace "released", while the fixtures were made.
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: app
        image: lab/subject:1
        command: [sh, -c, "echo listening; sleep 600"]
        livenessProbe: {exec: {command: ["false"]}, periodSeconds: 2, initialDelaySeconds: 6}
---
apiVersion: v1
kind: Service
metadata: {name: web}
spec:
  selector: {app: web}
  ports: [{port: 80, targetPort: 8080}]
---
apiVersion: v1
kind: Pod
metadata: {name: crasher}
spec:
  containers:
  - name: app
    image: lab/subject:1
    command: [sh, -c, "sleep 3; echo cannot open the ledger; exit 3"]
