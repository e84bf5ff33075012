package paste

import (
	"cmp"
	"regexp"
	"strings"
	"time"
	"unicode"

	"podline/internal/observation"
	"podline/internal/observation/kube"
)

const initFieldPath = "spec.initContainers{"

// addEventRow adds an event to the object that its row names. In a description's
// layout no row names one, and the event is returned.
func (s *scanner) addEventRow(t *table, r row) (unnamed []*observation.Event) {
	event := eventOf(r, s.paste.clock.now())
	if strings.HasPrefix(known(r["SUBOBJECT"])+r["SUBOBJECTPATH"]+r["MESSAGE"], initFieldPath) {
		s.ofInit[event] = true
	}
	// `kubectl get events` hides counts, and only it writes kinds in lower case.
	omitsCountOfOne := t.has("AGE") && t.has("FROM") || r["OBJECT"] != "" && r["OBJECT"][0] < 'a'
	if omitsCountOfOne && !event.Last.IsZero() {
		event.Count, event.First = max(event.Count, 1), cmp.Or(event.First, event.Last)
	}

	kind, name := r["KIND"], eventSuffix.ReplaceAllString(r["NAME"], "")
	switch {
	case t.has("OBJECT"):
		kind, name, _ = strings.Cut(r["OBJECT"], "/")
	case t.has("KIND"):
	case t.has("NAME"):
		kind = subjectKind(event)
	default:
		return []*observation.Event{event}
	}
	if strings.EqualFold(kind, "Endpoints") {
		kind = observation.ServiceKind
	}
	ref := observation.Ref{Kind: cmp.Or(anyKindNamed(kind), observation.UnnamedKind), Namespace: known(r["NAMESPACE"]), Name: name}
	if ref.Kind == observation.SecretKind {
		event.Message = ""
	}
	s.add(&sighting{ref: fillRef(ref, subjectIn(ref.Kind, event)), events: []*observation.Event{event}})
	return nil
}

var (
	// An Event is named after its object, with the time in hexadecimal.
	eventSuffix = regexp.MustCompile(`\.[0-9a-f]{16}$`)
	isWord      = regexp.MustCompile(`^[a-z]+$`)
	repeated    = regexp.MustCompile(`^(\S+) +\(x(\d+) over +(\S+)\)$`)
	fieldPrefix = regexp.MustCompile(`^(spec\.\w+\{[^}]*\}):? +`)
)

func capitalised(word string) string {
	first := min(len(word), 1)
	return strings.ToUpper(word[:first]) + word[first:]
}

func eventOf(r row, now time.Time) *observation.Event {
	message, fieldPath := r["MESSAGE"], known(r["SUBOBJECT"])+r["SUBOBJECTPATH"]
	if prefix := fieldPrefix.FindStringSubmatch(message); prefix != nil {
		message, fieldPath = message[len(prefix[0]):], prefix[1]
	}
	source, _, _ := strings.Cut(strings.Trim(known(r["SOURCE"]+r["FROM"]), "{}"), " ")
	if isWord.MatchString(source) && source != "kubelet" && message != "" && unicode.IsLower(rune(message[0])) {
		source, message = "", source+" "+message // the cell was empty, and this is the message's first word
	}
	reason := capitalised(r["REASON"])
	event := &observation.Event{
		Type:    cmp.Or(r["TYPE"], typeOfReason(reason, message)),
		Reason:  reason,
		Message: observation.Message(strings.TrimSpace(message)),
		Source:  strings.TrimSuffix(source, ","),
		First:   momentIn(r["FIRSTSEEN"], now),
		Count:   orZero(number(r["COUNT"])),
	}
	event.Container = cmp.Or(kube.ContainerOfFieldPath(fieldPath), namesIn(event.Message).container)

	last := r["LASTSEEN"] + r["AGE"]
	if match := repeated.FindStringSubmatch(last); match != nil {
		last, event.Count, event.First = match[1], orZero(number(match[2])), momentIn(match[3], now)
	}
	event.Last = momentIn(last, now)
	if last == "" && event.Count <= 1 {
		event.Last = event.First
	}
	return event
}

// momentIn reads an age, or a time as `kubectl get events -w` once printed.
func momentIn(text string, now time.Time) observation.Moment {
	if strings.Contains(text, ":") {
		return observation.At(timeIn(text))
	}
	return parseAge(text).before(now)
}

var timeLayouts = []string{time.RFC1123Z, time.RFC3339, "2006-01-02 15:04:05 -0700", "Mon, 2 Jan 2006 15:04:05 -0700"}

