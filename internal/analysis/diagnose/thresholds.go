package diagnose

import "time"

// This file holds the numbers by which rules decide. Each has one meaning, and says where it comes from:
// Kubernetes, or a judgement, which is a choice between a late answer and a false alarm.

// Clocks and controllers.
const (
	// slack allows for Kubernetes' times, which are cut to whole seconds.
	slack = 2 * time.Second

	// agePrecision is what kubectl cuts off an age under three hours.
	agePrecision = time.Minute

	// blip is how long controllers may take to catch up with each other. A judgement.
	blip = 15 * time.Second

	// nearby is how far from a symptom a Warning may lie and still be quoted with it. A judgement.
	nearby = 2 * time.Minute

	// schedulerFailover is twice the 15 s lease of Kubernetes' scheduler.
	schedulerFailover = 30 * time.Second

	// longestRetry is above the 1,000 s at which Kubernetes' controllers cap the delay between attempts.
	longestRetry = 20 * time.Minute

	// retriesInABlip is how many attempts their delay, which doubles from 5 ms, fits into a blip.
	retriesInABlip = 12

	// refusalBreak is the calm that ends an episode of refused pods. A judgement.
	refusalBreak = time.Minute
)

// Starting and stopping. These are judgements.
const (
	// usualStart is how long a pod may take to become ready, beyond what its own probes allow.
	usualStart = 2 * time.Minute

	// quickStart is how long a run may be unready before that is noted, at first as info.
	quickStart = time.Minute

	// launch is how long a program takes to get as far as its work.
	launch = 5 * time.Second

	// longPull is what the pull of a large image adds to a start, and longInit what a migration or a download takes in all.
	longPull = 8 * time.Minute
	longInit = 10 * time.Minute

	// usualWait is how long a pod may wait for something that is on its way, such as a node, a volume or a controller.
	usualWait = 2 * time.Minute

	// criticalWait is the wait that is critical. It is the default of a Deployment's progressDeadlineSeconds.
	criticalWait = 10 * time.Minute

	// certainFault is how long a fault that waiting cannot end must have lasted to be a warning.
	certainFault = 30 * time.Second

	// usualStop is how long a pod may take to go, once its grace period or its work has ended.
	usualStop = time.Minute

	// killLag is how late a busy kubelet may be with a kill that is due.
	killLag = time.Minute

	// stopLead is how long before a pod's stop is dated its probes may already fail for it.
	stopLead = time.Minute
)

// Probes and restarts.
const (
	// longestSilence is how long the kubelet can hold back an event. After a burst it sends one every five minutes.
	longestSilence = 6 * time.Minute

	// throttlingFailures use up that burst of 25, together with the events of a start.
	throttlingFailures = 15

	// longestPeriod is the longest period that is assumed of a probe which is not shown. A judgement.
	longestPeriod = time.Minute

	// slowPeriod is the period by which the failures of such a probe are counted. It is half as long again as the default. A judgement.
	slowPeriod = 15 * time.Second

	// looping is how many ends in one episode make a loop. A judgement.
	looping = 3

	// rareRestarts is the time between restarts above which their count shows no loop. A judgement.
	rareRestarts = 24 * time.Hour

	// rhythmic is how many lapses at even intervals make a rhythm, and rhythmJitter how uneven two probe periods can make them.
	// These are judgements.
	rhythmic     = 3
	rhythmJitter = 20 * time.Second

	// persistent is how long something must go on to be more than a passing event. A judgement.
	persistent = 2 * time.Minute

	// So many Warnings, or failures of a probe, must also lie within that time. These are judgements.
	recurringWarnings = 5
	strayFailures     = 20

	// longLapse is how long one loss of readiness must last to be reported. A judgement.
	longLapse = 2 * time.Minute

	// ownLapse is how long one must last to be an episode with a cause of its own, rather than a part of flapping. A judgement.
	ownLapse = 45 * time.Second

	// provenReady is a time that probes cannot have failed throughout, in a pod that is ready. A judgement.
	provenReady = 4 * time.Minute

	// handover is how long a standby may take to become the leader. It is four of Kubernetes' default leases.
	handover = time.Minute

	// A BackOff count misleads once it is this large, and this many times the restarts. These are judgements.
	misleadingCount = 10
	misleadingRatio = 3
)

