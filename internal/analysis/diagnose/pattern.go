package diagnose

import (
	"regexp"
	"sync"

	"podline/internal/analysis/timeline"
	"podline/internal/base/pick"
)

// A pattern matches the output of probes. It remembers its answers, since a loop
// repeats a few messages thousands of times, and its replicas the same ones.
type pattern struct {
	expression *regexp.Regexp

	mu      sync.Mutex
	answers map[string]bool
}

func newPattern(expression string) *pattern {
	return &pattern{expression: regexp.MustCompile(expression), answers: map[string]bool{}}
}

func (p *pattern) matches(output string) bool {
	const remembered = 256
	if output == "" {
		return false
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	answer, known := p.answers[output]
	if !known {
		if len(p.answers) == remembered {
			clear(p.answers)
		}
		answer = p.expression.MatchString(output)
		p.answers[output] = answer
	}
	return answer
}

func matching(spans []timeline.ProbeSpan, p *pattern) []timeline.ProbeSpan {
	return pick.Where(spans, func(s timeline.ProbeSpan) bool { return p.matches(s.Message) })
}
