package backend

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"podline/internal/analysis/document"
	"podline/internal/observation"
	"podline/internal/query/overview"
)

func TestACronJobOfAnotherNamespaceIsNamedOnlyToThoseWhoMaySeeIt(t *testing.T) {
	c := open(t).cluster(t)
	c.scale("shop", "cart", 1, 1)
	cart := c.start("shop", "cart", 0)
	cron := ref(observation.CronJobKind, "infra", "payroll")
	c.tell(observation.Observation{Subject: cron, Workload: &observation.Workload{Created: observation.At(c.now())}})
	for run := range 4 {
		c.wait(3 * time.Minute)
		job := ref(observation.JobKind, "infra", fmt.Sprint("payroll-", run))
		started := observation.At(c.now())
		c.tell(observation.Observation{Subject: job, Workload: &observation.Workload{Created: started, Owner: &cron}})
		c.wait(10 * time.Second)
		cart.warn("Unhealthy", "Readiness probe failed: HTTP probe failed with statuscode: 503")
		cart.tell(cart.status(false))
		c.scale("shop", "cart", 1, 0)
		c.wait(20 * time.Second)
		cart.tell(cart.status(true))
		c.scale("shop", "cart", 1, 1)
		done := []observation.Condition{{Type: "Complete", Status: "True", Since: c.now()}}
		c.tell(observation.Observation{Subject: job, Workload: &observation.Workload{Created: started, Owner: &cron, Conditions: done}})
		c.summarise()
	}

	everything := func(v *View) string {
		page, err := v.History.Load(t.Context(), asking(document.Subject{Kind: observation.StatefulSetKind, Namespace: "shop", Name: "cart"}))
		must(t, err)
		return pretty(t, []any{readOverview(t, v, overview.Filter{}), listFindings(t, v, overview.Filter{}), page})
	}
	if all := everything(c.admin); !strings.Contains(all, "whenever CronJob infra/payroll runs") {
		t.Errorf("the administrator is told %s", all)
	}
	own := everything(c.As(member{namespace: "shop"}))
	if !strings.Contains(own, "a CronJob of another namespace") {
		t.Error("a member is not told that it is a CronJob")
	}
	for line := range strings.Lines(own) {
		if strings.Contains(line, "payroll") || strings.Contains(line, "infra") {
			t.Errorf("a member is told %s", line)
		}
	}
}
