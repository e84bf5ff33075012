package observation

import (
	"regexp"
	"slices"
	"strings"
)

// Masked stands where a secret was.
const Masked = "***"

// A mask hides one form of secret.
type mask struct {
	// hints are in lower case, and a text without one cannot match. They spare most messages the expression.
	hints       []string
	form        *regexp.Regexp
	replacement string
}

func newMask(hints, form, replacement string) mask {
	return mask{strings.Fields(hints), regexp.MustCompile(form), replacement}
}

const (
	secretHints = "pass pwd secret token key credential auth"
	secretName  = `(?:pass(?:word|wd|phrase)?|pwd|secret|token|credentials?|auth|(?:api|access|account|private|secret|license|signing)[_.-]?key)`

	// A secretValue may be quoted. $NAME, ${NAME} and $(NAME) are none: they only name one.
	secretValue = `(?:(?P<open>\\?")[^$"\n][^"\n]*?(?P<close>\\?")|'[^$'\n][^'\n]*'|(?:[^\s$"'\\&;]|\$(?-i:[^\sA-Z_({]))[^\s"'&;]*)`
	maskedValue = `${1}${open}` + Masked + `${close}`
)

var masks = []mask{
	// The kubelet echoes a command after it has put the values of env vars into it.
	newMask("timed", `(?s)(command(?: timed out:)? ").*(" timed out)`, `$1`+Masked+`$2`),
	newMask("hook", `(?s)(lifecycle hook \(\[).*?(\]\) for |$)`, `$1`+Masked+`$2`),
	newMask("exited", `(?s)(command ').*(' exited with)`, `$1`+Masked+`$2`),

	newMask("?", `(://[^\s"'?]*|/[^\s"'?]*|:\d+)\?[\w%.\[\]-][^\s"']*`, `$1?`+Masked),
	newMask("@", `(://[^\s:/@"]*:)[^\s"]*(@)|(://)[^\s:/@"]+(@)`, `$1$3`+Masked+`$2$4`),
	newMask("@tcp( @unix(", `(\w:)[^\s"]+(@(?:tcp|unix)\()`, `$1`+Masked+`$2`),

	newMask("bearer authorization", `(?i)(authorization\\?"?[:=] ?\[?\\?"?(?:bearer|basic|token) |\bbearer )[\w.~+/=-]*[\d=_.-][\w.~+/=-]*`, `$1`+Masked),
	newMask("authorization", `((?:Authorization|authorization)\\?"?[:=] ?\[?\\?"?(?:Bearer|Basic) )[\w.~+/=-]+`, `$1`+Masked),
	newMask(secretHints, `(?i)((?:\b|_|(?-i:[a-z]))`+secretName+` ?= ?|\w+password=)`+secretValue, maskedValue),
	newMask(secretHints, `(?i)((?:^|\s)--?[\w-]*`+secretName+` )(?:-[^\s-]*\d\S*|[^\s$"'-][^\s"']*|"[^$"][^"]*"|'[^$'][^']*')`, `$1`+Masked),
	// Before a colon these words are often prose, as in "failed to fetch token: 401".
	newMask(secretHints, `(?i)((?:^\s*[\w-]*|_|\bx-[\w-]*)`+secretName+`: +|"[\w.-]*`+secretName+`\\?": ?)`+secretValue, maskedValue),

	newMask("redis-cli valkey-cli", `((?:redis|valkey)-cli\b.* -a )`+secretValue, maskedValue),
	newMask("mysql mariadb mongo", `((?:mysql|mariadb)\w* (?:.* )?-p|mongo\w* (?:.* )?-p )`+secretValue, maskedValue),
	newMask("curl", `(curl\b.* (?:-u|--user) ["']?[^\s:]*:)`+secretValue, maskedValue),

	// Tokens that their issuers made recognisable.
	newMask("eyj akia asia ghp_ gho_ ghs_ github_pat_ glpat- xox sk_live_",
		`\b(?:eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*|A[KS]IA[A-Z0-9]{16}\b|(?:gh[pos]_|github_pat_|glpat-|xox[abp]-|sk_live_)[\w-]{16,})`, Masked),
}

