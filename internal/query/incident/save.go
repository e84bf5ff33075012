package incident

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base32"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"podline/internal/analysis/document"
	"podline/internal/base/refusal"
	"podline/internal/observation"
	"podline/internal/query/history"
	"podline/internal/store/stored"
)

// A Draft is an incident to be saved.
type Draft struct {
	Title, Note string
	document.Request

	// Logs keeps the captured logs, and then only those who may read them see the incident.
	Logs bool

	// Token is optional: a random text that the form was served with. The same
	// draft with the same token is saved once, however often it is sent.
	Token string
}

// Save freezes the document for the draft's subjects and range. If it fails, nothing is stored.
func (v *View) Save(ctx context.Context, draft Draft) (*Incident, error) {
	if err := cleanText(&draft.Title, &draft.Note); err != nil {
		return nil, err
	}
	if len(draft.Subjects) == 0 {
		return nil, refusal.New(refusal.ErrInvalid, "namespace",
			"an incident needs a subject: a namespace, or a pod, workload, Service or node")
	}
	page, err := v.history.Load(ctx, history.Query{Request: draft.Request, Observations: true, Logs: draft.Logs})
	if err != nil {
		return nil, err
	}
	isEmpty := len(page.Pods) == 0 && len(page.Findings) == 0
	if isEmpty && !slices.ContainsFunc(draft.Subjects, standsWithoutPods) {
		return nil, refusal.New(refusal.ErrInvalid, "from", "the range is empty: none of the subjects had a pod in it")
	}
	return v.freeze(ctx, draft, page.Document, about{Needs: rightsFor(page.Document)})
}

func standsWithoutPods(s document.Subject) bool {
	class := observation.ClassOf(s.Kind)
	return class == observation.NodeClass || class == observation.ServiceClass
}

// SavePaste freezes what was read from pasted text or files, as of now. It
// touches no history. No cluster vouches for it, so whoever has its link may see it.
func (v *View) SavePaste(ctx context.Context, draft Draft, observations []observation.Observation, now time.Time) (*Incident, error) {
	if err := errors.Join(cleanText(&draft.Title, &draft.Note), refusal.CheckRange(draft.From, draft.To)); err != nil {
		return nil, err
	}
	if len(observations) > history.MaxObservations {
		return nil, refusal.New(refusal.ErrTooLarge, "",
			"this holds %d observations, and the limit is %d; paste only the pods that matter", len(observations), history.MaxObservations)
	}
	if !draft.Logs {
		observations = document.WithoutLogs(observations)
	}
	doc := draft.Derive(observations, now)
	doc.Observations = observations
	return v.freeze(ctx, draft, doc, about{Pasted: true})
}

func (v *View) freeze(ctx context.Context, draft Draft, doc *document.Document, a about) (*Incident, error) {
	a.Request = doc.Request
	if lead := doc.Lead(); lead != nil {
		a.Headline = lead.Headline()
	}
	contents, err := pack(doc)
	if err != nil {
		return nil, err
	}
	record := stored.Incident{
		ID: v.idOf(draft), Saved: observation.Instant(v.store.Now()), Author: v.viewer.Name(), Title: draft.Title, Note: draft.Note,
	}
	record.About, err = json.Marshal(a)
	if err != nil {
		return nil, err
	}
	err = v.store.SaveIncident(ctx, record, contents)
	if errors.Is(err, stored.ErrQuota) {
		return nil, refusal.New(refusal.ErrTooLarge, "", "%v; delete some incidents, or narrow this one", err)
	}
	if err != nil {
		return nil, err
	}
	return v.Get(ctx, record.ID)
}

// idOf returns an ID that nobody can guess without the draft's token.
func (v *View) idOf(draft Draft) string {
	if draft.Token == "" {
		return digest(rand.Text())
	}
	// The range is left out, since one that ends now differs from click to click.
	return digest(draft.Token, v.viewer.Name(), draft.Title, draft.Note, fmt.Sprint(draft.Subjects, draft.Logs))
}

// digest returns 128 bits of the texts' hash, in letters and digits.
func digest(texts ...string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", texts))
	return strings.ToLower(base32.StdEncoding.WithPadding(base32.NoPadding).EncodeToString(sum[:16]))
}
