package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"podline/test/bench/standin"
)

// outage breaks DNS while Podline records, and follows the overview until one story has 99% of what failed.
// A few lapses may be rows of their own: a pod that was starting is spared, so its twins seem to fail alone.
func (b *bench) outage(ctx context.Context, t *table) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	s, err := b.richSite(ctx, b.pods)
	if err != nil {
		return err
	}
	defer s.stop()
	if err := pause(ctx, 20*time.Second); err != nil {
		return err
	}
	broke, began, wanted := time.Now(), s.usage(), standin.Scaled(b.pods).Dependents()
	s.world.BreakDNS()
	var (
		now, lapses storyList
		mostRows    int
	)
	err = s.await(ctx, 2*time.Second, func() bool {
		// A poll that fails is like one that finds nothing.
		now, _ = s.stories(ctx, "")
		lapses, _ = s.stories(ctx, "code=readiness-lost&limit=1&from="+broke.UTC().Format(time.RFC3339))
		mostRows = max(mostRows, lapses.Total)
		return now.reachOf(standin.DNS) >= wanted*99/100 || time.Since(broke) > 3*time.Minute
	})
	took, used := time.Since(broke), s.usage()
	overviews, timingErr := timeEach(ctx, 20, func(int) string { return s.url + "/" })
	if err := errors.Join(err, timingErr); err != nil {
		return err
	}
	const lapse = 30 * time.Second // a shorter loss of readiness is no finding
	t.add("Workloads in its story", "After the last pod had been unready for 30 s", "Rows of lapses then, and at most", "Podline's CPU", "Peak memory", "The overview then")
	t.add(fmt.Sprintf("%d of %d", now.reachOf(standin.DNS), wanted), seconds(took-standin.OutageSpreads-lapse), fmt.Sprint(lapses.Total, ", ", mostRows),
		seconds(used.cpu-began.cpu), mebibytes(used.peak), overviews.describe())
	return nil
}

// richSite returns Podline, once it has caught up with a rich world whose past it holds.
func (b *bench) richSite(ctx context.Context, pods int) (*site, error) {
	config := standin.Scaled(pods)
	config.Rich = true
	world, database, err := b.past(ctx, "limit", config, b.days)
	if err != nil {
		return nil, err
	}
	s := &site{world: world, database: database}
	if s.podline, err = b.serve(database, world.Serve(ctx), keepAll); err != nil {
		return nil, err
	}
	if err := errors.Join(s.awaitPage(ctx, "/readyz"), s.awaitSummaries(ctx)); err != nil {
		s.stop()
		return nil, err
	}
	return s, nil
}

type storyList struct {
	Total int
	Items []struct {
		ID            string
		Open          bool
		Subject       standin.Name
		AffectedCount int
	}
}

func (s *site) stories(ctx context.Context, query string) (list storyList, err error) {
	err = getJSON(ctx, s.url+"/api/v1/stories?"+query, &list)
	return list, err
}

// reachOf returns how many workloads an open story about a subject has reached.
func (l storyList) reachOf(subject standin.Name) (reach int) {
	for _, story := range l.Items {
		if story.Open && story.Subject == subject {
			reach = max(reach, story.AffectedCount)
		}
	}
	return reach
}
