package diagnose

import "podline/internal/observation"

// A subject is what a rule is given. Its type is how a rule declares what it is about.
type subject interface {
	pod | container | workload | service | node | resource
}

// A check is a rule's reasoning about one type of subject. It ignores any other.
type check struct {
	findings func(about any) []*Finding
	reads    func(about any) Inputs
}

// on makes a check of a function that returns one finding, or nil.
func on[S subject](find func(S) *Finding) check {
	return onMany(func(about S) []*Finding {
		if f := find(about); f != nil {
			return []*Finding{f}
		}
		return nil
	})
}

// onMany makes a check of a function that may report more than once. Reports
// about one subject are episodes of one finding, and the Judge merges those that overlap.
func onMany[S subject](find func(S) []*Finding) check {
	return check{findings: func(about any) []*Finding {
		if typed, ok := about.(S); ok {
			return find(typed)
		}
		return nil
	}}
}

// onEachProbe makes a check that looks at each of a container's probes.
func onEachProbe(find func(container, *probeHistory) *Finding) check {
	return onMany(func(c container) []*Finding {
		var reports []*Finding
		for _, kind := range observation.ProbeKinds {
			if f := find(c, c.probes[kind]); f != nil {
				reports = append(reports, f)
			}
		}
		return reports
	})
}

// reads declares that a rule reads some inputs about the subjects for which a condition holds.
// The condition itself must need none.
func reads[S subject](inputs Inputs, when func(S) bool) check {
	return check{reads: func(about any) Inputs {
		if typed, ok := about.(S); ok && when(typed) {
			return inputs
		}
		return 0
	}}
}
