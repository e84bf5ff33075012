package diagnose

import "slices"

// Without returns the Judge with one rule switched off.
func (j *Judge) Without(off *Rule) *Judge {
	j.rules = slices.DeleteFunc(slices.Clone(j.rules), func(rule *Rule) bool { return rule == off })
	return j
}
