package main

import (
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"

	"podline/internal/access/auth"
)

// keyFile is in the container's own folder, which no sidecar mounts.
func keyFile() string { return filepath.Join(os.TempDir(), "podline-key") }

// ownPod returns the pod that this runs in, with a new key, or nil outside a cluster.
func ownPod() *auth.Pod {
	if os.Getenv("KUBERNETES_SERVICE_HOST") == "" {
		return nil
	}
	// Without these two the pod is not found, and so is not trusted.
	namespace, _ := os.ReadFile("/var/run/secrets/kubernetes.io/serviceaccount/namespace")
	name, _ := os.Hostname()
	pod := &auth.Pod{Namespace: string(namespace), Name: name, Key: rand.Text(), Cluster: auth.Cluster{Connect: withUserAgent(rest.InClusterConfig)}}
	if err := os.WriteFile(keyFile(), []byte(pod.Key), 0o600); err != nil {
		slog.Warn("podline sign-in will not work; give the container a /tmp to write in", "error", err)
	}
	return pod
}

func newSignInCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "sign-in",
		Short: "Print the link that signs a port-forward in, where Podline's pod has a sidecar",
		Long: "A sidecar can pass anyone on to localhost, so beside one a port-forward alone does not get in.\n" +
			"Run this in Podline's container. The link works until that restarts, and only through a port-forward.",
		Example: "  kubectl -n podline exec deploy/podline -c podline -- /podline sign-in",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			key, err := os.ReadFile(keyFile())
			if err != nil {
				return errors.New("there is no key here; run this in the container of a podline serve --trust-loopback")
			}
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "http://localhost:8080%s?key=%s\n", auth.KeyPath, key)
			return err
		},
	}
}
