package document_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"podline/internal/analysis/document"
	"podline/test/script"
)

const twoReplicas = `
pod web-1 deployment=web
0s start
10s exit 1
11s start
20s exit 1
21s start
pod web-2 deployment=web
0s start
3h exit 1
3h start
pod other
0s start
30h now`

func TestARangeClipsButDoesNotChangeFindings(t *testing.T) {
	s := script.Run(t, twoReplicas)
	whole := document.Derive(s.Observations, s.Now)
	late := document.Request{From: script.Start.Add(15 * time.Second), To: script.Start.Add(time.Minute)}.Derive(s.Observations, s.Now)

	if len(late.Findings) != 1 || late.Findings[0].Summary != whole.Findings[0].Summary {
		t.Errorf("the range has %+v, want just %q", late.Findings, whole.Findings[0].Summary)
	}
	if runs := late.Pod("uid-web-1").Containers[0].Runs; len(runs) != 2 || !runs[0].StartedAt.Equal(script.Start.Add(11*time.Second)) {
		t.Errorf("the range has the runs %+v, want the second, whole, and the third", runs)
	}
}

func TestASubjectChoosesItsPods(t *testing.T) {
	s := script.Run(t, twoReplicas)
	for subject, want := range map[document.Subject][]string{
		{Kind: "Deployment", Namespace: script.Namespace, Name: "web"}: {"web-1", "web-2"},
		{Kind: "Pod", Namespace: script.Namespace, Name: "other"}:      {"other"},
		{Kind: "Node", Name: script.Node}:                              {"other", "web-1", "web-2"},
		{Namespace: "elsewhere"}:                                       nil,
	} {
		var got []string
		for _, p := range (document.Request{Subjects: []document.Subject{subject}}).Derive(s.Observations, s.Now).Pods {
			got = append(got, p.Name)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%+v has the pods %q, want %q", subject, got, want)
		}
	}
}

func TestReplicasAreToldAsOneUnlessTheyFailHoursApart(t *testing.T) {
	s := script.Run(t, twoReplicas)
	if d := document.Derive(s.Observations, s.Now); len(d.Chains()) != 2 || len(d.Stories) != 2 {
		t.Errorf("got the stories %+v, want two", d.Stories)
	}
	s = script.Run(t, strings.ReplaceAll(twoReplicas, "\n3h ", "\n3m "))
	if stories := document.Derive(s.Observations, s.Now).Chains(); len(stories) != 1 || len(stories[0].Alike) != 1 {
		t.Errorf("got %d stories, want one about both replicas", len(stories))
	}
}

func TestAPageOpensOnTheTrouble(t *testing.T) {
	s := script.Run(t, twoReplicas)
	request := document.Request{Subjects: []document.Subject{{Kind: "Pod", Namespace: script.Namespace, Name: "web-2"}}}
	window := request.Derive(s.Observations, s.Now).Window()
	if !window.Contains(script.Start.Add(3*time.Hour)) || window.Length(s.Now) > time.Hour {
		t.Errorf("the window is %v, want the minutes around the crash", window)
	}
}

func BenchmarkCrashLoop(b *testing.B) {
	for _, restarts := range []int{400, 4000, 40000} {
		s := script.Run(b, script.CrashLoop(restarts))
		b.Run(fmt.Sprint(restarts, " restarts"), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				document.Derive(s.Observations, s.Now)
			}
		})
	}
}

func TestALostNodeLeadsItsOwnPage(t *testing.T) {
	s := script.Run(t, "0s node True\n"+script.CrashLoop(4)+"pod other\n0s start\n5m node Unknown\n7m node True")
	node := document.Request{Subjects: []document.Subject{{Kind: "Node", Name: script.Node}}}
	if story := node.Derive(s.Observations, s.Now).Chains()[0]; story.Subject.Kind != "Node" || len(story.Consequences[0].Alike) != 1 {
		t.Errorf("the first story is %q, and then %+v", story.Summary, story.Consequences)
	}
}

func TestAPodThatIsUnreadyOnPurposeIsNotKnownToBeWell(t *testing.T) {
	for name, c := range map[string]struct{ script, status, says string }{
		"gated": {
			"pod web unscheduled\n0s phase Pending\n0s condition PodScheduled False SchedulingGated\n10m now",
			"SchedulingGated", "scheduling gate",
		},
		"partly done": {
			"pod export job=export policy=Never\ncontainer app\ncontainer upload\n0s start\ncontainer app\n0s start\n20s exit 0 Completed\n10m now",
			"NotReady", "another still runs",
		},
	} {
		s := script.Run(t, c.script)
		d := document.Derive(s.Observations, s.Now)
		if d.Pods[0].Status != c.status || d.Verdict.State != document.Unknown || !strings.Contains(d.Verdict.Summary, c.says) {
			t.Errorf("%s: it is %s, and %+v", name, d.Pods[0].Status, d.Verdict)
		}
	}
}

func TestADebuggerThatEndedIsNotThePodsStatus(t *testing.T) {
	s := script.Run(t, "container app\ncontainer debugger kind=ephemeral\n0s phase Running\n0s start\n1s exit 1 Error\ncontainer app\n1s start")
	if status := document.Derive(s.Observations, s.Now).Pods[0].Status; status != "Running" {
		t.Errorf("its status is %s", status)
	}
}

func TestAPodThatWasStoppedHasNotSucceeded(t *testing.T) {
	s := script.Run(t, "0s start\n1m delete\n1m exit 0 Completed\n1m phase Succeeded\n1m gone")
	if verdict := document.Derive(s.Observations, s.Now).Verdict; !strings.Contains(verdict.Summary, "ran and left") {
		t.Errorf("it is %+v", verdict)
	}
}

func TestAFailedContainerGivesItsPodsStatus(t *testing.T) {
	s := script.Run(t, "pod export policy=Never\ncontainer done\ncontainer fails\ncontainer runs\n0s start\n"+
		"container done\n0s start\n1s exit 0 Completed\ncontainer fails\n1s start\n2s exit 1 Error")
	if status := document.Derive(s.Observations, s.Now).Pods[0].Status; status != "Error" {
		t.Errorf("its status is %s", status)
	}
}
