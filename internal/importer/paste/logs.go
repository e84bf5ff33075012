package paste

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"podline/internal/analysis/lastwords"
	"podline/internal/observation"
)

// mostLogBytes is how much is kept of one log.
const mostLogBytes = 16 << 10

// A pastedLog is the output of `kubectl logs`.
type pastedLog struct {
	observation.Log
	pod      observation.Ref
	workload string // the name that the command gave in place of a pod's
}

func (c *command) log() pastedLog {
	log := pastedLog{
		Log: observation.Log{Container: c.container, Previous: c.previous},
		pod: observation.Ref{Kind: observation.PodKind, Namespace: c.namespace},
	}
	if c.kind == observation.PodKind {
		log.pod.Name = c.name
	} else {
		log.workload = c.name
	}
	return log
}

var (
	// What kubectl adds to a log, or prints in its place.
	dumpHeading     = regexp.MustCompile(`^==== START logs for container (\S+) of pod (\S+)/(\S+) ====$`)
	chosenPod       = regexp.MustCompile(`^Found \d+ pods, using pod/(\S+)$`)
	chosenOfSeveral = regexp.MustCompile(`^Defaulted container "([^"]+)" out of: `)
	sourcePrefix    = regexp.MustCompile(`^\[pod/([^/\s]+)/([^\]\s]+)\] ?`)
	noLog           = regexp.MustCompile(`^(?:Error from server\b|Request log error: |unable to retrieve container logs|No resources found|error: (?:a )?container )`)

	// firstPerson begins a sentence of the person who pasted.
	firstPerson = regexp.MustCompile(`^(?:I|I'm|I've|We|My|Our|Any|Anyone|Thanks|Please|Here|What|Why|How)\b`)
)

// scanDumpedLog takes a log out of `kubectl cluster-info dump`.
func (s *scanner) scanDumpedLog() bool {
	match := dumpHeading.FindStringSubmatch(s.lines[s.next])
	if match == nil {
		return false
	}
	s.next++
	pod := observation.Ref{Kind: observation.PodKind, Namespace: match[2], Name: match[3]}
	first := s.next
	for s.next < len(s.lines) && !strings.HasPrefix(s.lines[s.next], "==== END logs") && !dumpHeading.MatchString(s.lines[s.next]) {
		s.next++
	}
	if !noLog.MatchString(s.line(first)) {
		s.addLog(pastedLog{Log: observation.Log{Container: match[1]}, pod: pod}, s.lines[first:s.next])
	}
	if strings.HasPrefix(s.line(s.next), "==== END logs") {
		s.next++
	}
	s.took("a log", first-1, s.next)
	return true
}

// takeLog takes the lines from s.next on as a log.
func (s *scanner) takeLog(log pastedLog) {
	first := s.next
	if opening := s.following(first - 1); s.line(opening) == fence {
		first = s.afterFences(opening)
	}
	end := first
	for end < len(s.lines) && !s.endsLog(end) {
		end++
	}
	s.mark(s.next, first)
	s.next = end

	// With --prefix, the lines may be of several containers.
	var sources []pastedLog
	lines := map[pastedLog][]string{}
	for _, line := range s.lines[first:end] {
		source, text, isOutput := log.take(line)
		if !isOutput {
			continue
		}
		if lines[source] == nil {
			sources = append(sources, source)
			s.fail(s.paste.Budget.Spend(1))
		}
		if s.err != nil {
			return
		}
		lines[source] = append(lines[source], text)
	}
	for _, source := range sources {
		s.addLog(source, lines[source])
	}
	if slices.ContainsFunc(s.lines[first:end], isFilled) {
		s.took("a log", first, end)
	}
}

func isFilled(line string) bool { return line != "" }

// afterFences returns where a log begins whose command is followed by the fence at
// line i. That either opens the log's block, or closes the command's before another opens.
func (s *scanner) afterFences(i int) int {
	if next := s.following(i); s.line(next) == fence {
		return next + 1
	}
	if s.isFenced(i) {
		return i
	}
	return i + 1
}

