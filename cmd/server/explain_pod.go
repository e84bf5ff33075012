package main

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"

	"podline/internal/collector"
	"podline/internal/document"
	"podline/internal/export"
	"podline/internal/observation"
)

// livePodFlags are the flags with which explain reads a pod from a cluster.
type livePodFlags struct {
	kubeconfig kubeconfigFlags
	namespace  string
}

func (f *livePodFlags) register(cmd *cobra.Command) {
	f.kubeconfig.register(cmd, "kubeconfig `context` of a live pod (default: the current one)")
	cmd.Flags().StringVarP(&f.namespace, "namespace", "n", "", "`namespace` of a live pod (default: the context's)")
}

// livePodName returns the pod that an argument such as pod/checkout names, unless a file has that path.
func livePodName(argument string) (string, bool) {
	kind, name := document.ParseName(argument)
	return name, kind == observation.PodKind && !exists(argument)
}

func namesLivePod(argument string) bool {
	_, ok := livePodName(argument)
	return ok
}

// explain derives a pod's document from what the API still holds.
func (f *livePodFlags) explain(cmd *cobra.Command, args []string) (*document.Document, error) {
	name, _ := livePodName(args[0])
	if len(args) > 1 {
		return nil, errors.New("explain takes files, or else one live pod")
	}
	if len(validation.IsDNS1123Subdomain(name)) > 0 {
		return nil, fmt.Errorf("%q is neither a file nor the name of a pod", args[0])
	}
	startLogging(cmd, slog.LevelWarn)
	cluster, err := f.kubeconfig.oneCluster()
	if err != nil {
		return nil, err
	}
	namespace := cmp.Or(f.namespace, cluster.namespace)
	if err := checkNamespace(namespace); err != nil {
		return nil, err
	}
	reader, err := cluster.collector(collector.Config{})
	if err != nil {
		return nil, err
	}
	if err := reader.Reach(cmd.Context()); err != nil {
		return nil, err
	}
	snapshot, err := reader.Snapshot(cmd.Context(), namespace, name)
	if err != nil {
		return nil, err
	}
	for _, problem := range snapshot.Problems {
		cmd.PrintErrln("Something is left out;", export.Printable(problem))
	}
	request := document.Request{Subjects: []document.Subject{{Kind: observation.PodKind, Namespace: namespace, Name: name}}}
	return request.Derive(snapshot.Observations, observation.Instant(time.Now())), nil
}
