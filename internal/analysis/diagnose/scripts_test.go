package diagnose_test

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"testing"

	"podline/internal/analysis/diagnose"
	"podline/internal/analysis/document"
	"podline/test/script"
)

// TestRules runs testdata/CODE.txt for each rule. A script wants:
//
//	want SEVERITY WORDS    the rule fires, and its summary holds the words
//	want reason WORD       with this reason
//	want basis WORD        on this basis
//	want fix WORDS         its fix holds the words
//	want patch WORDS       its patch holds them; "none" wants no patch
//	want cause CODE        it follows from a finding of that code
//	want state ongoing     or ended: it still holds, or does not
//	want silence           it does not fire
//	want also CODE...      these are all the other codes that the script gives
func TestRules(t *testing.T) {
	for _, rule := range diagnose.Rules {
		t.Run(rule.Code, func(t *testing.T) {
			var fires, staysSilent bool
			for _, s := range script.Load(t, "testdata/"+rule.Code+".txt") {
				t.Run(s.Name, func(t *testing.T) {
					fired := checkScript(t, rule, s)
					fires, staysSilent = fires || fired, staysSilent || !fired
				})
			}
			if !fires || !staysSilent || rule.Title == "" || rule.Doc == "" {
				t.Error("a rule needs a title, a help page, a script that fires it and a near miss")
			}
		})
	}
}

// checkScript reports whether the rule fired.
func checkScript(t *testing.T, rule *diagnose.Rule, s *script.Script) bool {
	findings := document.Derive(s.Observations, s.Now).Findings
	var own *diagnose.Finding
	var others, wantOthers []string
	codes := map[string]string{}
	for i := range findings {
		f := &findings[i]
		checkForm(t, f)
		codes[f.ID] = f.Code
		if f.Code == rule.Code {
			own = cmp.Or(own, f)
		} else {
			others = append(others, f.Code)
		}
	}
	for _, want := range s.Wants {
		what, words := want[0], strings.Join(want[1:], " ")
		switch {
		case what == "also":
			wantOthers = want[1:]
		case what == "silence":
			if own != nil {
				t.Errorf("it says %q", own.Summary)
			}
		case own == nil:
			t.Fatalf("it is silent beside %q", others)
		default:
			if got := aspectOf(own, what, codes); !strings.Contains(got, words) {
				t.Errorf("want %s %q, got %q", what, words, got)
			}
		}
	}
	slices.Sort(others)
	if others = slices.Compact(others); !slices.Equal(others, wantOthers) {
		t.Errorf("it also finds %q, want %q", others, wantOthers)
	}
	return own != nil
}

// aspectOf returns the part of a finding that a script wants something of.
func aspectOf(f *diagnose.Finding, what string, codes map[string]string) string {
	switch {
	case what == "reason":
		return f.Reason
	case what == "basis":
		return string(f.Basis)
	case what == "fix":
		return f.Fix
	case what == "cause":
		return cmp.Or(codes[f.CausedBy], "none")
	case what == "patch" && f.Patch == nil:
		return "none"
	case what == "patch":
		return strings.Join(strings.Fields(f.Patch.YAML+f.Patch.Command), " ")
	case what == "state" && f.Ongoing():
		return "ongoing"
	case what == "state":
		return "ended"
	case what == string(f.Severity):
		return f.Summary
	}
	return "it is " + string(f.Severity) + ": " + strings.ToUpper(f.Summary)
}

var quotation = regexp.MustCompile(`“([^”]*)”`)

// checkForm holds a finding to what every page expects of one.
func checkForm(t *testing.T, f *diagnose.Finding) {
	t.Helper()
	sentences := strings.Count(quotation.ReplaceAllString(f.Summary, ""), ". ") + 1
	if sentences > 3 || !strings.HasSuffix(f.Summary, ".") || strings.Contains(f.Summary+f.Fix, "%!") || strings.Contains(f.Summary, "  ") {
		t.Errorf("%s: %q is not one to three sentences", f.Code, f.Summary)
	}
	if f.Fix == "" || len(f.Evidence) == 0 || len(f.Episodes) == 0 || f.Severity.Rank() == 0 {
		t.Errorf("%s lacks a fix, evidence, an episode or a severity: %+v", f.Code, f)
	}
	if f.Reason != "" && !slices.Contains(diagnose.Lookup(f.Code).Reasons, f.Reason) {
		t.Errorf("%s does not list its reason %s", f.Code, f.Reason)
	}
}

func TestTheCauseLeadsItsEffect(t *testing.T) {
	s := script.Run(t, script.CrashLoop(5))
	story := document.Derive(s.Observations, s.Now).Chains()[0]
	kills := slices.ContainsFunc(story.Consequences, func(step document.Chain) bool { return step.Code == "liveness-kill" })
	if story.Code != "probe-wrong-port" || !kills {
		t.Errorf("the story is %s with %+v, want the wrong port and then the kills", story.Code, story.Consequences)
	}
}

func TestANameCannotEnterACommand(t *testing.T) {
	s := script.Run(t, "pod $(reboot);x\n0s start\n5s exit 1")
	if fix := document.Derive(s.Observations, s.Now).Findings[0].Fix; strings.Contains(fix, "reboot") {
		t.Errorf("the fix is %q", fix)
	}
}

func TestLastWordsCanBeHidden(t *testing.T) {
	s := script.Run(t, "0s start\n5s exit 1\n6s log FATAL: password authentication failed for user hunter2")
	doc := document.Derive(s.Observations, s.Now)
	if !strings.Contains(doc.Lead().Headline(), "hunter2") {
		t.Fatalf("the lead is %q", doc.Lead().Summary)
	}
	doc.DropLogs()
	text, err := json.Marshal(doc)
	if err != nil || strings.Contains(string(text), "hunter2") || doc.Lead().Reason != "credentials" {
		t.Errorf("without logs the document is %s, %v", text, err)
	}
}
