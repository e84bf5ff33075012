package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"
	_ "k8s.io/client-go/plugin/pkg/client/auth/oidc" // as kubectl has
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"podline/internal/collector"
)

// inClusterName names the cluster that Podline runs in, which has no context.
const inClusterName = "in-cluster"

// errNoKubeconfig means that none was named, and none is where kubectl looks.
var errNoKubeconfig = errors.New("found no kubeconfig: name one with --kubeconfig or $KUBECONFIG, or put it in ~/.kube/config")

// A cluster is a context of the kubeconfig, or the cluster that Podline runs in.
type cluster struct {
	name      string
	namespace string // the context's default
	inside    bool
	connect   func() (*rest.Config, error)
}

// kubeconfigFlags choose clusters as kubectl's flags do.
type kubeconfigFlags struct {
	path     string
	contexts []string
}

func (f *kubeconfigFlags) register(cmd *cobra.Command, contextUsage string) {
	cmd.Flags().StringVar(&f.path, "kubeconfig", "", "kubeconfig `file` (default: $KUBECONFIG, ~/.kube/config, or the pod's own account)")
	cmd.Flags().StringSliceVar(&f.contexts, "context", nil, contextUsage)
	_ = cmd.RegisterFlagCompletionFunc("context", func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
		config, _ := f.rules().Load()
		if config == nil {
			return nil, cobra.ShellCompDirectiveError
		}
		return slices.Sorted(maps.Keys(config.Contexts)), cobra.ShellCompDirectiveNoFileComp
	})
}

func (f *kubeconfigFlags) rules() *clientcmd.ClientConfigLoadingRules {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath, rules.WarnIfAllMissing, rules.MigrationRules = f.path, false, nil
	return rules
}

// clusters returns the chosen contexts, or else the current one.
func (f *kubeconfigFlags) clusters() ([]cluster, error) {
	rules := f.rules()
	files := rules.GetLoadingPrecedence()
	if !slices.ContainsFunc(files, exists) {
		return f.withoutKubeconfig(files)
	}
	where := strings.Join(files, string(filepath.ListSeparator))
	config, err := rules.Load()
	if err != nil {
		return nil, fmt.Errorf("%w\nRepair the kubeconfig, or name another with --kubeconfig", err)
	}
	known := slices.Sorted(maps.Keys(config.Contexts))
	if len(known) == 0 {
		return nil, fmt.Errorf("the kubeconfig %s has no context. Name another with --kubeconfig, or try podline serve --demo", where)
	}

	names := slices.Compact(slices.Sorted(slices.Values(f.contexts)))
	if len(names) == 0 && config.CurrentContext == "" {
		return nil, fmt.Errorf("the kubeconfig %s has no current context. Choose one with --context: %s", where, strings.Join(known, ", "))
	}
	if len(names) == 0 {
		names = []string{config.CurrentContext}
	}
	var clusters []cluster
	for _, name := range names {
		context := config.Contexts[name]
		if context == nil {
			return nil, fmt.Errorf("the kubeconfig %s has no context %q. Choose one with --context: %s", where, name, strings.Join(known, ", "))
		}
		clusters = append(clusters, cluster{name: name, namespace: cmp.Or(context.Namespace, "default"), connect: f.connector(name)})
	}
	return clusters, nil
}

