package paste

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"podline/internal/observation"
	"podline/internal/observation/kube"
)

// This file reads the table of any kind, whatever columns its definition gives it.

var (
	anyHeader = regexp.MustCompile(`^ *(?:NAMESPACE +)?NAME(?: +[A-Z][A-Z0-9_./()%-]*)+$`)
	// A heading may have single spaces in it, where others stand further apart.
	wideCell   = regexp.MustCompile(`\S+(?: \S+)*`)
	narrowCell = regexp.MustCompile(`\S+`)
	listedName = regexp.MustCompile(`^(?:[a-z][a-z0-9.-]*/)?[a-z0-9<][\w.:<>-]*$`)
	isAge      = regexp.MustCompile(`^(?:` + seenPattern + `)$`)
)

// A generalTable is a header: its columns, and where each begins.
type generalTable struct {
	columns []string
	starts  []int
}

func generalTableOf(header string) *generalTable {
	if len(header) > longestHeader || !anyHeader.MatchString(header) {
		return nil
	}
	cell := narrowCell
	if strings.Contains(strings.TrimSpace(header), "  ") {
		cell = wideCell
	}
	t := &generalTable{}
	for _, at := range cell.FindAllStringIndex(header, -1) {
		t.columns, t.starts = append(t.columns, header[at[0]:at[1]]), append(t.starts, at[0])
	}
	return t
}

// row returns nil for a line that is none.
func (t *generalTable) row(line string) row {
	for _, split := range []func(string) []string{t.byPosition, t.byGaps, t.byWords} {
		cells, r := split(line), row{}
		for i, cell := range cells {
			r[t.columns[i]] = cell
		}
		if len(cells) > 1 && listedName.MatchString(r["NAME"]) && (r["AGE"] == "" || isAge.MatchString(r["AGE"])) {
			return r
		}
	}
	return nil
}

// byPosition is the only way to find empty cells, but needs the alignment to have survived.
func (t *generalTable) byPosition(line string) []string {
	var cells []string
	letters := []rune(line)
	for i, start := range t.starts {
		end := len(letters)
		if i+1 < len(t.starts) {
			end = min(end, t.starts[i+1])
		}
		if start >= end {
			break
		}
		cell := strings.TrimRight(string(letters[start:end]), " ")
		if strings.HasPrefix(cell, " ") || i > 0 && (letters[start-1] != ' ' || letters[start-2] != ' ') {
			return nil
		}
		cells = append(cells, cell)
	}
	return cells
}

func (t *generalTable) byGaps(line string) []string {
	if cells := wideCell.FindAllString(line, len(t.columns)+1); len(cells) == len(t.columns) {
		return cells
	}
	return nil
}

// byWords gives the words that are left over to the column that can hold a sentence.
func (t *generalTable) byWords(line string) []string {
	words := strings.Fields(line)
	extra := len(words) - len(t.columns)
	at := max(slices.Index(t.columns, "MESSAGE"), slices.Index(t.columns, "STATUS"), slices.Index(t.columns, "TARGETS"))
	switch {
	case extra == 0:
		return words
	case extra < 0 || at < 0:
		return nil
	}
	return slices.Concat(words[:at], []string{strings.Join(words[at:at+extra+1], " ")}, words[at+extra+1:])
}

// kind returns the kind that its columns tell, or "".
func (t *generalTable) kind() string {
	header := strings.Join(t.columns, " ")
	for columns, kind := range map[string]string{
		"MINPODS MAXPODS": observation.AutoscalerKind, "ALLOWED DISRUPTIONS": observation.BudgetKind, "HOSTS ADDRESS": observation.IngressKind,
		"POD-SELECTOR": observation.NetworkPolicyKind, "NAME SERVICE AVAILABLE": observation.APIServiceKind,
	} {
		if strings.Contains(header, columns) {
			return kind
		}
	}
	return ""
}

