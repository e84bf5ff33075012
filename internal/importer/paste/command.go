package paste

import (
	"regexp"
	"slices"
	"strings"

	"podline/internal/observation"
)

// A command is what a kubectl command line says about the output that follows it.
type command struct {
	line        int // its index
	verb        string
	namespace   string
	kinds       []string // empty for one that Podline does not follow
	kind        string   // the first of them
	generalKind string   // the first, if that is general; its spelling may be a guess
	name        string   // if it names just one object

	everywhere bool // --all-namespaces
	filtered   bool // by name, selector or a pipe, so that objects may be missing

	container string // of logs
	previous  bool

	columns map[string]string // of -o custom-columns: the column that each heading stands for
}

var (
	kubectl = regexp.MustCompile(`(?i)(?:^|[\s$#%>./])(?:kubectl(?:\.exe)?|oc|k|kc|kubecolor)\s+` +
		`((?:\S+\s+){0,6}?(?:get|describe|events|logs|apply|delete|exec|create|rollout)\b[^|;]*)(\|?)`)
	dnsName = regexp.MustCompile(`^[a-z0-9][a-z0-9.-]*$`)

	// switches are the flags that take no value.
	switches = regexp.MustCompile(`^(?:-[Awapf]|-o\S+|--(?:all|show|watch|no|output-watch|previous|follow|timestamps|prefix)[a-z-]*)$`)
)

// isPrompt reports whether the line is a command, and not output that quotes one.
func isPrompt(line string) bool {
	if strings.HasPrefix(strings.TrimSpace(line), "$ ") {
		return true
	}
	hasVerb := strings.Contains(line, " get ") || strings.Contains(line, " describe ") || strings.Contains(line, " logs ")
	return len(line) < 500 && hasVerb && kubectl.MatchString(line)
}

func (s *scanner) scanPrompt() bool {
	match := kubectl.FindStringSubmatch(s.lines[s.next])
	if match == nil {
		return false
	}
	s.command = parseCommand(strings.Fields(match[1]))
	s.command.line = s.next
	s.command.filtered = s.command.filtered || match[2] == "|"
	s.read[s.next] = true
	if s.command.verb == "logs" {
		s.next++
		s.takeLog(s.command.log())
	}
	return true
}

// followsCommand reports whether what begins at line i is the last command's first output.
func (s *scanner) followsCommand(i int) bool {
	const farthest = 4 // lines: a fence, a blank one and a warning
	return s.command.verb != "" && i-s.command.line <= farthest
}

func parseCommand(words []string) command {
	var c command
	var operands []string
	for i := 0; i < len(words) && words[i][0] != '>' && !strings.HasPrefix(words[i], "2>"); i++ {
		if words[i][0] != '-' {
			operands = append(operands, words[i])
			continue
		}
		flag, value, attached := strings.Cut(words[i], "=")
		if !attached && !switches.MatchString(flag) && i+1 < len(words) {
			i++
			value = words[i]
		}
		c.setFlag(flag, strings.Trim(value, `"'`))
	}
	if len(operands) > 0 {
		c.verb = operands[0]
		c.setOperands(operands[1:])
	}
	return c
}

var involvedName = regexp.MustCompile(`involvedObject\.name==?(` + label + `)`)

func (c *command) setFlag(flag, value string) {
	switch flag {
	case "-n", "--namespace":
		if dnsName.MatchString(value) {
			c.namespace = value
		}
	case "-A", "--all-namespaces":
		c.everywhere = true
	case "-c", "--container":
		c.container = value
	case "-p", "--previous":
		c.previous = value != "false"
	case "-o", "--output", "-ocustom-columns":
		c.columns = customColumns(strings.TrimPrefix(value, "custom-columns="))
	case "--field-selector":
		c.filtered = true
		if match := involvedName.FindStringSubmatch(value); match != nil {
			c.name = match[1]
		}
	default:
		c.filtered = c.filtered || strings.HasPrefix(flag, "-l") || slices.Contains([]string{"--selector", "-f", "--filename"}, flag)
	}
}

