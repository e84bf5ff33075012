package messages

import (
	"regexp"
	"strings"
)

// Passing is the reason of a refusal that needs nothing done.
const Passing = "passing"

// Refusal tells why the API server refused a controller's new pod.
var Refusal = Table{
	says(Passing, `because it is being terminated|already exists|object has been modified`),
	says("quota", `exceeded quota|failed quota|insufficient quota`),
	says("webhook", `admission webhook|calling webhook|ValidatingAdmissionPolicy`),
	says("pod-security", `violates PodSecurity|pod ?security ?policy|security context constraint`),
	says("service-account", `service ?account "[^"]*" not found|looking up service account|service account \S+ was not found`),
	says("limit-range", `(maximum|minimum) \S+ usage per (Container|Pod)|limit to request ratio per`),
}

// NoReplicaSet is the reason of a Deployment's condition and event when the API server refuses its new ReplicaSet.
const NoReplicaSet = "ReplicaSetCreateError"

// unusableConstraint matches each of OpenShift's constraints that the pod may not use at all. The others say what is wrong.
var unusableConstraint = regexp.MustCompile(`(?:,? ?provider "?[\w.-]+"?: Forbidden: not usable by user or serviceaccount,?)+`)

// WithoutUnusableConstraints returns the first part of a refusal that is not about those.
func WithoutUnusableConstraints(message string) string {
	for _, rest := range unusableConstraint.Split(message, -1) {
		if rest = strings.Trim(rest, "[], "); rest != "" {
			return rest
		}
	}
	return message
}

var webhookURL = regexp.MustCompile(`calling webhook.*?"https://([^/"]+)`)

// WebhookAddress returns the host:port of a webhook that could not be called, or "".
func WebhookAddress(message string) string { return firstGroup(webhookURL, message) }

// An Excess is what a quota's refusal says.
type Excess struct {
	Quota                    string
	Requested, Used, Limited map[string]string // by resource
}

var excess = regexp.MustCompile(`exceeded quota: ([^,]+), requested: (\S+), used: (\S+), limited: (\S+)`)

// ExcessIn reads a quota's refusal, and returns false for any other message.
func ExcessIn(message string) (Excess, bool) {
	match := excess.FindStringSubmatch(message)
	if match == nil {
		return Excess{}, false
	}
	return Excess{Quota: match[1], Requested: amounts(match[2]), Used: amounts(match[3]), Limited: amounts(match[4])}, true
}

func amounts(text string) map[string]string {
	byResource := map[string]string{}
	for pair := range strings.SplitSeq(text, ",") {
		resource, amount, _ := strings.Cut(pair, "=")
		byResource[resource] = amount
	}
	return byResource
}

var (
	serviceAccount = regexp.MustCompile(`serviceaccount "([^"]+)" not found|service account (?:[^/\s]+/)?([^\s:]+)`)
	webhook        = regexp.MustCompile(`webhook "([^"]+)"|ValidatingAdmissionPolicy '([^']+)'`)
	securityLevel  = regexp.MustCompile(`PodSecurity "([^":]+)`)
	missingClass   = regexp.MustCompile(`storageclass\S* "([^"]+)" not found`)
)

// ServiceAccount returns the service account that a refusal names, or "".
func ServiceAccount(message string) string { return firstGroup(serviceAccount, message) }

// Webhook returns the webhook or admission policy that a refusal names, or "".
func Webhook(message string) string { return firstGroup(webhook, message) }

// SecurityLevel returns the Pod Security level that a refusal names, or "".
func SecurityLevel(message string) string { return firstGroup(securityLevel, message) }

// MissingClass returns the storage class that a claim's event says does not exist, or "".
func MissingClass(message string) string { return firstGroup(missingClass, message) }

// MissedStarts are the reasons of a CronJob's events about a Job that did not begin in time.
var MissedStarts = []string{"MissSchedule", "FailedNeedsStart"}

// SkippedRun is the reason of a CronJob's event about a run that it forbids, since the last is unfinished.
const SkippedRun = "JobAlreadyActive"
