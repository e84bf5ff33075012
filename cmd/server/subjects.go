package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"podline/internal/analysis/document"
	"podline/internal/observation"
)

// subjectFlags say where the subjects on a command line are.
type subjectFlags struct{ cluster, namespace, uid string }

// parse reads KIND/NAME arguments. None stand for the whole namespace.
func (f subjectFlags) parse(names []string) ([]document.Subject, error) {
	if len(names) == 0 {
		return []document.Subject{{Cluster: f.cluster, Namespace: f.namespace}}, nil
	}
	var subjects []document.Subject
	for _, text := range names {
		subject, err := document.ParseSubject(text, f.namespace)
		switch {
		case err != nil:
			return nil, err
		case subject.Kind == "" && len(names) > 1:
			return nil, fmt.Errorf("%s is a whole namespace; name nothing beside it", text)
		case subject.Namespace == "" && observation.InfoOf(subject.Kind).Namespaced:
			return nil, fmt.Errorf("give the namespace of %s with -n", text)
		case subject.Kind == observation.PodKind:
			subject.UID = f.uid
		}
		subject.Cluster = f.cluster
		subjects = append(subjects, subject)
	}
	return subjects, nil
}

// A nameLister returns the names of a kind's objects, or for no kind those of the namespaces.
type nameLister func(ctx context.Context, kind string) ([]string, error)

// completeSubjects has the shell complete a command's KIND/NAME and its --namespace.
// With files, the shell's own completion takes over wherever no kind fits.
func completeSubjects(cmd *cobra.Command, list nameLister, files bool, words ...string) {
	names := func(cmd *cobra.Command, kind, prefix, typed string) ([]string, cobra.ShellCompDirective) {
		ctx, cancel := context.WithTimeout(cmd.Context(), 3*time.Second)
		defer cancel()
		// A failure offers nothing. The command itself will say why.
		_ = setFlagsFromEnvironment(cmd.Flags())
		found, _ := list(ctx, kind)
		return startingWith(typed, prefix, found, ""), cobra.ShellCompDirectiveNoFileComp
	}
	cmd.ValidArgsFunction = func(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		word, _, qualified := strings.Cut(typed, "/")
		if kind := observation.KindNamed(word); qualified && observation.ResourceOf(kind) != "" {
			return names(cmd, kind, word+"/", typed)
		}
		kinds := startingWith(typed, "", words, "/")
		if files && (typed == "" || len(kinds) == 0) {
			return nil, cobra.ShellCompDirectiveDefault
		}
		return kinds, cobra.ShellCompDirectiveNoSpace | cobra.ShellCompDirectiveNoFileComp
	}
	_ = cmd.RegisterFlagCompletionFunc("namespace", func(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		return names(cmd, "", "", typed)
	})
}

// The kinds that are offered in the shell.
var (
	workloadWords = []string{"deploy", "sts", "ds", "job"}
	subjectWords  = slices.Concat(workloadWords, []string{"cronjob", "pod", "svc", "node"})
)

func startingWith(typed, prefix string, names []string, suffix string) []string {
	var matches []string
	for _, name := range names {
		if strings.HasPrefix(prefix+name, typed) {
			matches = append(matches, prefix+name+suffix)
		}
	}
	slices.Sort(matches)
	return slices.Compact(matches)
}
