// Package client asks a running Podline, for the commands that take --server.
package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"podline/internal/analysis/document"
	"podline/internal/observation"
)

// A Client talks to one Podline.
type Client struct {
	base  *url.URL
	token string
}

// New returns the Client of the Podline at an address. The token is a Kubernetes bearer token, and may be empty.
func New(address, token string) (*Client, error) {
	base, err := url.Parse(strings.TrimRight(strings.TrimSpace(address), "/"))
	if err != nil || (base.Scheme != "http" && base.Scheme != "https") || base.Host == "" || base.RawQuery != "" {
		return nil, errors.New("it takes the address of Podline's overview, such as http://localhost:8080 or https://tools.example.com/podline")
	}
	return &Client{base: base, token: strings.TrimSpace(token)}, nil
}

// URL returns the address of a path such as /mcp.
func (c *Client) URL(path string) string { return c.base.String() + path }

// HTTP returns an HTTP client that signs in. It follows no redirect, which would take the token elsewhere.
func (c *Client) HTTP() *http.Client {
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &http.Client{Transport: bearer(c.token), CheckRedirect: stay}
}

type bearer string

func (token bearer) RoundTrip(request *http.Request) (*http.Response, error) {
	if token != "" {
		request = request.Clone(request.Context())
		request.Header.Set("Authorization", "Bearer "+string(token))
	}
	return http.DefaultTransport.RoundTrip(request)
}

// Copy writes the answer to a GET. Any answer but 200 is an error, in the server's own words.
func (c *Client) Copy(ctx context.Context, w io.Writer, path string, query url.Values) error {
	body, err := c.get(ctx, path, query)
	if err != nil {
		return err
	}
	defer body.Close()
	_, err = io.Copy(w, body)
	return err
}

// JSON decodes the answer to a GET.
func (c *Client) JSON(ctx context.Context, path string, query url.Values, into any) error {
	body, err := c.get(ctx, path, query)
	if err != nil {
		return err
	}
	defer body.Close()
	if err := json.NewDecoder(body).Decode(into); err != nil {
		return fmt.Errorf("the answer from %s is not Podline's: %w", c.base.Redacted(), err)
	}
	return nil
}

func (c *Client) get(ctx context.Context, path string, query url.Values) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, c.URL(path)+"?"+query.Encode(), nil)
	if err != nil {
		return nil, err
	}
	response, err := c.HTTP().Do(request)
	if err != nil {
		return nil, fmt.Errorf("cannot reach Podline at %s: %w", c.base.Redacted(), errors.Unwrap(err))
	}
	// A proxy's sign-in page comes with 200 too. Podline sends HTML only as a file to save.
	isPage := strings.HasPrefix(response.Header.Get("Content-Type"), "text/html") && response.Header.Get("Content-Disposition") == ""
	isAnswer := response.StatusCode == http.StatusOK && !isPage
	// A server that does not know the parameter sends everything.
	isExposed := query.Get("redact") == "true" && response.Header.Get(document.RedactedHeader) == ""
	if isAnswer && !isExposed {
		return response.Body, nil
	}
	defer response.Body.Close()
	if isAnswer {
		return nil, fmt.Errorf("%s did not confirm that it redacted its answer, so nothing was written; upgrade it", c.base.Redacted())
	}
	return nil, c.refusal(response)
}

func (c *Client) refusal(response *http.Response) error {
	var problem struct{ Error string }
	err := json.NewDecoder(io.LimitReader(response.Body, 64<<10)).Decode(&problem)
	switch {
	case response.StatusCode == http.StatusUnauthorized:
		return fmt.Errorf("%s needs a sign-in: set PODLINE_TOKEN to a valid Kubernetes token, as from kubectl create token --audience podline", c.base.Redacted())
	case err != nil || problem.Error == "":
		return fmt.Errorf("%s answered %s, and not as Podline's API does; check --server", c.base.Redacted(), response.Status)
	}
	return errors.New(problem.Error)
}

// Query returns the API's parameters for some subjects, which share a cluster and a namespace.
func Query(subjects ...document.Subject) url.Values {
	query := url.Values{}
	for _, s := range subjects {
		switch s.Kind {
		case "":
		case observation.PodKind, observation.ServiceKind, observation.NodeKind:
			query.Add(strings.ToLower(s.Kind), s.Name)
		default:
			query.Add("workload", s.Kind+"/"+s.Name)
		}
		for name, value := range map[string]string{"cluster": s.Cluster, "namespace": s.Namespace, "uid": s.UID} {
			if value != "" {
				query.Set(name, value)
			}
		}
	}
	return query
}
