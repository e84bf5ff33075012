package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/prometheus/common/model"
	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"podline/internal/access/auth"
	"podline/internal/query/overview"
	"podline/internal/server"
	"podline/internal/store"
	"podline/internal/store/retention"
)

// minMaxSize leaves room for the schema, the WAL and some history.
const minMaxSize = 8 << 20

type serveFlags struct {
	kubeconfig kubeconfigFlags
	collect    collectFlags
	demo       bool
	noCluster  bool

	clusterName string

	database  string
	retention model.Duration
	maxSize   string

	access   accessFlags
	notify   notifyFlags
	listen   string
	noSignIn bool
	muted    []string
	links    []string
	logLevel slog.Level

	metricNames bool
}

func newServeCommand() *cobra.Command { return new(serveFlags).command() }

func (f *serveFlags) command() *cobra.Command {
	f.retention = model.Duration(retention.Default)
	cmd := &cobra.Command{
		Use:   "serve [BUNDLE...]",
		Short: "Record a cluster and serve the dashboard",
		Long: "Serve records the cluster that kubectl would use, and serves the dashboard. It changes\n" +
			"nothing in the cluster. With no kubeconfig at all it serves a demo.\n\n" +
			"Given a support bundle, or any files that explain reads, it shows those and leaves no database behind.",
		Example: "  podline serve\n" +
			"  podline serve --context staging --context prod -n shop\n" +
			"  podline serve --no-cluster --db last-week.db\n" +
			"  podline serve support-bundle.tar.gz",
		RunE: f.run,
	}
	f.kubeconfig.register(cmd, "kubeconfig `context` to record; may be repeated (default: the current one)")
	f.collect.register(cmd)
	f.access.register(cmd)
	f.notify.register(cmd)
	flags := cmd.Flags()
	flags.BoolVar(&f.demo, "demo", false, "serve a built-in recording, and leave the database alone")
	flags.BoolVar(&f.noCluster, "no-cluster", false, "browse the database without recording")
	flags.StringVar(&f.clusterName, "cluster-name", "", "`name` under which to record the cluster (default: its context's, or in-cluster)")
	registerDatabase(cmd, &f.database)
	flags.Var(&f.retention, "retention", "how long to keep history, such as 36h or 14d")
	flags.StringVar(&f.maxSize, "max-size", "2GiB", "largest `size` of a database file, WAL included")
	flags.StringVar(&f.listen, "listen", "127.0.0.1:8080", "`address` to serve on")
	flags.BoolVar(&f.noSignIn, "insecure-no-sign-in", false, "listen beyond loopback without sign-in: whoever can connect sees everything")
	flags.StringArrayVar(&f.muted, "mute", nil, "keep a finding off the overview, for all pods or a label selector: `CODE[:SELECTOR]`; may be repeated")
	flags.StringArrayVar(&f.links, "link", nil, "put a link on each run: `NAME=TEMPLATE`, whose URL may hold, in braces, "+server.LinkFields+"; may be repeated")
	flags.BoolVar(&f.metricNames, "metrics-names", false, "name failing workloads in /metrics even where sign-in is on, which /metrics does not ask for")
	flags.TextVar(&f.logLevel, "log-level", slog.LevelInfo, "least `level` to log: debug, info, warn or error")
	cmd.MarkFlagsMutuallyExclusive("demo", "no-cluster")
	return cmd
}

func (f *serveFlags) run(cmd *cobra.Command, paths []string) (err error) {
	startLogging(cmd, f.logLevel)
	options, err := f.databaseOptions(cmd)
	if err != nil {
		return err
	}
	links, err := f.runLinks()
	if err != nil {
		return err
	}
	signIn, err := f.access.config()
	if err != nil {
		return err
	}
	address, err := f.listenAddress(signIn.SignIn())
	if err != nil {
		return err
	}
	notifications, err := f.notify.options()
	if err != nil {
		return err
	}
	source, err := f.openSource(cmd, paths, options)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, source.close()) }()

	signIn.Sessions = source.store
	signIn.Recorded = func() []string { return source.store.Holders().Clusters() }
	gate, err := auth.New(withClusters(signIn, source.clusters))
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return fmt.Errorf("%w; choose another address with --listen", err)
	}
	defer listener.Close()
	notifier, err := source.notifier(cmd.Context(), notifications, signIn.BaseURL, localURL(listener))
	if err != nil {
		return err
	}
	metrics := prometheus.NewRegistry()
	metrics.MustRegister(notifier.Metrics(), source.backend.OpenFindings(f.metricNames || !signIn.SignIn(), gate.IsForeign))
	metrics.MustRegister(source.recorders, source.backend.Metrics(),
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	handler := gate.Wrap(server.New(server.Config{
		Backend: source.backend, Now: source.store.Now, Ready: source.recorders.Ready, Receivers: notifier.Status,
		Metrics: promhttp.HandlerFor(metrics, promhttp.HandlerOpts{}),
		BaseURL: signIn.BaseURL, Links: links, Demo: source.demo, Version: version(),
		Browsing: f.noCluster && !source.store.IsShared(), CouldCaptureLogs: len(source.clusters) > 0 && !f.collect.captureLogs,
	}))

	slog.Info("serving", "url", localURL(listener).String(), "database", source.name)

	group, ctx := errgroup.WithContext(cmd.Context())
	group.Go(func() error { return source.recorders.Run(ctx) })
	group.Go(func() error { return source.backend.Run(ctx) })
	group.Go(func() error { return notifier.Run(ctx) })
	go gate.CheckPod(ctx)
	group.Go(func() error { return serveHTTP(ctx, listener, handler) })
	return group.Wait()
}

