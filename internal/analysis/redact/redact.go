// Package redact makes a timeline fit to leave the company. It rewrites the observations and derives
// the document from those again, so nothing that is derived can hold what they no longer do.
package redact

import (
	"maps"
	"reflect"
	"slices"

	"podline/internal/analysis/diagnose"
	"podline/internal/analysis/document"
	"podline/internal/observation"
)

// Document returns a redacted document, with its observations. It reads only d's request, time and observations.
func Document(d *document.Document) *document.Document {
	r, facts := newRedactor(), document.WithoutLogs(withMessagesAsLogs(d.Observations))
	// A message may name a thing before its own observation does, so the first pass only learns the names.
	r.learning = true
	rewrite(r, d.Request)
	rewrite(r, facts)
	r.learning = false
	clear(r.fields)
	r.keepSlips(facts)

	request := rewrite(r, d.Request)
	observations := rewrite(r, facts)
	redacted := request.Derive(observations, d.Now)
	redacted.Observations = observations
	return redacted
}

// withMessagesAsLogs adds a log for each termination message that says why its run ended, in place of any that the run has.
func withMessagesAsLogs(observations []observation.Observation) []observation.Observation {
	type run struct {
		pod observation.Ref
		key observation.Key
	}
	var logs []observation.Observation
	replaced := map[run]bool{}
	for _, o := range observations {
		if o.PodStatus == nil {
			continue
		}
		for _, c := range o.PodStatus.Containers {
			for _, ended := range []*observation.Termination{c.Terminated, c.Last} {
				if ended == nil || ended.Message == "" || !isProgramsOwn(*ended) {
					continue
				}
				log := observation.Observation{Cluster: o.Cluster, Subject: o.Subject, Seen: o.Seen}
				log.Log = document.LearntFrom(observation.Log{Container: c.Name, StartedAt: ended.StartedAt, Text: ended.Message})
				log.Log.Previous = ended.StartedAt.IsZero()
				if id := (run{o.Subject, log.Key()}); log.Log.Reason != "" && !replaced[id] {
					replaced[id], logs = true, append(logs, log)
				}
			}
		}
	}
	kept := slices.DeleteFunc(slices.Clone(observations), func(o observation.Observation) bool {
		return o.Log != nil && replaced[run{o.Subject, o.Key()}]
	})
	return append(kept, logs...)
}

func rewrite[T any](r *redactor, value T) T {
	return r.copyOf(reflect.ValueOf(value), nil).Interface().(T)
}

// copyOf copies numbers and times as they are, and text as its field's treatment says. Text that has none is left out.
func (r *redactor) copyOf(from reflect.Value, treat treatment) reflect.Value {
	to := reflect.New(from.Type()).Elem()
	switch kind := from.Kind(); {
	case from.IsZero():
	case kind == reflect.String && treat != nil:
		to.SetString(treat(r, from.String()))
	case kind == reflect.Pointer:
		to.Set(r.copyOf(from.Elem(), treat).Addr())
	case kind == reflect.Slice:
		for i := range from.Len() {
			to.Set(reflect.Append(to, r.copyOf(from.Index(i), treat)))
		}
	case kind == reflect.Map && treat != nil:
		to.Set(reflect.ValueOf(r.mapOf(from.Interface().(map[string]string), treat)))
	case from.Type() == timeType || from.CanInt() || from.CanUint() || from.CanFloat() || kind == reflect.Bool:
		to.Set(from)
	case kind == reflect.Struct:
		for i, treat := range r.treatmentsOf(from.Type()) {
			if !from.Field(i).IsZero() {
				to.Field(i).Set(r.copyOf(from.Field(i), treat))
			}
		}
		r.finish(from.Interface(), to.Addr().Interface())
	}
	return to
}

// treatmentsOf returns one for each field. They remember their answers, since a history repeats a few texts many times.
func (r *redactor) treatmentsOf(structure reflect.Type) []treatment {
	if known, ok := r.fields[structure]; ok {
		return known
	}
	all := make([]treatment, structure.NumField())
	for i := range all {
		treat := treatments[structure.Name()+"."+structure.Field(i).Name]
		if treat == nil {
			continue
		}
		answers := map[string]string{}
		all[i] = func(r *redactor, text string) string {
			if _, ok := answers[text]; !ok {
				answers[text] = treat(r, text)
			}
			return answers[text]
		}
	}
	r.fields[structure] = all
	return all
}

// mapOf goes in order, so that the same input gets the same stand-ins.
func (r *redactor) mapOf(from map[string]string, treat treatment) map[string]string {
	to := make(map[string]string, len(from))
	for _, key := range slices.Sorted(maps.Keys(from)) {
		to[treat(r, key)] = treat(r, from[key])
	}
	return to
}

// keepSlips gives a selector's value that is a slip of the hand away from a label a stand-in
// that is as near to the label's, since that is how Podline tells a typo from a leftover.
func (r *redactor) keepSlips(observations []observation.Observation) {
	labels, wanted := map[string]bool{}, map[string]bool{}
	note := func(set map[string]bool, pairs map[string]string) {
		for _, value := range pairs {
			set[value] = true
		}
	}
	for _, o := range observations {
		switch {
		case o.PodSpec != nil:
			note(labels, o.PodSpec.Labels)
		case o.Workload != nil && o.Workload.Template != nil:
			note(labels, o.Workload.Template.Labels)
		case o.Service != nil:
			note(wanted, o.Service.Selector)
		}
	}
	candidates := slices.Sorted(maps.Keys(labels))
	for _, value := range slices.Sorted(maps.Keys(wanted)) {
		if labels[value] {
			continue
		}
		if i := slices.IndexFunc(candidates, func(label string) bool { return diagnose.NearlyEqual(label, value) }); i >= 0 {
			r.slips[value] = r.label(candidates[i]) + string(rune('a'+len(r.slips)%26))
		}
	}
}
