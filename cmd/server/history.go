package main

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strconv"

	"github.com/spf13/cobra"

	"podline/internal/access"
	"podline/internal/app/backend"
	"podline/internal/base/paging"
	"podline/internal/cli/client"
	"podline/internal/observation"
	"podline/internal/query/overview"
	"podline/internal/store"
)

func registerDatabase(cmd *cobra.Command, address *string) {
	cmd.Flags().StringVar(address, "db", "podline.db", "database `file`, or postgres:// URL; give one with a password as PODLINE_DB")
}

// serverFlags name a running Podline.
type serverFlags struct{ address, token string }

func (f *serverFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.address, "server", "", "ask the running Podline at this `URL`")
	cmd.Flags().StringVar(&f.token, "token", "", "Kubernetes `token` with which to sign in to --server; better given as PODLINE_TOKEN")
}

func (f *serverFlags) given() bool { return f.address != "" }

func (f *serverFlags) client() (*client.Client, error) {
	made, err := client.New(f.address, f.token)
	if err != nil {
		return nil, fmt.Errorf("--server: %w", err)
	}
	return made, nil
}

// historyFlags say where a command reads history: from a running Podline if one is named, or else from a database.
type historyFlags struct {
	database string
	server   serverFlags
}

func (f *historyFlags) register(cmd *cobra.Command) {
	registerDatabase(cmd, &f.database)
	f.server.register(cmd)
}

// withView opens the database for as long as use takes.
func (f *historyFlags) withView(ctx context.Context, use func(*backend.View) error) error {
	database, err := store.Open(ctx, f.database, store.Options{MustExist: true, Browse: true})
	if err != nil {
		return err
	}
	err = use(backend.New(database, backend.Options{}).As(access.Unrestricted("")))
	return errors.Join(err, database.Close())
}

// names is a nameLister. It knows the namespaces, workloads and nodes of the most troubled and the latest pods.
func (f *historyFlags) names(ctx context.Context, kind string, within subjectFlags) ([]string, error) {
	if kind == "" || kind == observation.NodeKind {
		within.namespace = ""
	}
	pods, err := f.pods(ctx, within)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, pod := range pods.Items {
		switch {
		case kind == "":
			names = append(names, pod.Namespace)
		case kind == observation.PodKind:
			names = append(names, pod.Name)
		case kind == observation.NodeKind && pod.Node != "":
			names = append(names, pod.Node)
		case pod.Workload != nil && pod.Workload.Kind == kind:
			names = append(names, pod.Workload.Name)
		}
	}
	return names, nil
}

func (f *historyFlags) pods(ctx context.Context, within subjectFlags) (pods *paging.List[overview.Pod], err error) {
	if !f.server.given() {
		err = f.withView(ctx, func(view *backend.View) error {
			filter := overview.Filter{Cluster: within.cluster, Namespace: within.namespace}
			pods, err = view.Overview.Pods(ctx, filter, paging.Range{Limit: paging.MaxLimit})
			return err
		})
		return pods, err
	}
	remote, err := f.server.client()
	if err != nil {
		return nil, err
	}
	pods = &paging.List[overview.Pod]{}
	query := url.Values{"cluster": {within.cluster}, "namespace": {within.namespace}, "limit": {strconv.Itoa(paging.MaxLimit)}}
	return pods, remote.JSON(ctx, "/api/v1/pods", query, pods)
}
