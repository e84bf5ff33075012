package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"podline/internal/app/backend"
	"podline/internal/app/recorder"
	"podline/internal/collector"
	"podline/internal/importer"
	"podline/internal/importer/demo"
	"podline/internal/notify"
	"podline/internal/observation"
	"podline/internal/store"
	"podline/internal/store/stored"
)

// A source is what serve shows: a database, and whatever records into it.
type source struct {
	store     *store.Store
	backend   *backend.Backend
	name      string    // of the database
	clusters  []cluster // none with --no-cluster, and for the demo
	recorders recorder.Group
	demo      bool

	// close commits what is queued.
	close func() error
}

// databaseOptions say how a source keeps and shows what it holds.
type databaseOptions struct {
	store   store.Options
	backend backend.Options
}

func (f *serveFlags) openSource(cmd *cobra.Command, paths []string, options databaseOptions) (*source, error) {
	ctx := cmd.Context()
	config, err := f.collect.config()
	switch {
	case err != nil:
		return nil, err
	case len(paths) > 0:
		return f.openFiles(cmd, paths, options)
	case f.demo:
		return openDemo(ctx, options)
	case f.noCluster:
		options.store.Browse = true
		if _, err := os.Stat(f.database); errors.Is(err, fs.ErrNotExist) && !store.IsPostgres(f.database) {
			slog.Warn("there is no such database, so this creates an empty one; check --db", "database", store.Name(f.database))
		}
		return openDatabase(ctx, f.database, options)
	}

	if len(f.notify.labels) > 0 {
		config.Watch = append(config.Watch, notify.LabelledKind)
	}
	clusters, err := f.kubeconfig.clusters()
	if errors.Is(err, errNoKubeconfig) {
		slog.Info("found no kubeconfig, so this is the demo; record a cluster with --kubeconfig, or browse a database with --no-cluster")
		return openDemo(ctx, options)
	}
	if err != nil {
		return nil, err
	}
	if err := f.nameCluster(clusters); err != nil {
		return nil, err
	}
	if err := reachAny(ctx, clusters, config); err != nil {
		return nil, fmt.Errorf("%w\nTo browse what is already recorded, add --no-cluster", err)
	}
	opened, err := openDatabase(ctx, f.database, options)
	if err != nil {
		return nil, err
	}
	opened.clusters, config.Sink = clusters, opened.store
	for _, cluster := range clusters {
		made, err := recorder.New(opened.store, cluster.name, func() (*collector.Collector, error) { return cluster.collector(config) })
		if err != nil {
			return nil, errors.Join(err, opened.close())
		}
		opened.recorders = append(opened.recorders, made)
	}
	return opened, nil
}

// nameCluster applies --cluster-name.
func (f *serveFlags) nameCluster(clusters []cluster) error {
	switch {
	case f.clusterName == "" && clusters[0].inside && store.IsPostgres(f.database):
		return errors.New("other clusters may share this database, so give this one a name of its own with --cluster-name")
	case f.clusterName != "" && len(clusters) > 1:
		return errors.New("--cluster-name names one cluster, and there are several contexts; each is known by its own name")
	case f.clusterName != "":
		clusters[0].name = f.clusterName
	}
	return nil
}

// reachAny returns as soon as one cluster answers; the others are retried while
// it is recorded. Inside a cluster nothing is waited for, since an outage of the
// API server is when the dashboard is wanted.
func reachAny(ctx context.Context, clusters []cluster, config collector.Config) error {
	if clusters[0].inside {
		return nil
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	results := make(chan error, len(clusters))
	for _, cluster := range clusters {
		trial, err := cluster.collector(config)
		if err != nil {
			return err
		}
		go func() { results <- trial.Reach(ctx) }()
	}
	var errs []error
	for range clusters {
		err := <-results
		if err == nil {
			return nil
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

func openDatabase(ctx context.Context, address string, options databaseOptions) (*source, error) {
	opened, err := store.Open(ctx, address, options.store)
	if err != nil {
		return nil, err
	}
	return &source{store: opened, backend: backend.New(opened, options.backend), name: store.Name(address), close: opened.Close}, nil
}

func openDemo(ctx context.Context, options databaseOptions) (*source, error) {
	observations, end, err := demo.ReadAll(ctx)
	if err != nil {
		return nil, err
	}
	opened, err := openTemporary(ctx, observations, end, options)
	if err == nil {
		opened.demo = true
	}
	return opened, err
}

func (f *serveFlags) openFiles(cmd *cobra.Command, paths []string, options databaseOptions) (*source, error) {
	for _, flag := range []string{"demo", "db", "context"} {
		if cmd.Flags().Changed(flag) && os.Getenv("PODLINE_"+strings.ToUpper(flag)) == "" {
			return nil, fmt.Errorf("files are served by themselves, so leave out --%s; podline import adds them to a database", flag)
		}
	}
	files := inputFlags{cluster: f.clusterName}
	inputs, reading, err := files.open(cmd, paths)
	if err != nil {
		return nil, err
	}
	reading.Undated = time.Now()
	erase := showProgress(cmd, &reading)
	observations, report, err := importer.ReadAll(cmd.Context(), inputs, reading)
	erase()
	if err != nil {
		return nil, err
	}
	files.tell(cmd, report)
	options.backend.Retention = 0 // a bundle's pods may be years old
	return openTemporary(cmd.Context(), observations, report.Now, options)
}

// openTemporary imports observations into a database that is removed at the end, and whose clock stands still.
func openTemporary(ctx context.Context, observations []observation.Observation, end time.Time, options databaseOptions) (*source, error) {
	folder, err := os.MkdirTemp("", "podline-")
	if err != nil {
		return nil, fmt.Errorf("%w; this needs a folder to write in, which $TMPDIR can name", err)
	}
	options.store.Now = func() time.Time { return end }
	opened, err := openDatabase(ctx, filepath.Join(folder, "temporary.db"), options)
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(folder))
	}
	opened.close = func() error { return errors.Join(opened.store.Close(), os.RemoveAll(folder)) }
	if err := opened.backend.Import(ctx, stored.SourceOf(observations, end)); err != nil {
		return nil, errors.Join(err, opened.close())
	}
	return opened, nil
}