// isFenced reports whether a block of code is open before line i. It is asked of ever later lines.
func (s *scanner) isFenced(i int) bool {
	for ; s.fencesUpTo < i; s.fencesUpTo++ {
		if s.lines[s.fencesUpTo] == fence {
			s.fences++
		}
	}
	return s.fences%2 == 1
}

// take returns whose line this is, and its text. It notes what kubectl itself says.
func (log *pastedLog) take(line string) (source pastedLog, text string, isOutput bool) {
	if match := sourcePrefix.FindStringSubmatch(line); match != nil {
		source = *log
		source.pod.Name, source.Container = match[1], match[2]
		return source, line[len(match[0]):], true
	}
	if match := chosenPod.FindStringSubmatch(line); match != nil {
		log.pod.Name = match[1]
		return *log, "", false
	}
	if match := chosenOfSeveral.FindStringSubmatch(line); match != nil {
		log.Container = match[1]
		return *log, "", false
	}
	return *log, line, !noLog.MatchString(line)
}

// endsLog reports whether line i is surely not a program's. A log may hold JSON, YAML or anything else.
func (s *scanner) endsLog(i int) bool {
	line := s.lines[i]
	text := strings.TrimSpace(line)
	switch {
	case line == "" || len(line) > longLine:
		return false
	case line == fence, text == "Events:", strings.HasPrefix(line, "apiVersion: "):
		return true
	case strings.HasPrefix(text, "Name:"):
		return slices.Contains([]string{"Namespace", "Roles"}, s.keyAfter(i))
	case isPrompt(line):
		const longestPrompt = 80
		at := kubectl.FindStringIndex(line)
		return at == nil || at[0] < longestPrompt && !strings.ContainsAny(line[:at[0]], `"{=`)
	case s.lines[i-1] == "":
		return firstPerson.MatchString(line) || s.startsTable(i)
	}
	_, recognised := columnsIn(line)
	return recognised >= 3
}

func (s *scanner) addLog(log pastedLog, lines []string) {
	log.Text = lastwords.Trim(strings.Trim(strings.Join(lines, "\n"), "\n"), mostLogBytes)
	if log.Text != "" {
		log.Text = strings.Clone(log.Text)
		s.keep(&sighting{ref: log.pod, at: s.paste.clock.now(), log: &log})
	}
}

// logLine matches what only a program writes: a dated line, a stack frame, a record or a runtime's last words.
var logLine = regexp.MustCompile(`^(?:\[?\d{4}[-/]\d\d[-/]\d\d[T ]\d\d:|[IWEF]\d{4} \d\d:|\d+:[A-Z] \d\d \w{3} |\s+at \S|\s+File "|` +
	`\{"|(?:time|ts|level)=|panic: |goroutine \d|Traceback \(|nginx: \[|exec \S+: |standard_init_linux)`)

// scanBareLogs finds logs without their command among the lines that nothing else
// took. Only one that has last words, or a block of its own, is worth the guess.
func (s *scanner) scanBareLogs() {
	for first := 0; first < len(s.lines) && s.stopped() == nil; first++ {
		if s.read[first] || !logLine.MatchString(s.lines[first]) || discoveryError.MatchString(s.lines[first]) {
			continue
		}
		end := first + 1
		for end < len(s.lines) && (s.lines[end] == "" || !s.read[end]) && !s.endsLog(end) {
			end++
		}
		for indentOf(s.lines[first]) > 0 && first > 0 && !s.read[first-1] {
			first-- // to the line that heads the frames
		}
		isBlock := first > 0 && s.lines[first-1] == fence
		if isBlock || lastwords.Find(strings.Join(s.lines[first:end], "\n")).Line != "" {
			s.addLog(pastedLog{pod: observation.Ref{Kind: observation.PodKind}}, s.lines[first:end])
			s.took("a log", first, end)
		}
		first = end
	}
}

