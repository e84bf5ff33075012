package messages

// The values of Meaning.Reason.
const (
	Architecture       = "architecture"
	Budget             = "disruption-budget"
	CannotConnect      = "cannot-connect"
	Certificate        = "certificate"
	Config             = "config"
	Credentials        = "credentials"
	Denied             = "denied"
	DiskFull           = "disk-full"
	DNS                = "dns"
	FileMissing        = "file-missing"
	Forbidden          = "forbidden"
	Handshake          = "tls-handshake"
	Immutable          = "immutable"
	LeaderElection     = "leader-election"
	NoEndpoints        = "no-endpoints"
	ObjectMissing      = "object-missing"
	OutOfMemory        = "out-of-memory"
	Panic              = "panic"
	Permission         = "permission"
	PortInUse          = "port-in-use"
	Quota              = "quota"
	RateLimit          = "rate-limit"
	Schema             = "schema"
	Timeout            = "timeout"
	TooManyConnections = "too-many-connections"
	TooManyFiles       = "too-many-files"
)

type meaningRow struct {
	reason string
	remote bool // the trouble is with another program
	fix    string
	// wordings are in lower case, and "…" stands for any text. The first has none, since it serves as the Example.
	wordings []string
}

// meanings are tried in order, so the more particular come first: a name that does not resolve is also a failure to connect.
var meanings = []meaningRow{{
	reason:   Architecture,
	fix:      "The program is built for another processor. Build it for the node's, or select nodes by `kubernetes.io/arch`.",
	wordings: []string{"exec format error"},
}, {
	reason:   PortInUse,
	fix:      "Its port is taken. The containers of a pod share one network, as do pods with `hostNetwork`: give one of them another port.",
	wordings: []string{"address already in use", "eaddrinuse", "port…already in use", "address in use"},
}, {
	reason: TooManyConnections, remote: true,
	fix: "The server that it uses has no connection left. Lower the clients' pool sizes or their number, or raise the server's limit.",
	wordings: []string{
		"too many connections", "too many clients", "remaining connection slots", "max number of clients reached",
		"max_user_connections", "connection limit exceeded",
	},
}, {
	reason: NoEndpoints, remote: true,
	fix:      "The Service that it calls has no ready endpoint. Look at the pods behind that Service, in the Service's own namespace.",
	wordings: []string{"no endpoints available", "no healthy upstream", "missingendpoints", "endpoints for service…have no addresses"},
}, {
	reason: Budget,
	fix: "A disruption budget allows no eviction now. See which with `kubectl get pdb --all-namespaces`, " +
		"and make its pods ready or add a replica. Deleting the pod would bypass the budget.",
	wordings: []string{"disruption budget"},
}, {
	reason:   Quota,
	fix:      "A quota is used up. Raise the one that the message names, or free some of it.",
	wordings: []string{"exceeded quota", "quota exceeded", "failed quota", "quotaexceeded", "quota…exceeded", "insufficient…quota"},
}, {
	reason:   Denied,
	fix:      "An admission policy refuses it. Change the object as the message asks, or ask whoever owns that policy.",
	wordings: []string{"denied the request", "denied request", "violates podsecurity", "security context constraint"},
}, {
	reason: Forbidden,
	fix: "It is signed in, and lacks a right. Grant its service account or cloud role the one action that the message names, " +
		"and look for a recent change to that role.",
	wordings: []string{
		"is forbidden: user", "forbidden…cannot…resource", "not authorized to", "authorizationfailed",
		"does not have…permission", "permission denied for", "insufficient privilege", "403 forbidden", "rbac: ",
	},
}, {
	reason: DNS, remote: true,
	fix: "A name does not resolve. Check its spelling and namespace, that a Service of that name exists, and the cluster's DNS.",
	wordings: []string{
		"no such host", "unknownhostexception", "getaddrinfo enotfound", "eai_again", "name or service not known", "name resolution",
		"host not found", "could not resolve host", "could not translate host name", "name does not resolve", "nxdomain",
		"no address associated with hostname", "lookup …:53", "lookup …: i/o timeout", "bad address '", "unknown…server host",
		"failed to lookup address", "unresolvedaddressexception", "gaierror", "server misbehaving",
	},
}, {
	reason: Certificate,
	fix: "A certificate is not accepted. Check its dates and names, and that the client trusts the authority that signed it. " +
		"Do not turn verification off.",
	wordings: []string{
		"certificate verify failed", "x509:", "certificate_verify_failed", "pkix path", "certificate has expired", "bad certificate",
		"self signed certificate", "self-signed certificate", "unable to get local issuer", "unknown certificate authority",
		"private key does not match",
	},
}, {
	reason: Credentials,
	fix:    "Its credentials are refused. Compare the Secret that it reads with what the other side expects.",
	wordings: []string{
		"authentication failed", "access denied", "wrongpass", "noauth", "invalid password", "invalid credentials", "bad credentials",
		"login failed for user", "access_refused", "unauthorized: ", ": unauthorized", "401 unauthorized", "invalid username",
		"no password supplied", "authenticationexception", "invalidaccesskeyid", "invalid api key", "authentication required",
		"access to the resource is denied",
		"token…expired", "expiredtoken", "invalidclienttokenid", "provide credentials", "nocredentialproviders", "unable to locate credentials",
	},
}, {
	reason: LeaderElection,
	fix: "It could not renew its lease with the API server, and a leader that cannot do so stops on purpose. " +
		"Look at the API server and etcd at that time, at the network to them, and at whether this container is starved of CPU.",
	wordings: []string{
		"leader election lost", "leaderelection lost", "lost leader", "leadership lost", "failed to renew lease",
		"error retrieving resource lock", "error retrieving lease lock", "failed to update lock", "failed to update lease",
	},
}, {
	reason:   DiskFull,
	fix:      "A disk is full. Enlarge the volume that it writes to, or find what fills it.",
	wordings: []string{"no space left on device", "enospc", "disk full", "disk is full", "not enough space"},
}, {
	reason:   TooManyFiles,
	fix:      "It may open no more files. Look for a leak, and at the node's limits on open files and inotify instances.",
	wordings: []string{"too many open files", "emfile"},
}, {
	reason: Permission,
	fix:    "It may not use a file or port. Compare `runAsUser` and `fsGroup` with the volume's owner, and check for a read-only mount.",
	wordings: []string{
		"permission denied", "eacces", "operation not permitted", "read-only file system", "accessdeniedexception",
		"unauthorizedaccessexception", "permissiondenied", "has wrong ownership", "has invalid permissions",
	},
}, {
	reason:   RateLimit,
	fix:      "The other side limits how often it may ask. Wait, or ask less often: each restart or retry counts too.",
	wordings: []string{"too many requests", "toomanyrequests", "rate limit exceeded", "ratelimited", "rate exceeded", "throttlingexception"},
}, {
	reason: Handshake, remote: true,
	fix: "The port accepts the connection, and no TLS handshake follows. Check that the scheme is the one that the port speaks, " +
		"and then the network between the two. A longer timeout seldom helps.",
	wordings: []string{
		"tls handshake timeout", "http response to https client", "does not look like a tls handshake", "wrong version number",
		"http request to an https server", "tls: handshake failure",
	},
}, {
	reason: CannotConnect, remote: true,
	fix: "Something that it needs does not answer. Check that it is up, and the address and port that this program is given.",
	wordings: []string{
		"cannot connect", "connection refused", "econnrefused", "no route to host", "network is unreachable", "ehostunreach",
		"connect etimedout", "connection timed out", "connection timeout", "connect timed out", "dial …i/o timeout", "communications link failure",
		"could not connect", "can't connect", "unable to connect", "failed to connect", "couldn't connect", "not possible to connect",
		"connect call failed", "connectexception", "unabletoconnect", "connection to …was refused", " - no response",
		" - rejecting connections", "database system is starting up", "database system is shutting down",
	},
}, {
	reason:   OutOfMemory,
	fix:      "The program's own heap is full. Find what fills it, or raise the heap's size while keeping it below the container's limit.",
	wordings: []string{"heap out of memory", "outofmemoryerror", "outofmemoryexception", "cannot allocate memory"},
}, {
	reason: Immutable,
	fix: "The change touches a field that cannot be changed in place. Put that field back. " +
		"Making the object again also works, but interrupts it and may lose its data.",
	wordings: []string{"field is immutable", "is immutable", "updates to statefulset spec for fields other than", "may not change once set"},
}, {
	reason: FileMissing,
	fix:    "A file that it needs is not there. Check the path against the image and the pod's volume mounts.",
	wordings: []string{
		"no such file or directory", "enoent", "filenotfound", "nosuchfileexception", "cannot find module", "no module named",
		"unable to access jarfile", "could not find or load main class", "command not found", "sh: …: not found",
		"could not find file", "directorynotfoundexception",
	},
}, {
	reason: Schema,
	fix:    "The database lacks something that it expects. Check that it is the right database, and that its migrations have run.",
	wordings: []string{
		"no such table", `relation "…" does not exist`, `column "…does not exist`, `database "…" does not exist`,
		"table '…' doesn't exist", "unknown database", "unknown column",
	},
}, {
	reason: ObjectMissing,
	fix:    "Something that it refers to does not exist. Create what the message names, or correct the name and namespace.",
	wordings: []string{
		"could not find the requested resource", `"…" not found`, "secret not found", "no matches for kind", "ensure crds are installed",
	},
}, {
	reason: Config,
	fix:    "It rejects its configuration. Correct the setting that it names.",
	wordings: []string{
		"invalid config", "unknown directive", "directive is not", "invalid number of arguments", "bad directive",
		"flag provided but not defined", "unknown flag", "unknown option", "unrecognized option", "unrecognized arguments",
		"unknown variable", "configuration error", "config file error", "error initializing config", "unrecognized configuration",
		"configuration file…error", "could not resolve placeholder", "failed to bind properties", "failed to configure",
		"environment variable", "missing required", "must be set", "is not set", "is not specified", "parameter not set",
		"unbound variable", "pars… config", "load… config", "yaml: ", ">>> '", "unexpected… in /…conf:", "invalid… in /…conf:",
		"configurationexception", "error during parsing", "unknown field",
	},
}, {
	reason:   Panic,
	fix:      "It hit a bug. The stack trace in its log says where.",
	wordings: []string{"segmentation fault", "sigsegv"},
}, {
	reason: Timeout, remote: true,
	fix:      "Something that it waited for did not answer in time. Look at that first, and then at the network between them.",
	wordings: []string{"context deadline exceeded", "timed out", "i/o timeout", "timeout expired", "timeout exceeded", "timeoutexception"},
}}
