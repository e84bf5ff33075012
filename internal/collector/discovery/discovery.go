// Package discovery asks an API server which kinds it serves. client-go's own client for that would link every API group.
package discovery

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
)

// A Kind is one that the server can list, with its Group and the Version that the server prefers.
type Kind metav1.APIResource

// IsCalled reports whether kubectl would take the word for the kind.
func (k Kind) IsCalled(word string) bool {
	is := func(name string) bool { return strings.EqualFold(word, name) }
	return is(k.Kind) || is(k.Name) || slices.ContainsFunc(k.ShortNames, is)
}

// Find returns the kinds that a name such as rollouts.argoproj.io, Rollout or ro can mean.
func Find(ctx context.Context, client *rest.RESTClient, name string) ([]Kind, error) {
	word, group, qualified := strings.Cut(name, ".")
	var kinds []Kind
	var err error
	if qualified {
		kinds, err = InGroup(ctx, client, group)
	} else {
		kinds, err = All(ctx, client)
	}
	return slices.DeleteFunc(kinds, func(k Kind) bool { return !k.IsCalled(word) }), err
}

// core is the group without a name.
var core = metav1.APIGroup{Versions: []metav1.GroupVersionForDiscovery{{Version: "v1"}}}

// InGroup returns the kinds of one group, and none if it is not served.
func InGroup(ctx context.Context, client *rest.RESTClient, name string) ([]Kind, error) {
	if name == "" {
		return kindsOf(ctx, client, core)
	}
	var group metav1.APIGroup
	err := get(ctx, client, "/apis/"+name, &group)
	switch {
	case apierrors.IsNotFound(err):
		return nil, nil
	case err != nil:
		return nil, err
	}
	return kindsOf(ctx, client, group)
}

// All returns the kinds of every group. It leaves out a group whose own server is down.
func All(ctx context.Context, client *rest.RESTClient) ([]Kind, error) {
	const atOnce = 16
	var served metav1.APIGroupList
	if err := get(ctx, client, "/apis", &served); err != nil {
		return nil, err
	}
	groups := append([]metav1.APIGroup{core}, served.Groups...)
	found := make([][]Kind, len(groups))
	var requests errgroup.Group
	requests.SetLimit(atOnce)
	for i, group := range groups {
		requests.Go(func() error {
			found[i], _ = kindsOf(ctx, client, group)
			return ctx.Err()
		})
	}
	err := requests.Wait()
	return slices.Concat(found...), err
}

// kindsOf looks at every version, since the preferred one need not have every kind. They come in order of preference.
func kindsOf(ctx context.Context, client *rest.RESTClient, group metav1.APIGroup) ([]Kind, error) {
	var kinds []Kind
	for _, version := range group.Versions {
		path := "/apis/" + version.GroupVersion
		if group.Name == "" {
			path = "/api/" + version.Version
		}
		var list metav1.APIResourceList
		if err := get(ctx, client, path, &list); err != nil {
			return nil, err
		}
		for _, resource := range list.APIResources {
			isKnown := slices.ContainsFunc(kinds, func(k Kind) bool { return k.Name == resource.Name })
			if !isKnown && !strings.Contains(resource.Name, "/") && slices.Contains(resource.Verbs, "list") {
				resource.Group, resource.Version = group.Name, version.Version
				kinds = append(kinds, Kind(resource))
			}
		}
	}
	return kinds, nil
}

func get(ctx context.Context, client *rest.RESTClient, path string, into any) error {
	body, err := client.Get().AbsPath(path).SetHeader("Accept", "application/json").DoRaw(ctx)
	if err != nil {
		return err
	}
	return json.Unmarshal(body, into)
}