var privateKey = regexp.MustCompile(`(?s)(-----BEGIN [A-Z ]*PRIVATE KEY-----).*?(-----END|$)`)

// Mask hides the secrets in free text that it can recognise. It misses some, so what a program wrote stays sensitive.
func Mask(text string) string {
	if strings.Contains(text, "PRIVATE KEY") {
		text = privateKey.ReplaceAllString(text, "$1"+Masked+"$2")
	}
	// An echoed command may be a script of several lines. Every other secret lies within one.
	const echoes = 3
	text = apply(masks[:echoes], text)
	if !strings.Contains(text, "\n") {
		return apply(masks[echoes:], text)
	}
	var masked strings.Builder
	for line := range strings.Lines(text) {
		masked.WriteString(apply(masks[echoes:], line))
	}
	return masked.String()
}

func apply(masks []mask, text string) string {
	lower := strings.ToLower(text)
	for _, m := range masks {
		if slices.ContainsFunc(m.hints, func(hint string) bool { return strings.Contains(lower, hint) }) {
			text = m.form.ReplaceAllString(text, m.replacement)
		}
	}
	return text
}

// MaskCommand is Mask for the words of a command, in which a flag and its value may be two.
func MaskCommand(words []string) []string {
	masked := slices.Clone(words)
	for i, word := range words {
		masked[i] = Mask(word)
		if i == 0 {
			continue
		}
		before := masked[0] + " " + masked[i-1] + " "
		if inPlace, found := strings.CutPrefix(Mask(before+masked[i]), before); found && inPlace != masked[i] {
			// A word with spaces is one value, of which Mask saw only the start.
			start, _, _ := strings.Cut(inPlace, Masked)
			masked[i] = start + Masked
		}
	}
	return masked
}

// Mask applies Mask to all the free text of an observation that was made without it, as an earlier release's was.
func (o *Observation) Mask() {
	var conditions []Condition
	switch {
	case o.Event != nil:
		maskInPlace(&o.Event.Message)
	case o.Log != nil:
		maskInPlace(&o.Log.Text)
	case o.PodSpec != nil:
		o.PodSpec.mask()
	case o.PodStatus != nil:
		o.PodStatus.mask()
		conditions = o.PodStatus.Conditions
	case o.Node != nil:
		conditions = o.Node.Conditions
	case o.State != nil:
		conditions = o.State.Conditions
		for path, text := range o.State.Fields {
			if strings.HasPrefix(path, StatusPrefix) {
				maskInPlace(&text)
				if text != o.State.Fields[path] {
					o.State.Fields[path] = text
				}
			}
		}
	case o.Workload != nil:
		conditions = o.Workload.Conditions
		if o.Workload.Template != nil {
			o.Workload.Template.mask()
		}
	}
	for i := range conditions {
		maskInPlace(&conditions[i].Message)
	}
}

// maskInPlace writes only what changes, since observations share parts that others may be reading.
func maskInPlace(text *string) {
	if masked := Mask(*text); masked != *text {
		*text = masked
	}
}

func (s *PodSpec) mask() {
	for i := range s.Containers {
		for _, kind := range ProbeKinds {
			if probe := s.Containers[i].Probe(kind); probe != nil && len(probe.Command) > 0 {
				probe.SetCommand(probe.Command)
			}
		}
	}
}

// SetCommand gives an exec probe its command, without the secrets in it.
func (p *Probe) SetCommand(words []string) {
	p.Command = MaskCommand(words)
	p.Inexact = p.Inexact || slices.ContainsFunc(p.Command, func(word string) bool { return strings.Contains(word, Masked) })
}

func (s *PodStatus) mask() {
	maskInPlace(&s.Message)
	for _, c := range s.Containers {
		if c.Waiting != nil {
			maskInPlace(&c.Waiting.Message)
		}
		for _, ended := range []*Termination{c.Terminated, c.Last} {
			if ended != nil {
				maskInPlace(&ended.Message)
			}
		}
	}
}
