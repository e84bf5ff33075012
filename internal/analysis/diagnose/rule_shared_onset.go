package diagnose

import (
	"podline/internal/analysis/messages"
	"podline/internal/base/pick"
)

// SharedOnsetCode is given by package story, which sees the whole cluster.
const SharedOnsetCode = "shared-onset"

var _ = register(&Rule{
	Code:  SharedOnsetCode,
	Title: "Several workloads failed together",
	Doc: `Three or more workloads failed within a minute. They may share one cause, so Podline tells them as one story, under the first to fail. Timing alone proves no dependency: look for what they have in common, such as DNS, the network or a database outside the cluster.

What has a cause of its own stays out of the group, such as a container that ran out of memory, or one bad replica beside a good twin.

Liveness probes that check a dependency turn its outage into a restart of everything that uses it.`,

	Reasons:        pick.Where(messages.Reasons(), isShareable),
	SpansWorkloads: true,
	rank:           sharedRank,
})