var leadingTime = regexp.MustCompile(`^(?:[^+]*? [+-]\d{4}|\S+)`)

// timeIn returns the time with which text begins. It is zero if there is none,
// and for the zero times that kubectl prints as the years 1 and 1970.
func timeIn(text string) time.Time {
	if text == "" {
		return time.Time{}
	}
	text = leadingTime.FindString(strings.Join(strings.Fields(text), " "))
	for _, layout := range timeLayouts {
		if t, err := time.Parse(layout, text); err == nil && !observation.IsRelative(t) {
			return observation.Instant(t)
		}
	}
	return time.Time{}
}

// addUnnamed finds the subject of events that came without one: the object just
// described, or else the one that their sources and messages tell of.
func (s *scanner) addUnnamed(events []*observation.Event) {
	if s.described != nil {
		s.described.events = append(s.described.events, events...)
		return
	}
	byKind := map[string][]*observation.Event{}
	var kinds []string
	for _, event := range events {
		kind := subjectKind(event)
		if byKind[kind] == nil {
			kinds = append(kinds, kind)
		}
		byKind[kind] = append(byKind[kind], event)
	}
	for _, kind := range kinds {
		if ref, one := commonSubject(kind, byKind[kind]); one {
			s.add(&sighting{ref: ref, events: byKind[kind], described: true})
			continue
		}
		for _, event := range byKind[kind] {
			s.add(&sighting{ref: subjectIn(kind, event), events: []*observation.Event{event}})
		}
	}
}

// noteInitContainers keeps what events' field paths say of a container's role, which an Event has no place for.
func (s *scanner) noteInitContainers(seen *sighting) {
	for _, event := range seen.events {
		if s.ofInit[event] && seen.ref.Kind == observation.PodKind {
			container := observation.Container{Partial: true, Name: event.Container, Kind: observation.InitContainer}
			seen.spec = mergeSpecs(&observation.PodSpec{Partial: true, Containers: []observation.Container{container}}, seen.spec)
		}
	}
}

// commonSubject returns what the events say of their subject, and false if they name several.
func commonSubject(kind string, events []*observation.Event) (observation.Ref, bool) {
	ref := observation.Ref{Kind: kind}
	for _, event := range events {
		named := subjectIn(kind, event)
		if !agree(ref.Name, named.Name) {
			return observation.Ref{Kind: kind}, false
		}
		ref = fillRef(ref, named)
	}
	return ref, true
}

// scanMessage takes an event's message that was quoted without the rest of its row.
func (s *scanner) scanMessage() bool {
	if s.isFile {
		return false
	}
	line := s.lines[s.next]
	starts := []int{len(messageLead.FindString(line))}
	for _, lead := range otherLead.FindAllStringIndex(line[:min(len(line), longestLead)], -1) {
		starts = append(starts, lead[1])
	}
	for _, start := range starts {
		message, _, _ := strings.Cut(line[start:], " | ")
		message = cutProse(strings.TrimRight(message, `'`))
		bare := message[len(fieldPrefix.FindString(message)):]
		for _, known := range knownMessages {
			if known.pattern.MatchString(bare) {
				event := eventOf(row{"TYPE": known.eventType, "REASON": known.reason, "MESSAGE": message}, time.Time{})
				s.ofInit[event] = strings.HasPrefix(message, initFieldPath)
				s.add(&sighting{ref: subjectIn(subjectKind(event), event), events: []*observation.Event{event}, hearsay: true})
				s.took("an event's message", s.next, s.next+1)
				return true
			}
		}
	}
	match := bareWarning.FindStringSubmatch(line)
	if match == nil {
		return false
	}
	event := eventOf(row{"TYPE": "Warning", "REASON": match[1], "MESSAGE": match[2]}, time.Time{})
	s.add(&sighting{ref: subjectIn(subjectKind(event), event), events: []*observation.Event{event}, hearsay: true})
	s.took("an event's message", s.next, s.next+1)
	return true
}

// bareWarning is a row that has only its type, a reason of several words, and its message.
var bareWarning = regexp.MustCompile(`^ *Warning +([A-Z][a-z]+(?:[A-Z]\w*)+):? +(\S.*)`)

// otherLead ends what a dashboard or a person puts before a message.
var otherLead = regexp.MustCompile(`\| +|^ *(?:Warning|Error|Message|Events?): +|\S  +`)

const longestLead = 120
