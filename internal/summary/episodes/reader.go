package episodes

import (
	"context"
	"slices"

	"podline/internal/analysis/story"
	"podline/internal/store/stored"
)

// A Source holds episodes.
type Source interface {
	WholeEpisodes(ctx context.Context, which stored.EpisodeSet, depth stored.Depth) ([]stored.WholeEpisode, error)
}

// A Reader reads episodes as they stand by a clock.
type Reader struct {
	Source Source
	Clock  stored.Clock
	Depth  stored.Depth
}

// Read returns a set of episodes, without repeats.
func (r Reader) Read(ctx context.Context, which stored.EpisodeSet) ([]*story.Episode, error) {
	return r.Add(ctx, nil, which)
}

// Add returns some episodes, and after them those of a set that they lack.
func (r Reader) Add(ctx context.Context, episodes []*story.Episode, which stored.EpisodeSet) ([]*story.Episode, error) {
	rows, err := r.Source.WholeEpisodes(ctx, which, r.Depth)
	if err != nil {
		return nil, err
	}
	known := keysOf(episodes)
	episodes = slices.Grow(episodes, len(rows))
	for _, row := range rows {
		if known[row.Key] {
			continue
		}
		e, err := Decode(row, r.Clock.KnownUntil(row.Cluster))
		if err != nil {
			return nil, err
		}
		known[row.Key], episodes = true, append(episodes, e)
	}
	return episodes, nil
}

// WithCauses returns the episodes, and after them all that they follow from.
func (r Reader) WithCauses(ctx context.Context, episodes []*story.Episode) ([]*story.Episode, error) {
	asked := keysOf(episodes)
	for checked := 0; checked < len(episodes); {
		var missing []string
		for _, e := range episodes[checked:] {
			if e.Cause != "" && !asked[e.Cause] {
				asked[e.Cause], missing = true, append(missing, e.Cause)
			}
		}
		checked = len(episodes)
		var err error
		if episodes, err = r.Add(ctx, episodes, stored.EpisodeSet{Keys: missing}); err != nil {
			return nil, err
		}
	}
	return episodes, nil
}

// StoriesOf returns the IDs of the episodes' stories.
func StoriesOf(episodes []*story.Episode) []string {
	var ids []string
	for _, e := range episodes {
		if e.Story != "" {
			ids = append(ids, e.Story)
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

func keysOf(episodes []*story.Episode) map[string]bool {
	keys := make(map[string]bool, len(episodes))
	for _, e := range episodes {
		keys[e.Key] = true
	}
	return keys
}
