# It names the ledger only in a ConfigMap.
apiVersion: v1
kind: ConfigMap
metadata: {name: audit, namespace: batch}
data: {LEDGER_ADDR: "ledger.shop.svc.cluster.local:80"}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: audit, namespace: batch}
spec:
  selector: {matchLabels: {app: audit}}
  template:
    metadata: {labels: {app: audit}}
    spec:
      nodeSelector: {kubernetes.io/hostname: lab-node}
      containers:
      - name: audit
        image: lab/day:1
        command: [redis-server, --save, '']
        envFrom: [{configMapRef: {name: audit}}]
        readinessProbe: {exec: {command: [sh, -c, 'redis-cli -u redis://$LEDGER_ADDR ping 2>&1 | grep -q Protocol']}, periodSeconds: 5, timeoutSeconds: 4}
---
# It names Redis, and runs out of memory when `play` says so.
apiVersion: apps/v1
kind: Deployment
metadata: {name: indexer, namespace: batch}
spec:
  selector: {matchLabels: {app: indexer}}
  template:
    metadata: {labels: {app: indexer}}
    spec:
      nodeSelector: {kubernetes.io/hostname: lab-node}
      containers:
      - name: indexer
        image: lab/subject:1
        command: [sh, -c, 'until [ -e /tmp/grow ]; do sleep 2; done; exec subject -leak-after 1s']
        env: [{name: REDIS_URL, value: "redis://redis.data:6379"}]
        resources: {limits: {memory: 32Mi}}
        volumeMounts: [{name: tmp, mountPath: /tmp}]
      volumes: [{name: tmp, emptyDir: {}}]
---
# It stands for a network plugin's agent, and crashes when `play` says so.
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: calico-node, namespace: kube-system}
spec:
  selector: {matchLabels: {app: calico-node}}
  template:
    metadata: {labels: {app: calico-node}}
    spec:
      hostNetwork: true
      containers:
      - name: calico-node
        image: lab/subject:1
        command: [sh, -c, 'trap "exit 0" TERM; until [ -e /tmp/crash ]; do sleep 2; done; exit 1']
        volumeMounts: [{name: tmp, mountPath: /tmp}]
      volumes: [{name: tmp, emptyDir: {}}]
