# No image is published. Build one from the Dockerfile, and name it here.
image:
  repository: podline
  tag: "" # default: the chart's appVersion
  pullPolicy: IfNotPresent
  pullSecrets: []

# Record only these namespaces, with a Role in each and no rights beyond. That
# leaves out nodes, volumes, storage classes and the kubelets' probe counters.
namespaces: []

kubelet:
  # Read the kubelets' probe counters. Without them, probes are inferred from events.
  probeCounters: true
  # Read memory, CPU and probe latency along with them.
  vitals: true
  # The authority that signs the kubelets' certificates, in PEM (default: the cluster's).
  ca: ""
  # Or a ConfigMap in Podline's namespace that holds it. A change there needs no restart.
  caConfigMap: {name: "", key: ca-bundle.crt}
  # Send Podline's token to kubelets without verifying them. kubeadm's are self-signed.
  insecureSkipVerify: false

# Keep the last lines of runs that ended badly. Logs may hold secrets.
captureLogs: false

# Note when a Secret that a workload names is edited. Podline asks only for metadata,
# but the right to list Secrets, which this grants, is also the right to read them.
watchSecrets: false

# More kinds whose status to record, each as KIND.GROUP: [certificates.cert-manager.io, rollouts.argoproj.io].
# The role may then list and watch them. A kind that owns pods needs its name here for that right.
watch: []

retention: 14d

# The name under which this cluster is recorded (default: in-cluster). Each cluster in one database needs its own.
clusterName: ""

postgres:
  # A Secret that holds postgres://USER:PASSWORD@HOST/DATABASE. It replaces the volume, and needs clusterName.
  secretName: ""
  secretKey: url # CloudNativePG's is uri

# More than one needs postgres. All serve pages, and one records.
replicas: 1

# These two are of the SQLite file.
maxSize: 2GiB
storage:
  # Above maxSize, with room for one backup.
  size: 5Gi
  className: "" # default: the cluster's
  existingClaim: ""
  # Use no volume, to try Podline out. Its history and incidents then end with its pod.
  ephemeral: false

# With neither oidc nor proxy, whoever may port-forward to the pod sees
# everything, and nobody else gets in. Beside a sidecar they also need a link; see the install's notes.
signIn:
  oidc:
    issuer: ""
    clientID: ""
    # The Secret that holds the client's secret; not needed for a public client.
    secretName: ""
    secretKey: client-secret
    ca: "" # in PEM (default: the public authorities)
    scopes: [email, profile]
    userClaim: email
    groupsClaim: groups
  proxy:
    # The proxy's own addresses. Any peer among them can pass as anyone.
    addresses: []
    userHeader: X-Forwarded-User
    groupsHeader: ""
  # As the API server's own prefixes, if it has any.
  userPrefix: ""
  groupPrefix: ""
  admins: []
  adminGroups: []

# Where browsers reach Podline, such as https://tools.example.com/podline.
baseURL: ""

# An Ingress for the host and path of baseURL. It needs a sign-in.
ingress:
  enabled: false
  className: ""
  annotations: {}
  tlsSecretName: ""

notify:
  # A Secret with any of the keys slack, alertmanager and webhook, which hold URLs, one a line;
  # and webhook-secret, webhook-header, alertmanager-header and alertmanager-token.
  secretName: ""
  alertmanager:
    # Every peer, where their addresses are no secret. Never a Service in front of several.
    urls: []
    headers: {} # such as X-Scope-OrgID
    # Sign in with Podline's own service account, as OpenShift's Alertmanager asks.
    serviceAccountToken: false
  # A ConfigMap with a private authority that signs the receivers' certificates.
  caConfigMap: {name: "", key: ca.crt}
  severity: warning # the least, or critical
  namespaces: [] # default: all
  # Labels to copy from a workload or its namespace, such as team. Podline then also lists the namespaces.
  labels: []
  # Quote what a program said as it failed: its probes' output, termination messages and any captured logs.
  logs: false

# The rules in alerts.yaml as a PrometheusRule, and a ServiceMonitor. Needs the Prometheus Operator.
monitoring:
  enabled: false
  # Name failing workloads and their namespaces in /metrics, which asks for no sign-in.
  workloadNames: false
  labels: {}

resources:
  requests: {cpu: 50m, memory: 128Mi}
  limits: {memory: 768Mi}

# More flags for podline serve, such as --mute or --link.
extraArgs: []
extraEnv: []
extraVolumes: []
extraVolumeMounts: []
extraContainers: []
extraInitContainers: []

# On every object, and on the pods.
commonLabels: {}
podLabels: {}
podAnnotations: {}
serviceAccount:
  annotations: {}
service:
  annotations: {}

nodeSelector: {}
tolerations: []
affinity: {} # default: with postgres, replicas prefer different nodes
topologySpreadConstraints: []
priorityClassName: ""
# On OpenShift, which picks them itself, each of these three is left out unless you change it.
podSecurityContext:
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