func (s *scanner) scanGeneralTable() bool {
	first := s.next
	t := generalTableOf(s.lines[first])
	if t == nil {
		return false
	}
	commanded := ""
	if s.followsCommand(first) {
		commanded = s.command.generalKind
	}
	body := s.skipFiller(first + 1)
	prefix, _, isPrefixed := strings.Cut(t.row(s.line(body))["NAME"], "/")
	isOfTypedKind := commanded == "" && (!isPrefixed || !observation.IsGeneral(anyKindNamed(prefix)))
	if typed, at := s.tableAt(first); isOfTypedKind && typed != nil && typed.match(s.line(s.skipFiller(at))) != nil {
		return false
	}

	end, said := first+1, false
	for i := body; i < len(s.lines) && s.stopped() == nil && !s.startsSection(i) && s.lines[i] != fence; i = s.skipFiller(end) {
		r := t.row(s.lines[i])
		if r == nil || i > end && s.lines[i-1] == "" && r["AGE"] == "" {
			break
		}
		end = i + 1
		if seen := t.sighting(r, cmp.Or(t.kind(), commanded)); seen != nil && (!s.isFile || !seen.saysNothing()) {
			seen.state.Created = parseAge(r["AGE"]).before(s.paste.clock.now())
			s.add(seen)
			said = true
		}
	}
	if said {
		s.took("a table of objects", first, end)
		s.next = end
	}
	return said
}

var (
	// flagCell is True or False, to which an APIService adds its reason.
	flagCell = regexp.MustCompile(`^(?i:(true|false|unknown))(?: \((\w+)\))?$`)
	notWord  = regexp.MustCompile(`[^A-Za-z0-9]+`)
)

// sighting returns nil for a row that shows neither a kind nor a status.
func (t *generalTable) sighting(r row, kind string) *sighting {
	name := r["NAME"]
	if prefix, rest, prefixed := strings.Cut(name, "/"); prefixed {
		kind, name = anyKindNamed(prefix), rest
	}
	status := t.status(r)
	if kind == "" && len(status) == 0 || kind != "" && !observation.IsGeneral(kind) {
		return nil
	}
	object := objectWith(cmp.Or(kind, observation.UnnamedKind), "metadata.name", name, "metadata.namespace", r["NAMESPACE"], "status", status)
	switch kind {
	case observation.AutoscalerKind:
		object = autoscalerIn(name, r["NAMESPACE"], r["REFERENCE"], r["MINPODS"], r["MAXPODS"], r["REPLICAS"], unknownMetric(r["TARGETS"]))
	case observation.BudgetKind:
		object = objectWith(kind, "metadata.name", name, "metadata.namespace", r["NAMESPACE"])
	}
	return generalSighting(object, rowForm)
}

// unknownMetric returns the condition that an autoscaler has when its row shows no value.
func unknownMetric(targets string) []any {
	if !strings.Contains(targets, "<unknown>") {
		return nil
	}
	return []any{map[string]any{"type": "ScalingActive", "status": "False", "message": targets}}
}

// status turns the columns of True and False into conditions, and those with the name of a phase or an error into that.
func (t *generalTable) status(r row) map[string]any {
	status := map[string]any{}
	var conditions []any
	account := cmp.Or(r["MESSAGE"], r["ERROR"])
	if strings.Contains(r["STATUS"], " ") && flagCell.MatchString(r["READY"]) {
		account, r["STATUS"] = cmp.Or(account, r["STATUS"]), ""
	}
	for _, column := range t.columns {
		cell, name := known(r[column]), keyOf(column)
		flag := flagCell.FindStringSubmatch(cell)
		switch {
		case flag != nil && !strings.HasSuffix(column, "STATUS"):
			conditions = append(conditions, map[string]any{
				"type": capitalised(name), "status": flag[1], "reason": cmp.Or(flag[2], r["REASON"], firstWord(r["STATUS"])), "message": account,
			})
		case cell != "" && kube.IsStatusKey(name):
			status[name] = cell
		}
	}
	if len(conditions) > 0 {
		status["conditions"] = conditions
	}
	return status
}

// keyOf returns a heading, or a description's key, as the API spells it: "Last Transition Time" is lastTransitionTime.
func keyOf(heading string) string {
	words := notWord.Split(strings.ToLower(strings.TrimSpace(heading)), -1)
	for i := 1; i < len(words); i++ {
		words[i] = capitalised(words[i])
	}
	return strings.Join(words, "")
}