func (f *serveFlags) runLinks() ([]server.RunLink, error) {
	var links []server.RunLink
	for _, text := range f.links {
		link, err := server.ParseRunLink(text)
		if err != nil {
			return nil, fmt.Errorf("--link: %w", err)
		}
		links = append(links, link)
	}
	return links, nil
}

func (f *serveFlags) databaseOptions(cmd *cobra.Command) (databaseOptions, error) {
	size, err := humanize.ParseBytes(f.maxSize)
	options := databaseOptions{store: store.Options{Serve: true, MaxSize: int64(size)}}
	// Looking into an old backup must not empty it.
	keepsAll := f.noCluster && !cmd.Flags().Changed("retention") && !cmd.Flags().Changed("max-size")
	if !keepsAll {
		options.backend.Retention = time.Duration(f.retention)
	}
	switch {
	case err != nil || options.store.MaxSize < minMaxSize:
		return options, fmt.Errorf("--max-size is %q; it takes a size of at least %s, such as 500MiB or 2GiB",
			f.maxSize, humanize.IBytes(minMaxSize))
	case cmd.Flags().Changed("max-size") && store.IsPostgres(f.database):
		return options, errors.New("--max-size limits a SQLite file; on PostgreSQL, only --retention limits what is kept")
	case f.retention <= 0:
		return options, errors.New("--retention is zero, which would keep nothing; give a time such as 36h or 14d")
	}
	for _, text := range f.muted {
		mute, err := overview.ParseMute(text)
		if err != nil {
			return options, fmt.Errorf("--mute: %w", err)
		}
		options.backend.Mutes = append(options.backend.Mutes, mute)
	}
	return options, nil
}

// listenAddress refuses to show a cluster to the network by accident.
func (f *serveFlags) listenAddress(signIn bool) (string, error) {
	address, err := net.ResolveTCPAddr("tcp", f.listen)
	if err != nil {
		return "", fmt.Errorf("--listen is %q; it takes a host and a port, such as 127.0.0.1:8080: %w", f.listen, err)
	}
	if !address.IP.IsLoopback() && !signIn && !f.noSignIn {
		return "", fmt.Errorf("--listen %s reaches beyond this machine, and no sign-in is set up. "+
			"Set one up with --oidc-issuer, --trusted-proxy or --token-sign-in, "+
			"or accept that whoever can connect sees everything with --insecure-no-sign-in", f.listen)
	}
	return address.String(), nil
}

// localURL is where a browser on this machine, or at the end of a port-forward, reaches a listener.
func localURL(listener net.Listener) *url.URL {
	address := listener.Addr().(*net.TCPAddr)
	if address.IP.IsUnspecified() {
		return &url.URL{Scheme: "http", Host: fmt.Sprint("localhost:", address.Port)}
	}
	return &url.URL{Scheme: "http", Host: address.String()}
}

// serveHTTP serves until ctx ends. Requests end with it, so that a live stream
// does not hold up the exit.
func serveHTTP(ctx context.Context, listener net.Listener, handler http.Handler) error {
	web := &http.Server{
		Handler:           handler,
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ReadHeaderTimeout: 10 * time.Second,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    128 << 10,
		ErrorLog:          slog.NewLogLogger(slog.Default().Handler(), slog.LevelWarn),
	}
	failed := make(chan error, 1)
	go func() { failed <- web.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), 3*time.Second)
	defer cancel()
	if web.Shutdown(grace) != nil {
		return web.Close()
	}
	return nil
}
