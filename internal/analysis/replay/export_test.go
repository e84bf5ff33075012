package replay

// ByTiming is Under without the knowledge that the same probes give the same results.
func (r *Run) ByTiming(probes Probes) Outcome { return r.under(probes, trial.byTiming) }
