# What ran on the lab, in the namespace "released", while the fixtures were made. Each planted secret begins with s3cr3t.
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
        env: [{name: PW, value: s3cr3t-output}]
        resources: {limits: {memory: 64Mi}}
        livenessProbe:
          exec: {command: [sh, -c, 'echo cannot connect to postgres://app:$PW@db:5432/shop; exit 1']}
          periodSeconds: 2
          initialDelaySeconds: 20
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
metadata: {name: cache}
spec:
  terminationGracePeriodSeconds: 1
  containers:
  - name: app
    image: lab/subject:1
    command: [sleep, "600"]
    env: [{name: PW, value: s3cr3t-env}]
    livenessProbe:
      exec: {command: [sh, -c, sleep 3, ping, --password=s3cr3t-command, -a, $(PW)]}
      periodSeconds: 3
---
apiVersion: v1
kind: Pod
metadata: {name: crasher}
spec:
  containers:
  - name: app
    image: lab/subject:1
    command:
    - sh
    - -c
    - sleep 3; echo DB_PASSWORD=s3cr3t-termination >/dev/termination-log; echo cannot open the ledger at https://ledger/?token=s3cr3t-log; exit 3
---
# This one was made last, once the receivers had gone away.
apiVersion: v1
kind: Pod
metadata: {name: late, labels: {made: last}}
spec:
  containers:
  - name: app
    image: lab/subject:1
    command: [sh, -c, "echo API_KEY=s3cr3t-waiting >/dev/termination-log; exit 4"]
