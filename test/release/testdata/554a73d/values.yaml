# No image is published. Build one from the Dockerfile, and name it here.
image:
  repository: podline
  tag: "" # default: the chart's appVersion
  pullPolicy: IfNotPresent
  pullSecrets: []

# Record only these namespaces, with a Role in each and no rights beyond. That
# leaves out nodes and the kubelets' probe counters.
namespaces: []

kubelet:
  # Read the kubelets' probe counters. Without them, probes are inferred from events.
  probeCounters: true
  # The authority that signs the kubelets' certificates, in PEM (default: the cluster's).
  ca: ""
  # Send Podline's token to kubelets without verifying them. kubeadm's are self-signed.
  insecureSkipVerify: false

# Keep the last lines of runs that ended badly. Logs may hold secrets.
captureLogs: false

retention: 14d
maxSize: 2GiB

storage:
  # Above maxSize, with room for one backup.
  size: 5Gi
  className: "" # default: the cluster's
  existingClaim: ""

# With neither oidc nor proxy, whoever may port-forward to the pod sees
# everything, and nobody else gets in.
signIn:
  oidc:
    issuer: ""
    clientID: ""
    # A Secret with the key client-secret; not needed for a public client.
    secretName: ""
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

# The rules in alerts.yaml as a PrometheusRule, and a ServiceMonitor. Needs the Prometheus Operator.
monitoring:
  enabled: false
  labels: {}

resources:
  requests: {cpu: 50m, memory: 128Mi}
  limits: {memory: 768Mi}

# More flags for podline serve, such as --mute or --link.
extraArgs: []
extraEnv: []

podAnnotations: {}
nodeSelector: {}
tolerations: []
# On OpenShift, which picks these itself, set runAsUser, runAsGroup and fsGroup to null.
podSecurityContext:
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