// Nodes and Services.
const (
	// kubeletRestart is how long a restarted kubelet reports its node and pods as unready: one of its 10 s status updates.
	kubeletRestart = 10 * time.Second

	// nodeJoin is how long a new node may take to become ready. A judgement.
	nodeJoin = 5 * time.Minute

	// nodeBoot is how long before it is reported a boot ended the node's containers. A judgement.
	nodeBoot = time.Minute

	// nodeEviction is how long Kubernetes by default leaves pods on a node that is not ready.
	nodeEviction = 5 * time.Minute

	// nodeProvisioning is the cluster autoscaler's default max-node-provision-time.
	nodeProvisioning = 15 * time.Minute

	// plannedReboot is how long a node that went down in order may stay down before that is more than a reboot. A judgement.
	plannedReboot = 15 * time.Minute

	// An outage is info if it is brief, as one for a kubeletRestart is, and critical from criticalOutage. These are judgements.
	briefOutage    = 15 * time.Second
	criticalOutage = time.Minute

	// leftOver is how long after its workload's deletion a Service counts as a leftover, and no longer as down. A judgement.
	leftOver = time.Hour
)

// Changes.
const (
	// longestFuse is how long after a pod has taken a change its first failure can still be put down to it. A judgement.
	longestFuse = 30 * time.Minute

	// wellBefore is how long a workload must have been well for a change to be blamed. A judgement.
	wellBefore = 2 * time.Minute

	// reloadLag is how long an edit takes to reach a mounted file: the kubelet's sync period of a minute, and its cache's.
	reloadLag = 2 * time.Minute

	// rolloutLead is how long before a rollout is dated its first pod may seem to have been made. A judgement.
	rolloutLead = time.Minute
)

// A Job counts as hung once it has taken so many times its longest success, and at least so long. These are judgements.
const (
	hungTimesUsual    = 5
	hungAtLeast       = 15 * time.Minute
	hungWithNoSuccess = time.Hour
)

// Vitals. These are judgements, and the shares are of the memory limit.
const (
	// staleReading is the age of a last reading that no longer says how memory stood at a kill.
	staleReading = 2 * time.Minute

	// Growth explains a kill if, at growthMargin times its rate, it had left memory nearlyFull.
	growthMargin = 1.5
	nearlyFull   = 0.85

	// A last reading is atLimit, or so wellBelow it that the rest was taken at once.
	atLimit   = 0.9
	wellBelow = 0.7

	// memoryNotice is how soon growing memory must reach its limit to be a warning.
	memoryNotice = 12 * time.Hour

	// Throttling for this share of the time explains a timeout, or is worth a mention.
	throttledPercent = 50
	notablePercent   = 20
)

// General objects. These are judgements.
const (
	// longestWork is how long an object may say that it is on its way.
	longestWork = time.Hour

	// longestPeak is how long an autoscaler may want more than its maximum, as it does whenever it overshoots.
	longestPeak = 90 * time.Second

	// metricsDelay is how long new pods may take to start, and then to be measured.
	metricsDelay = 4 * time.Minute

	// usualDrain is how long a drain may wait for a budget whose pods are all healthy, and slowReplacement for one whose pods are not.
	usualDrain      = time.Minute
	slowReplacement = 5 * time.Minute
)

// How episodes are told apart. All of these are guesses.
const (
	// recovery is the least time for which something must be well again, for its next failure to be another episode.
	recovery = time.Minute

	// steady is how long something must have been well for its failure to be sudden.
	steady = 90 * time.Second

	// Together is how near in time failures must begin, to have begun together.
	Together = time.Minute

	// longWell is how long before a snapshot a failure must have ended, to be only history.
	longWell = time.Hour

	// mostEpisodes bounds one finding's. Beyond it, the closest are joined.
	mostEpisodes = 100
)