// placeLog joins a log that names no pod to the first of those that crashed, if they are replicas of one.
func (all *objects) placeLog(seen *sighting) {
	var crashed []*object
	for _, pod := range all.crashed() {
		if strings.HasPrefix(pod.ref.Name, seen.log.workload) && agree(pod.ref.Namespace, seen.ref.Namespace) {
			crashed = append(crashed, pod)
		}
	}
	if len(crashed) > 0 && areReplicas(crashed) {
		all.attach(crashed[0], seen)
	}
	if len(all.all) == 0 && lastwords.Find(seen.log.Text).Line != "" { // it is all that was pasted
		all.attach(all.namelessPod(seen), seen)
	}
}

// crashedPods returns the pods in which a container has ended, or nil if they are too many to choose from.
func (all *objects) crashedPods() []*object {
	pods := slices.DeleteFunc(slices.Clone(all.byKind[observation.PodKind]), func(pod *object) bool {
		return !slices.ContainsFunc(pod.sightings, (*sighting).showsCrash)
	})
	if len(pods) > mostCandidates {
		return nil
	}
	return pods
}

func (seen *sighting) showsCrash() bool {
	isBackOff := func(e *observation.Event) bool { return strings.HasPrefix(e.Message, "Back-off restarting") }
	if seen.status == nil {
		return slices.ContainsFunc(seen.events, isBackOff)
	}
	if row := seen.status.Listing; row != nil {
		isDown := row.ReadyContainers < row.Containers
		return isDown && orZero(row.Restarts) > 0 || strings.HasSuffix(row.Status, "Error")
	}
	return slices.ContainsFunc(seen.status.Containers, hasCrashed)
}

func hasCrashed(c observation.ContainerStatus) bool {
	ended := cmp.Or(c.Terminated, c.Last)
	return ended != nil && ended.Reason != "Completed" || c.Waiting != nil && c.Waiting.Reason == "CrashLoopBackOff"
}

// emitLogs tells the last log of each container. Those of a pod in which nothing
// is wrong explain nothing, and may hold secrets.
func (e *emitter) emitLogs() {
	showsState := slices.ContainsFunc(e.sightings, func(seen *sighting) bool { return seen.status != nil })
	if showsState && !slices.ContainsFunc(e.sightings, (*sighting).troubled) {
		return
	}
	var implied, crashed string
	var looked bool
	told := map[observation.Log]bool{}
	for _, seen := range slices.Backward(e.sightings) {
		if seen.log == nil {
			continue
		}
		if !looked {
			implied, crashed = e.likelyContainers()
			looked = true
		}
		log := seen.log.Log
		if isBare := seen.ref.Name == "" && seen.log.workload == ""; isBare {
			log.Container = cmp.Or(log.Container, crashed)
		}
		log.Container = cmp.Or(log.Container, implied)
		if id := (observation.Log{Container: log.Container, Previous: log.Previous}); !told[id] {
			told[id] = true
			e.add(observation.Observation{Seen: e.seenAt(seen), Log: &log})
		}
	}
}

// likelyContainers returns the container whose log kubectl prints unless told
// otherwise, and the first that crashed. Either is empty if the paste does not show it.
func (o *object) likelyContainers() (implied, crashed string) {
	var annotated, firstApp, mentioned string
	for _, seen := range o.sightings {
		annotated = cmp.Or(annotated, seen.defaultContainer)
		for _, event := range seen.events {
			mentioned = cmp.Or(mentioned, event.Container)
		}
		if seen.spec != nil {
			for _, c := range seen.spec.Containers {
				if c.Kind == observation.AppContainer {
					firstApp = cmp.Or(firstApp, c.Name)
				}
			}
		}
		if seen.status != nil {
			if i := slices.IndexFunc(seen.status.Containers, hasCrashed); i >= 0 {
				crashed = seen.status.Containers[i].Name
			}
		}
	}
	return cmp.Or(annotated, firstApp, mentioned), crashed
}
