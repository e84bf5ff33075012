package main

import (
	"context"
	"errors"
	"time"
)

// vitals records the same cluster with and without them, once every node has been read.
func (b *bench) vitals(ctx context.Context, t *table) error {
	t.add("Vitals", "Recording", "From kubelets", "Peak memory", "A pod page: median", "95th percentile")
	return errors.Join(b.recordWithVitals(ctx, t, "on"), b.recordWithVitals(ctx, t, "off"))
}

func (b *bench) recordWithVitals(ctx context.Context, t *table, setting string) error {
	const measured = 30 * time.Second
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	world, database, err := b.past(ctx, "limit", b.cluster(b.pods), b.days)
	if err != nil {
		return err
	}
	api, s := world.Serve(ctx), &site{world: world}
	s.podline, err = b.serve(database, api, keepAll, "--vitals="+setting)
	if err != nil {
		return err
	}
	defer s.stop()
	if err := errors.Join(s.awaitPage(ctx, "/readyz"), s.awaitSummaries(ctx)); err != nil {
		return err
	}
	err = s.awaitSteady(ctx, api, b.pods, setting == "on")
	before, bytesBefore := s.usage(), api.VitalsBytes.Load()
	if err := errors.Join(err, pause(ctx, measured)); err != nil {
		return err
	}
	used := s.usage().cpu - before.cpu
	perSecond := (api.VitalsBytes.Load() - bytesBefore) / int64(measured/time.Second)
	pages, err := timeEach(ctx, 300, func(i int) string { return s.url + s.anyPod(i) })
	if err != nil {
		return err
	}
	t.add(setting, cores(used, measured), mebibytes(perSecond)+"/s", mebibytes(s.usage().peak),
		millisecs(pages.percentile(50)), millisecs(pages.percentile(95)))
	return nil
}
