package paste

import (
	"regexp"
	"strconv"
	"time"

	"podline/internal/observation"
)

// An age is a duration as kubectl prints it, cut down to its last unit: the
// true one is at least least, and less than least plus unit.
type age struct{ least, unit time.Duration }

const agePattern = `(?:(?:\d{1,6}[smhdy]){1,3}|<unknown>|<invalid>)`

const day = 24 * time.Hour

var (
	agePart  = regexp.MustCompile(`(\d+)([smhdy])`)
	ageUnits = map[string]time.Duration{"s": time.Second, "m": time.Minute, "h": time.Hour, "d": day, "y": 365 * day}
)

// oldest is the age past which kubectl is only showing a time that was never set.
const oldest = 20 * 365 * day

// parseAge returns the zero age for one that is not known.
func parseAge(text string) age {
	if text == "<invalid>" { // in the future, by a clock that is a little ahead
		return age{unit: time.Second}
	}
	var a age
	for _, part := range agePart.FindAllStringSubmatch(text, 3) {
		count, _ := strconv.ParseInt(part[1], 10, 64) // too many digits give the largest, refused below
		a.unit = ageUnits[part[2]]
		if count > int64(oldest/a.unit) {
			return age{}
		}
		a.least += time.Duration(count) * a.unit
	}
	return a
}

func (a age) known() bool { return a.unit != 0 }

// before returns when something happened that had this age at the time now.
func (a age) before(now time.Time) observation.Moment {
	if !a.known() {
		return observation.Moment{}
	}
	return observation.Moment{Earliest: now.Add(-a.least - a.unit), Latest: now.Add(-a.least)}
}

// A clock tells how much time passed between the commands of a paste. It starts
// at observation.Unanchored, and moves on when a pod is listed again, older.
type clock struct {
	elapsed time.Duration
	listed  map[observation.Ref]listed
}

// listed is when a pod was created by the clock, and how it was last listed.
type listed struct {
	created time.Time
	age     age
	life    int
}

func (c *clock) now() time.Time { return observation.Unanchored.Add(c.elapsed) }

// longestPaste keeps the clock's times apart from real ones.
const longestPaste = 300 * day

// list takes a row of a table of pods, and returns when that row was printed.
// Where a pod is younger than it was, either another has taken its name, which
// life counts, or the tables were pasted out of order.
func (c *clock) list(pod observation.Ref, a age) (at time.Time, life int) {
	last, again := c.listed[pod]
	if !a.known() {
		return c.now(), last.life
	}
	if younger := a.least+a.unit <= last.age.least; !again || younger && !isGenerated(pod.Name) {
		if again {
			life = last.life + 1
		}
		last = listed{created: c.now().Add(-a.least), life: life}
	} else if younger {
		return last.created.Add(a.least), last.life
	}

	if c.listed == nil {
		c.listed = map[observation.Ref]listed{}
	}
	last.age = a
	c.listed[pod] = last
	c.elapsed = min(max(c.elapsed, last.created.Add(a.least).Sub(observation.Unanchored)), longestPaste)
	return c.now(), last.life
}
