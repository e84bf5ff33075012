package incident

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"podline/internal/analysis/document"
	"podline/internal/observation"
	"podline/internal/store/stored"
)

// Frozen is an incident with its contents.
type Frozen struct {
	*Incident

	// JSON is the document, as it was saved, but for secrets that were not masked then. It has no observations.
	JSON []byte

	observations []byte // in gzip
}

// Open returns an incident's contents, on the terms of Get.
func (v *View) Open(ctx context.Context, id string) (*Frozen, error) {
	incident, err := v.Get(ctx, id)
	if err != nil {
		return nil, err
	}
	contents, err := v.store.IncidentContents(ctx, id)
	if errors.Is(err, stored.ErrNotFound) {
		return nil, errDeleted
	}
	if err != nil {
		return nil, err
	}
	frozen := &Frozen{Incident: incident, observations: contents.Observations}
	frozen.JSON, err = unzip(contents.Document)
	return frozen, err
}

// Document returns the document as it stood, to draw from.
func (f *Frozen) Document() (*document.Document, error) {
	doc := &document.Document{}
	if err := json.Unmarshal(f.JSON, doc); err != nil {
		return nil, fmt.Errorf("incident %s: %w", f.ID, err)
	}
	return doc, nil
}

// Observations returns those behind the document.
func (f *Frozen) Observations() ([]observation.Observation, error) {
	var observations []observation.Observation
	encoded, err := unzip(f.observations)
	if err == nil {
		err = json.Unmarshal(encoded, &observations)
	}
	if err != nil {
		return nil, fmt.Errorf("incident %s: %w", f.ID, err)
	}
	return observations, nil
}

// AnalyseAgain applies today's rules to the incident's observations. It changes nothing.
func (f *Frozen) AnalyseAgain() (*document.Document, error) {
	saved, err := f.Document()
	if err != nil {
		return nil, err
	}
	observations, err := f.Observations()
	if err != nil {
		return nil, err
	}
	return saved.Derive(observations, saved.Now), nil
}

func pack(doc *document.Document) (stored.Contents, error) {
	bare := *doc
	bare.Observations = nil
	packed, err := zipJSON(&bare)
	if err != nil {
		return stored.Contents{}, err
	}
	observations, err := zipJSON(doc.Observations)
	return stored.Contents{Document: packed, Observations: observations}, err
}

func zipJSON(value any) ([]byte, error) {
	var packed bytes.Buffer
	zip := gzip.NewWriter(&packed)
	err := errors.Join(json.NewEncoder(zip).Encode(value), zip.Close())
	return packed.Bytes(), err
}

func unzip(packed []byte) ([]byte, error) {
	zip, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, err
	}
	encoded, err := io.ReadAll(zip)
	if err != nil {
		return nil, err
	}
	return observation.MaskJSON(encoded)
}
