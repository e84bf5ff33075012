package collector

import (
	"context"
	"strconv"

	"golang.org/x/sync/semaphore"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
)

// NewTurns returns a bound, for the collectors of one Sink to share, on how many pages of lists are
// decoded and not yet stored. Each takes megabytes, and every cluster lists every resource at the start.
func NewTurns() *semaphore.Weighted { return semaphore.NewWeighted(4) }

// list visits each page of a list, and returns the list's version.
func (a *api) list(
	ctx context.Context, r resource, namespace, fields string, visit func(page []runtime.Object) error,
) (string, error) {
	for next := ""; ; {
		// The turn is taken only once the page is here, so that a slow cluster holds up no other.
		answer := a.fetchPage(ctx, r, namespace, fields, r.pageSize(), next)
		page, err := a.visitPage(ctx, r, answer, visit)
		if err != nil {
			return "", err
		}
		next = page.GetContinue()
		if next == "" {
			return page.GetResourceVersion(), nil
		}
	}
}

func (a *api) visitPage(ctx context.Context, r resource, answer rest.Result, visit func([]runtime.Object) error) (metav1.ListInterface, error) {
	if err := a.turns.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer a.turns.Release(1)
	page, items, err := decodePage(r, answer)
	if err != nil {
		return nil, err
	}
	return page, visit(items)
}

// firstOf returns a list's metadata, and a few of its objects.
func (a *api) firstOf(ctx context.Context, r resource, namespace, fields string, few int) (metav1.ListInterface, []runtime.Object, error) {
	return decodePage(r, a.fetchPage(ctx, r, namespace, fields, few, ""))
}

func (a *api) fetchPage(ctx context.Context, r resource, namespace, fields string, limit int, next string) rest.Result {
	request := a.request(r.path(namespace)).SetHeader("Accept", r.accept("PartialObjectMetadataList"))
	request.Param("limit", strconv.Itoa(limit))
	if fields != "" {
		request.Param("fieldSelector", fields)
	}
	if next != "" {
		request.Param("continue", next)
	}
	return fetch(ctx, request)
}

func decodePage(r resource, answer rest.Result) (metav1.ListInterface, []runtime.Object, error) {
	list, err := decodeList(r, answer)
	if err != nil {
		return nil, nil, err
	}
	page, err := meta.ListAccessor(list)
	if err != nil {
		return nil, nil, err
	}
	items, err := meta.ExtractList(list)
	for i := range items {
		items[i] = r.whole(items[i])
	}
	return page, items, err
}

func decodeList(r resource, answer rest.Result) (runtime.Object, error) {
	if !r.General || answer.Error() != nil {
		return answer.Get()
	}
	body, _ := answer.Raw() // its error is nil
	list := &unstructured.UnstructuredList{}
	return list, list.UnmarshalJSON(body)
}
