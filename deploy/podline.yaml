# Made from the chart by deploy/render. Do not edit. For Kubernetes 1.30 and later.
apiVersion: v1
kind: Namespace
metadata:
  name: podline
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: podline
  namespace: "podline"
  labels:
    app.kubernetes.io/instance: podline
    app.kubernetes.io/name: podline
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: podline
  namespace: "podline"
  labels:
    app.kubernetes.io/instance: podline
    app.kubernetes.io/name: podline
  annotations:
    # Saved incidents outlive an uninstall.
    helm.sh/resource-policy: keep
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests:
      storage: 5Gi
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: podline.podline
  labels:
    app.kubernetes.io/instance: podline
    app.kubernetes.io/name: podline
rules:
  - apiGroups: [""]
    resources: [pods, events, services, persistentvolumeclaims, resourcequotas, configmaps]
    verbs: [list, watch]
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [list, watch]
  - apiGroups: [apps]
    resources: [deployments, replicasets, statefulsets, daemonsets]
    verbs: [list, watch]
  - apiGroups: [batch]
    resources: [jobs, cronjobs]
    verbs: [list, watch]
  - apiGroups: [autoscaling]
    resources: [horizontalpodautoscalers]
    verbs: [list, watch]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list, watch]
  - apiGroups: [networking.k8s.io]
    resources: [ingresses, networkpolicies]
    verbs: [list, watch]
  - apiGroups: [gateway.networking.k8s.io]
    resources: [httproutes, grpcroutes]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [nodes, persistentvolumes]
    verbs: [list, watch]
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses]
    verbs: [list, watch]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations, mutatingwebhookconfigurations]
    verbs: [list, watch]
  - apiGroups: [apiregistration.k8s.io]
    resources: [apiservices]
    verbs: [list, watch]
  # Its UID tells this cluster from another that a volume is later moved to.
  - apiGroups: [""]
    resources: [namespaces]
    resourceNames: [kube-system]
    verbs: [get]
  # Never nodes/proxy, which also allows running commands in any container.
  - apiGroups: [""]
    resources: [nodes/metrics]
    verbs: [get]
  # These two ask who a user is and what they may see. They change nothing.
  - apiGroups: [authentication.k8s.io]
    resources: [tokenreviews]
    verbs: [create]
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: podline.podline
  labels:
    app.kubernetes.io/instance: podline
    app.kubernetes.io/name: podline
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: podline.podline}
subjects:
  - kind: ServiceAccount
    name: podline
    namespace: "podline"
---
apiVersion: v1
kind: Service
metadata:
  name: podline
  namespace: "podline"
  labels:
    app.kubernetes.io/instance: podline
    app.kubernetes.io/name: podline
spec:
  selector:
    app.kubernetes.io/name: podline
    app.kubernetes.io/instance: "podline"
  ports:
    - {name: http, port: 8080, targetPort: http}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: podline
  namespace: "podline"
  labels:
    app.kubernetes.io/instance: podline
    app.kubernetes.io/name: podline
spec:
  replicas: 1
  # The database has one writer.
  strategy:
    type: Recreate
  selector:
    matchLabels:
      app.kubernetes.io/name: podline
      app.kubernetes.io/instance: "podline"
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: podline
        app.kubernetes.io/name: podline
    spec:
      serviceAccountName: podline
      # Their variables, such as PODLINE_PORT, would share a prefix with the flags'.
      enableServiceLinks: false
      securityContext:
        fsGroup: 65532
        runAsGroup: 65532
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: podline
          image: "podline:latest"
          imagePullPolicy: IfNotPresent
          args:
            - serve
            - --listen=:8080
            - --retention=14d
            - --db=/data/podline.db
            - --max-size=2GiB
            - --probe-counters=direct
            - --trust-loopback
          ports:
            - {name: http, containerPort: 8080}
          # An upgrade of a large database comes before it listens.
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 300
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 3
          # /healthz depends on neither the cluster nor the disk, which a restart would not mend.
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          # Proxies need a moment to stop sending requests.
          lifecycle:
            preStop:
              sleep: {seconds: 3}
          resources:
            limits:
              memory: 768Mi
            requests:
              cpu: 50m
              memory: 128Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: data
          persistentVolumeClaim:
            claimName: podline
        - name: tmp
          emptyDir: {}
