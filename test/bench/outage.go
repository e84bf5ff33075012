package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"podline/test/bench/standin"
)

// outage breaks DNS while Podline records, and follows the overview until it has one story for all that failed.
func (b *bench) outage(ctx context.Context, t *table) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	s, err := b.richSite(ctx, b.pods)
	if err != nil {
		return err
	}
	defer s.stop()
	before, err := s.stories(ctx, "")
	if err != nil {
		return err
	}
	broke, began, wanted := time.Now(), s.usage(), standin.Scaled(b.pods).Dependents()
	s.world.BreakDNS()
	var (
		now      storyList
		mostRows int
	)
	err = s.await(ctx, time.Second, func() bool {
		now, _ = s.stories(ctx, "") // a failure is a poll like any other
		mostRows = max(mostRows, now.Total-before.Total)
		const otherTrouble = 3 // crash loops go on beginning
		isOne := now.reachOf(standin.DNS) >= wanted*99/100 && now.Total-before.Total <= otherTrouble
		return isOne || time.Since(broke) > 4*time.Minute
	})
	took, used := time.Since(broke), s.usage()
	overviews, timingErr := timeEach(ctx, 20, func(int) string { return s.url + "/" })
	if err := errors.Join(err, timingErr); err != nil {
		return err
	}
	t.add("Workloads in its story", "One story, after the last pod turned unready", "Most new rows meanwhile", "Podline's CPU", "Peak memory", "The overview then")
	t.add(fmt.Sprintf("%d of %d", now.reachOf(standin.DNS), wanted), seconds(took-standin.OutageSpreads), mostRows,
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
