package main

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"

	"podline/internal/analysis/document"
	"podline/internal/cli/inspect"
	"podline/internal/collector"
	"podline/internal/importer"
	"podline/internal/observation"
	"podline/internal/render/export"
)

// liveFlags are the flags with which a command reads a cluster itself, as kubectl does.
type liveFlags struct {
	kubeconfig kubeconfigFlags
	namespace  string
}

func (f *liveFlags) register(cmd *cobra.Command) {
	f.kubeconfig.register(cmd, "kubeconfig `context` (default: the current one)")
	cmd.Flags().StringVarP(&f.namespace, "namespace", "n", "", "`namespace` (default: the context's)")
}

// namesSubject reports whether an argument is a KIND/NAME, and not a path: no file has it, and no folder its first part.
func namesSubject(argument string) bool {
	subject, err := document.ParseSubject(argument, "")
	word, name, qualified := strings.Cut(argument, "/")
	isKnown := subject.Kind == "" || observation.ResourceOf(subject.Kind) != ""
	mayBeKind := !exists(word) && !importer.IsFileName(name)
	return err == nil && qualified && (isKnown || mayBeKind) && !exists(argument)
}

// subject returns the cluster, and the one subject in it that the arguments name. None name the namespace.
func (f *liveFlags) subject(args []string) (cluster, document.Subject, error) {
	var subject document.Subject
	if len(args) > 0 {
		subject, _ = document.ParseSubject(args[0], "")
		if len(validation.IsDNS1123Subdomain(cmp.Or(subject.Name, subject.Namespace))) > 0 && !observation.IsGeneral(subject.Kind) {
			return cluster{}, subject, fmt.Errorf("%q is neither a file nor the name of something in a cluster", args[0])
		}
	}
	chosen, err := f.kubeconfig.oneCluster()
	if err != nil {
		return chosen, subject, err
	}
	namespace := cmp.Or(subject.Namespace, f.namespace, chosen.namespace)
	if err := checkNamespace(namespace); err != nil {
		return chosen, subject, err
	}
	subjects, err := subjectFlags{namespace: namespace}.parse(args)
	if err != nil {
		return chosen, subject, err
	}
	return chosen, subjects[0], nil
}

// explain derives a subject's document from what the API still holds.
func (f *liveFlags) explain(cmd *cobra.Command, args []string) (*document.Document, error) {
	startLogging(cmd, slog.LevelWarn)
	chosen, subject, err := f.subject(args)
	if err != nil {
		return nil, err
	}
	reader, err := chosen.collector(collector.Config{})
	if err != nil {
		return nil, err
	}
	if err := reader.Reach(cmd.Context()); err != nil {
		return nil, err
	}
	explained, problems, err := inspect.Explain(cmd.Context(), reader, subject)
	for _, problem := range problems {
		cmd.PrintErrln("Something is left out;", export.Printable(problem))
	}
	return explained, err
}

// names is a nameLister.
func (f *liveFlags) names(ctx context.Context, kind string) ([]string, error) {
	chosen, within, err := f.subject(nil)
	if err != nil {
		return nil, err
	}
	reader, err := chosen.collector(collector.Config{})
	if err != nil {
		return nil, err
	}
	return reader.Names(ctx, kind, within.Namespace)
}
