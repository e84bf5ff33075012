package when

import (
	"fmt"
	"regexp"
	"strings"
	"time"
)

// Zone returns the time zone with an IANA name, such as Europe/Madrid, in any case.
func Zone(name string) (*time.Location, error) {
	name = strings.ReplaceAll(strings.TrimSpace(name), " ", "_")
	isServersOwn := name == "" || strings.EqualFold(name, "Local") || strings.EqualFold(name, "localtime")
	if !isServersOwn {
		for _, spelling := range []string{name, capitalised(name), strings.ToUpper(name)} {
			if zone, err := time.LoadLocation(spelling); err == nil {
				return zone, nil
			}
		}
	}
	return nil, fmt.Errorf("%q is not a time zone; give UTC or a name such as Europe/Madrid", name)
}

var word = regexp.MustCompile(`[a-z]+`)

// irregularWords are those in zones' names that are not simply capitalised.
var irregularWords = strings.Fields(`ACT au BajaNorte BajaSur ComodRivadavia DeNoronha DumontDUrville EasterIsland es GB GMT IN LHI
	McMurdo NSW of UCT US UTC`)

func capitalised(name string) string {
	return word.ReplaceAllStringFunc(strings.ToLower(name), func(lower string) string {
		for _, irregular := range irregularWords {
			if strings.EqualFold(lower, irregular) {
				return irregular
			}
		}
		return strings.ToUpper(lower[:1]) + lower[1:]
	})
}
