package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"
)

// client asks for pages uncompressed, as the peers' figures are.
var client = &http.Client{Transport: &http.Transport{DisableCompression: true}}

func open(ctx context.Context, url string) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	return answerTo(request)
}

func answerTo(request *http.Request) (io.ReadCloser, error) {
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode >= http.StatusBadRequest {
		return nil, errors.Join(fmt.Errorf("%s: %s", request.URL, response.Status), response.Body.Close())
	}
	return response.Body, nil
}

func get(ctx context.Context, url string, into io.Writer) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	return read(request, into)
}

func read(request *http.Request, into io.Writer) error {
	body, err := answerTo(request)
	if err != nil {
		return err
	}
	_, err = io.Copy(into, body)
	return errors.Join(err, body.Close())
}

func getJSON(ctx context.Context, url string, into any) error {
	var body bytes.Buffer
	return errors.Join(get(ctx, url, &body), json.Unmarshal(body.Bytes(), into))
}

// timings are in order, from the shortest.
type timings []time.Duration

func (t timings) percentile(p int) time.Duration { return t[(len(t)*p+99)/100-1] }

// describe gives the median, and the 95th percentile in brackets.
func (t timings) describe() string {
	return fmt.Sprintf("%s (%s)", millisecs(t.percentile(50)), millisecs(t.percentile(95)))
}

// timeEach times n whole answers, one after another.
func timeEach(ctx context.Context, n int, url func(i int) string) (timings, error) {
	var times timings
	for i := range n {
		address, began := url(i), time.Now()
		if err := get(ctx, address, io.Discard); err != nil {
			return nil, err
		}
		times = append(times, time.Since(began))
	}
	slices.Sort(times)
	return times, nil
}