// kindsOfAll are what `kubectl get all` lists.
var kindsOfAll = []string{
	observation.PodKind, observation.ServiceKind, observation.DaemonSetKind, observation.DeploymentKind,
	observation.ReplicaSetKind, observation.StatefulSetKind, observation.CronJobKind, observation.JobKind,
}

func (c *command) setOperands(operands []string) {
	if len(operands) == 0 || !slices.Contains([]string{"get", "describe", "logs"}, c.verb) {
		return
	}
	kinds, name, named := strings.Cut(operands[0], "/")
	names := operands[1:]
	switch {
	case c.verb == "logs" && !named:
		kinds, names = "pod", operands
	case named:
		names = append([]string{name}, names...)
	}
	if c.verb == "logs" && len(names) == 2 && c.container == "" {
		c.container, names = names[1], names[:1]
	}

	for word := range strings.SplitSeq(kinds, ",") {
		if word == "all" {
			c.kinds = append(c.kinds, kindsOfAll...)
		} else if kind := kindNamed(word); kind != "" {
			c.kinds = append(c.kinds, kind)
		}
	}
	if len(c.kinds) > 0 {
		c.kind = c.kinds[0]
	}
	isTyped := slices.Contains([]string{"all", "ev", "ep"}, kinds) || strings.HasPrefix(kinds, "event") || strings.HasPrefix(kinds, "endpoint")
	if kind := anyKindNamed(kinds); observation.IsGeneral(kind) && !isTyped && dnsName.MatchString(strings.ToLower(kinds)) {
		c.generalKind = kind
	}
	if strings.HasPrefix(kinds, "endpoint") || kinds == "ep" {
		c.kind = observation.ServiceKind // they are told as part of their Service
	}
	c.filtered = c.filtered || len(names) > 0
	if len(names) == 1 && dnsName.MatchString(names[0]) {
		c.name = names[0]
	}
}

// kindNamed returns the kind that kubectl means by a name such as "po",
// "Pod" or "deployments.apps", or "" if Podline does not follow it.
func kindNamed(name string) string {
	if kind := observation.KindNamed(strings.ToLower(name)); observation.ResourceOf(kind) != "" {
		return kind
	}
	return ""
}

// eventFields gives the column that each field of an Event is read as.
var eventFields = map[string]string{
	"lastTimestamp": "LASTSEEN", "firstTimestamp": "FIRSTSEEN", "metadata.creationTimestamp": "FIRSTSEEN",
	"count": "COUNT", "type": "TYPE", "reason": "REASON", "message": "MESSAGE", "note": "MESSAGE",
	"source.component": "SOURCE", "metadata.namespace": "NAMESPACE", "metadata.name": "NAME",
	"involvedObject.namespace": "NAMESPACE", "involvedObject.name": "NAME", "involvedObject.kind": "KIND",
	"involvedObject.fieldPath": "SUBOBJECT",
}

// customColumns reads "TIME:.lastTimestamp,WHY:.reason". It returns nil unless the columns are those of events.
func customColumns(spec string) map[string]string {
	columns := map[string]string{}
	var hasMessage bool
	for column := range strings.SplitSeq(spec, ",") {
		heading, path, _ := strings.Cut(column, ":")
		name := eventFields[strings.Trim(path, `{}."'`)]
		columns[strings.Trim(heading, `"'`)] = name
		hasMessage = hasMessage || name == "MESSAGE"
	}
	if !hasMessage {
		return nil
	}
	return columns
}

// customHeader returns the columns of the line if it is the header that the command asked for.
func (c *command) customHeader(line string) []string {
	if c.columns == nil || len(line) > longestHeader {
		return nil
	}
	var names []string
	for heading := range strings.FieldsSeq(line) {
		name, asked := c.columns[heading]
		if !asked {
			return nil
		}
		if name == "" || slices.Contains(names, name) {
			name = "OTHER"
		}
		names = append(names, name)
	}
	return names
}
