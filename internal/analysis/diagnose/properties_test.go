package diagnose_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"podline/internal/analysis/diagnose"
	"podline/internal/analysis/document"
	"podline/internal/analysis/timeline"
	"podline/internal/observation"
	"podline/test/script"
)

// everyScript calls check with each rule's scripts.
func everyScript(t *testing.T, check func(t *testing.T, s *script.Script, whole *document.Document)) {
	t.Helper()
	for _, code := range diagnose.Codes() {
		for _, s := range script.Load(t, "testdata/"+code+".txt") {
			t.Run(code+"/"+s.Name, func(t *testing.T) { check(t, s, document.Derive(s.Observations, s.Now)) })
		}
	}
}

// inferringRules report what no object's state shows as failing, so nothing stands in for them.
var inferringRules = []string{"cronjob-overrun", "rollout-without-readiness", "selector-mismatch", "service-wrong-port"}

func TestNoOtherRuleIsNeededToSeeAFailure(t *testing.T) {
	needed := map[string]bool{}
	everyScript(t, func(_ *testing.T, s *script.Script, whole *document.Document) {
		for _, f := range whole.Findings {
			// That one is no rule about a fault, but what is said when there is none.
			if whole.Verdict.State != document.Failing || f.Code == "unexplained" {
				continue
			}
			world := timeline.Build(s.Observations, s.Now)
			without := document.Request{}.DeriveWith(world, diagnose.NewJudge(world).Without(diagnose.Lookup(f.Code)))
			if without.Verdict.State == document.Healthy {
				needed[f.Code] = true
			}
		}
	})
	if got := slices.Sorted(maps.Keys(needed)); !slices.Equal(got, inferringRules) {
		t.Errorf("a failure is healthy without one of %q, want only %q", got, inferringRules)
	}
}

// healthyNeighbours returns the script of many workloads that are well, and that have nothing to do with any other.
func healthyNeighbours(random *rand.Rand) string {
	var text strings.Builder
	for i := range 200 {
		name, port := fmt.Sprintf("bystander%d", i), 20000+random.IntN(1000)
		fmt.Fprintf(&text, "pod %s-0 app=%[1]s deployment=%[1]s\ncontainer app port=%d readiness=%[2]d\n", name, port)
		fmt.Fprintf(&text, "-%dm rollout %s\n-%[1]dm service %[2]s app=%[2]s target=%d\n", 10+random.IntN(40), name, port)
		fmt.Fprintf(&text, "-9m start\n-9m ready\n-9m endpoint %s ready\n", name)
	}
	return text.String()
}

func TestHealthyNeighboursChangeNoLead(t *testing.T) {
	neighbours := script.Run(t, "snapshot\n"+healthyNeighbours(rand.New(rand.NewPCG(1, 2)))).Observations
	for i := range neighbours {
		if spec := neighbours[i].PodSpec; spec != nil {
			spec.Node = "another-node"
		}
	}
	everyScript(t, func(t *testing.T, s *script.Script, whole *document.Document) {
		if whole.Verdict.State != document.Failing {
			return
		}
		crowded := document.Derive(slices.Concat(s.Observations, neighbours), s.Now)
		if lead := crowded.Lead(); lead == nil || lead.ID != whole.Lead().ID {
			t.Errorf("the lead was %q, and is %+v", whole.Lead().Summary, lead)
		}
	})
}

func TestMoreEvidenceNeverTurnsAFailureIntoHealth(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	everyScript(t, func(t *testing.T, s *script.Script, whole *document.Document) {
		if whole.Verdict.State != document.Healthy {
			return
		}
		// Less evidence is fewer events, counters and logs. Without a state, one would be another story.
		for range 10 {
			less := slices.DeleteFunc(slices.Clone(s.Observations), func(o observation.Observation) bool {
				return (o.Event != nil || o.ProbeCount != nil || o.Log != nil) && random.IntN(2) == 0
			})
			if verdict := document.Derive(less, s.Now).Verdict; verdict.State == document.Failing {
				t.Fatalf("it is healthy, and with less evidence says: %s", verdict.Summary)
			}
		}
	})
}

func TestFindingsDoNotDependOnTheOrderOfObservations(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	everyScript(t, func(t *testing.T, s *script.Script, whole *document.Document) {
		shuffled := slices.Clone(s.Observations)
		random.Shuffle(len(shuffled), func(i, j int) { shuffled[i], shuffled[j] = shuffled[j], shuffled[i] })
		if got, want := outline(document.Derive(shuffled, s.Now)), outline(whole); got != want {
			t.Errorf("shuffled, the findings are\n%s\nand not\n%s", got, want)
		}
	})
}

// outline returns what a stored summary keeps of the findings.
func outline(d *document.Document) string {
	var text strings.Builder
	for _, f := range d.Findings {
		fmt.Fprintln(&text, f.ID, f.Code, f.Reason, f.Severity, f.CausedBy, f.Episodes, f.Summary, f.Fix, f.Patch)
	}
	return text.String()
}

// Whatever a rule quotes of a program must be marked as that, or it would reach a notification.
func TestNoFindingKeepsAProgramsTextOnceHidden(t *testing.T) {
	const planted = "hunter2"
	quoted := 0
	for _, rule := range diagnose.Rules {
		for _, s := range script.Load(t, "testdata/"+rule.Code+".txt") {
			plant(s.Observations, " "+planted)
			doc := document.Derive(s.Observations, s.Now)
			if lead := doc.Lead(); lead != nil && strings.Contains(lead.Summary, planted) {
				quoted++
			}
			doc.HideProgramText()
			if text, err := json.Marshal(doc); err != nil || strings.Contains(string(text), planted) {
				before, _, _ := strings.Cut(string(text), planted)
				t.Errorf("%s, %s: it is left after %s, %v", rule.Code, s.Name, before[max(0, len(before)-200):], err)
			}
		}
	}
	if quoted < 10 {
		t.Errorf("only %d scripts quote what was planted", quoted)
	}
}

// plant adds a text to all that a program wrote, and makes every probe one that runs a program.
func plant(observations []observation.Observation, text string) {
	for _, o := range observations {
		switch {
		case o.Log != nil:
			o.Log.Text += text
		case o.Event != nil && (o.Event.Reason == "Unhealthy" || strings.HasSuffix(o.Event.Reason, "Hook")):
			o.Event.Message += text
		case o.PodStatus != nil:
			for _, c := range o.PodStatus.Containers {
				for _, ended := range []*observation.Termination{c.Terminated, c.Last} {
					if ended != nil && ended.Reason != "StartError" && !strings.HasSuffix(ended.Message, text) {
						ended.Message += text
					}
				}
			}
		case o.PodSpec != nil:
			for _, c := range o.PodSpec.Containers {
				for _, kind := range observation.ProbeKinds {
					if probe := c.Probe(kind); probe != nil {
						probe.Handler, probe.Command = observation.ExecHandler, []string{"check", text}
					}
				}
			}
		}
	}
}
