package messages

// A Warning says what a Warning event tells of, if it keeps coming.
type Warning uint8

// The kinds of Warning.
const (
	// Unclaimed is also that of every reason that is not listed. No rule reads it, so it is reported as unexplained.
	Unclaimed Warning = iota

	Ordinary   // it comes with healthy things too
	ProbeFails // a probe failed or errored
	RunEnds    // a run ended badly
	PodWaits   // a pod cannot start
	PodStays   // a pod cannot be removed
	PodsMissing
	JobFails
	NodeShort
)

var warnings = map[string]Warning{
	// The kubelet, about a pod.
	"Unhealthy": ProbeFails,
	"BackOff":   RunEnds, "Killing": RunEnds, "FailedPostStartHook": RunEnds, "SandboxChanged": RunEnds,
	"Failed": PodWaits, "InspectFailed": PodWaits, "ErrImageNeverPull": PodWaits, "FailedSync": PodWaits,
	"FailedCreatePodSandBox": PodWaits, "NetworkNotReady": PodWaits,
	"FailedCreatePodContainer": PodWaits, "FailedPodSandBoxStatus": PodWaits, "FailedMountOnFilesystemMismatch": PodWaits,
	"FailedMount": PodWaits, "FailedAttachVolume": PodWaits, "FailedMapVolume": PodWaits,
	"FailedKillPod": PodStays, "ExceededGracePeriod": PodStays,
	"ProbeWarning": Ordinary, "DNSConfigForming": Ordinary, "MissingClusterDNS": Ordinary,
	"VolumePermissionChangeInProgress": Ordinary, "AlreadyMountedVolume": Ordinary, "ResizeDeferred": Ordinary,
	"FailedPreStopHook": Ordinary, "InvalidEnvironmentVariableNames": Ordinary,
	"FailedToRetrieveImagePullSecret": Ordinary, // the pull itself fails if the secret was needed

	// The scheduler.
	"FailedScheduling": PodWaits,

	// The kubelet, about its node.
	"EvictionThresholdMet": NodeShort, "FreeDiskSpaceFailed": NodeShort, "ImageGCFailed": NodeShort,
	"InvalidDiskCapacity": Ordinary, "Rebooted": Ordinary, "CheckLimitsForResolvConf": Ordinary, "CgroupV1": Ordinary,
	"PossibleMemoryBackedVolumesOnDisk": Ordinary,
	"OOMKilling":                        Ordinary, // told of the container that was killed

	// The controllers.
	"FailedCreate": PodsMissing, NoReplicaSet: PodsMissing,
	"BackoffLimitExceeded": JobFails, "DeadlineExceeded": JobFails, "MissSchedule": JobFails, "FailedNeedsStart": JobFails,
	"TooManyMissedTimes": Ordinary, "UnexpectedJob": Ordinary, "UnsupportedSchedule": Ordinary,
	"FailedToUpdateEndpoint": Ordinary, "FailedToUpdateEndpointSlices": Ordinary, "FailedToCreateEndpoint": Ordinary,
	"TopologyAwareHintsDisabled": Ordinary, "NodeNotReady": Ordinary,
	"ProvisioningFailed": PodWaits, "FailedBinding": PodWaits,

	// These are failures that no rule says more of than their own message does.
	"FailedPrepareDynamicResources": Unclaimed, "FailedValidation": Unclaimed, "FailedNodeDeclaredFeaturesCheck": Unclaimed,
	"ResizeInfeasible": Unclaimed, "ResizeError": Unclaimed, "VolumeResizeFailed": Unclaimed, "FileSystemResizeFailed": Unclaimed,
	"KubeletSetupFailed": Unclaimed, "ContainerGCFailed": Unclaimed, "FailedNodeAllocatableEnforcement": Unclaimed,
	"FailedDelete": Unclaimed, "FailedPlacement": Unclaimed, "FailedDaemonPod": Unclaimed, "RecreatingFailedPod": Unclaimed,
	"SyncLoadBalancerFailed": Unclaimed, "ClaimLost": Unclaimed, "ClaimMisbound": Unclaimed, "UnparseableSchedule": Unclaimed,

	// Policy engines that only audit.
	"PolicyViolation": Ordinary,
}

// WarningOf returns what a Warning event of this reason tells of.
func WarningOf(reason string) Warning { return warnings[reason] }
