package diagnose

// NodeFaultyCode is given by package story, which sees the whole cluster.
const NodeFaultyCode = "node-faulty"

var _ = register(&Rule{
	Code:  NodeFaultyCode,
	Title: "Pods fail here, and not elsewhere",
	Doc: `Pods of several workloads began to fail together on one node, or on the nodes of one zone, while their replicas elsewhere stayed well. Replicas run the same code and need the same things, so the fault lies with the place.

A node can be Ready all the while. That shows only that its kubelet reaches the API server, and nothing of its pods' network, its DNS cache or its disks.

A pod with a cause of its own stays out, and so does a workload that fails elsewhere too.`,

	Reasons: []string{"zone"},
	rank:    nodeRank,
})