// oneCluster is clusters for a command that takes only one.
func (f *kubeconfigFlags) oneCluster() (cluster, error) {
	if len(f.contexts) > 1 {
		return cluster{}, errors.New("this command takes one --context")
	}
	clusters, err := f.clusters()
	if err != nil {
		return cluster{}, err
	}
	return clusters[0], nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

func (f *kubeconfigFlags) withoutKubeconfig(files []string) ([]cluster, error) {
	switch {
	case f.path != "":
		return nil, fmt.Errorf("the kubeconfig %s does not exist. Correct --kubeconfig, or leave it out to use kubectl's", f.path)
	case os.Getenv(clientcmd.RecommendedConfigPathEnvVar) != "":
		return nil, fmt.Errorf("the kubeconfig %s does not exist. Correct $KUBECONFIG, or unset it to use ~/.kube/config", strings.Join(files, " or "))
	case len(f.contexts) > 0:
		return nil, fmt.Errorf("--context %s needs a kubeconfig: name one with --kubeconfig or $KUBECONFIG", f.contexts[0])
	}
	_, err := rest.InClusterConfig()
	switch {
	case errors.Is(err, rest.ErrNotInCluster):
		return nil, errNoKubeconfig
	case err != nil:
		return nil, fmt.Errorf("this pod cannot use its service account: %w\nSet automountServiceAccountToken, or name a --kubeconfig", err)
	}
	return []cluster{{name: inClusterName, namespace: "default", inside: true, connect: withUserAgent(rest.InClusterConfig)}}, nil
}

// connector reads the kubeconfig anew at each call, since tokens in it get rotated.
func (f *kubeconfigFlags) connector(context string) func() (*rest.Config, error) {
	return withUserAgent(func() (*rest.Config, error) {
		rules := f.rules()
		config, err := rules.Load()
		if err != nil {
			return nil, err
		}
		return clientcmd.NewNonInteractiveClientConfig(*config, context, &clientcmd.ConfigOverrides{}, rules).ClientConfig()
	})
}

func withUserAgent(connect func() (*rest.Config, error)) func() (*rest.Config, error) {
	return func() (*rest.Config, error) {
		config, err := connect()
		if err == nil {
			config.UserAgent = "podline/" + version()
		}
		return config, err
	}
}

// collector completes config with the cluster.
func (c cluster) collector(config collector.Config) (*collector.Collector, error) {
	config.Cluster, config.Connect = c.name, c.connect
	made, err := collector.New(config)
	if err != nil {
		return nil, fmt.Errorf("cannot use cluster %q: %w\nCheck the files and settings that this names, or choose another --context", c.name, err)
	}
	return made, nil
}

// collectFlags say what to collect of a cluster.
type collectFlags struct {
	namespaces []string
	probes     collector.ProbeConfig
	vitals     string
	watch      []string

	captureLogs, watchSecrets bool
}

var probeSources = []string{string(collector.Auto), string(collector.Direct), string(collector.Proxy), string(collector.Off)}

func (f *collectFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringSliceVarP(&f.namespaces, "namespace", "n", nil, "record only this `namespace`, needing rights in no other; may be repeated")
	flags.StringVar((*string)(&f.probes.Source), "probe-counters", string(collector.Auto),
		"`source` of the kubelets' probe counters: auto, direct, proxy or off")
	flags.StringVar(&f.vitals, "vitals", "on", "read memory, CPU and probe latency along with probe counters: `on` or off")
	flags.StringVar(&f.probes.CAFile, "kubelet-ca", "", "`file` of the authority that signs kubelets' certificates (default: the cluster's)")
	flags.BoolVar(&f.probes.InsecureSkipVerify, "kubelet-insecure-skip-verify", false, "send credentials to kubelets without verifying them")
	flags.BoolVar(&f.captureLogs, "capture-logs", false, "keep the last lines of runs that end badly or turn unready; logs may hold secrets")
	flags.BoolVar(&f.watchSecrets, "watch-secrets", false, "note when a workload's Secrets are edited, from their metadata alone")
	flags.StringSliceVar(&f.watch, "watch", nil, "also record the status of this kind, as `KIND.GROUP`: certificates.cert-manager.io; may be repeated")
	_ = cmd.RegisterFlagCompletionFunc("probe-counters", cobra.FixedCompletions(probeSources, cobra.ShellCompDirectiveNoFileComp))
}

func (f *collectFlags) config() (collector.Config, error) {
	config := collector.Config{
		Namespaces: f.namespaces, Probes: f.probes, CaptureLogs: f.captureLogs, WatchSecrets: f.watchSecrets, Turns: collector.NewTurns(),
		Watch: f.watch,
	}
	if !slices.Contains(probeSources, string(f.probes.Source)) {
		return config, fmt.Errorf("--probe-counters is %q; it takes auto, direct, proxy or off", f.probes.Source)
	}
	if f.vitals != "on" && f.vitals != "off" {
		return config, fmt.Errorf("--vitals is %q; it takes on or off", f.vitals)
	}
	config.Vitals = f.vitals == "on"
	if f.probes.CAFile != "" && f.probes.InsecureSkipVerify {
		return config, errors.New("--kubelet-ca verifies kubelets and --kubelet-insecure-skip-verify does not; give one of them")
	}
	for _, kind := range f.watch {
		if !strings.Contains(kind, ".") || len(validation.IsDNS1123Subdomain(strings.ToLower(kind))) > 0 {
			return config, fmt.Errorf("--watch is %q; it takes a kind with its API group, such as certificates.cert-manager.io", kind)
		}
	}
	for _, namespace := range f.namespaces {
		if err := checkNamespace(namespace); err != nil {
			return config, err
		}
	}
	return config, nil
}

func checkNamespace(namespace string) error {
	if len(validation.IsDNS1123Label(namespace)) > 0 {
		return fmt.Errorf("--namespace is %q; a namespace is up to 63 lower-case letters, digits and hyphens", namespace)
	}
	return nil
}
