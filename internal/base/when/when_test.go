package when_test

import (
	"archive/zip"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"podline/internal/base/when"
)

var now = time.Date(2026, time.January, 10, 12, 0, 0, 0, time.UTC)

func TestParse(t *testing.T) {
	madrid, err := when.Zone("Europe/Madrid")
	if err != nil {
		t.Fatal(err)
	}
	for want, texts := range map[string][]string{
		"2026-01-10T12:00:00Z": {"now", " NOW ", "13:00", "1:00 PM", "today 13:00:00", "1768046400", "1768046400000", "2026-01-10T13:00",
			"10 Jan 13:00",
			"2026-01-10T14:00:00+02:00", "2026-01-10T14:00:00 02:00", "Sat, 10 Jan 2026 12:00:00 +0000", "2026-01-10 12:00:00 UTC",
			"Jan 10, 2026 13:00"},
		"2026-01-10T11:00:00Z": {"1768042800.25", "1.7680428e+09", "1.7680428e 09", "2026-01-10T11:00:00.123456789Z", "12:00:00.5",
			"2026-01-10 11:00:00.123 +0000 UTC", "2026-01-10 11:00:00.123  0000 UTC m= 0.04", "2026-01-10 08:00:00 -0300 -03"},
		"2026-01-10T10:30:00Z": {"now-90m", "now - 1h30m", "-90m", "90m", "90 minutes ago", "1 hour 30 min ago", "last 90m"},
		"2026-01-10T13:00:00Z": {"now+1h", "now 1h"},
		"2025-12-27T12:00:00Z": {"now-2w", "14 days ago"},
		"2026-01-09T22:00:00Z": {"yesterday 23:00"},
		"2025-12-24T23:00:00Z": {"25 Dec", "2025-12-25"},
		"2026-07-01T07:30:00Z": {"2026-07-01 09:30"},
	} {
		for _, text := range texts {
			if got, err := when.Parse(text, now, madrid); err != nil || got.Format(time.RFC3339) != want {
				t.Errorf("%q is %v (%v), want %s", text, got, err, want)
			}
		}
	}
	for text, want := range map[string]string{
		"": "not a time", "teatime": "not a time", "1400": "not a time", "01/02/2026": "not a time", "25:00": "not a time",
		"3 months ago": "not a time",
		"9999-01-01":   "not between", "2026-03-29 02:30": "does not occur", "2026-10-25 02:30": "occurs twice",
	} {
		if got, err := when.Parse(text, now, madrid); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q is %v (%v), want %q", text, got, err, want)
		}
	}
}

func TestZoneRefusesTheServersOwn(t *testing.T) {
	for _, name := range []string{"", "Local", "local", "../etc/passwd"} {
		if zone, err := when.Zone(name); err == nil {
			t.Errorf("%q is %v", name, zone)
		}
	}
}

func TestEveryZoneIsFoundInAnyCase(t *testing.T) {
	root, err := exec.Command("go", "env", "GOROOT").Output()
	if err != nil {
		t.Fatal(err)
	}
	zones, err := zip.OpenReader(filepath.Join(strings.TrimSpace(string(root)), "lib", "time", "zoneinfo.zip"))
	if err != nil {
		t.Skip("needs the zones that come with Go:", err)
	}
	defer zones.Close()
	for _, file := range zones.File {
		for _, typed := range []string{strings.ToLower(file.Name), strings.ToUpper(file.Name)} {
			if zone, err := when.Zone(typed); err != nil || !strings.EqualFold(zone.String(), file.Name) {
				t.Errorf("%s is %v (%v)", typed, zone, err)
			}
		}
	}
}

func TestOnlyTheWallsClockNeedsAZone(t *testing.T) {
	for text, want := range map[string]bool{
		"07:06": true, "yesterday 23:00": true, "2026-03-01": true, "2026-03-01T09:30": true,
		"": false, "now": false, "2 days ago": false, "1768046400000": false, "2026-03-01T09:30:00+01:00": false,
	} {
		if got := when.NeedsZone(text); got != want {
			t.Errorf("%q needs a zone: %v, want %v", text, got, want)
		}
	}
}

func TestARangeOfTimesOfDayMayCrossMidnight(t *testing.T) {
	now := time.Date(2027, time.March, 2, 0, 1, 0, 0, time.UTC)
	from, err := when.Parse("23:50", now, time.UTC)
	if err != nil || now.Sub(from) != 11*time.Minute {
		t.Fatalf("it begins at %s (%v)", from, err)
	}
	for text, want := range map[string]time.Duration{"00:07": 17 * time.Minute, "23:55": 5 * time.Minute, "now": 11 * time.Minute} {
		if to, err := when.ParseEnd(text, from, now, time.UTC); err != nil || to.Sub(from) != want {
			t.Errorf("%s is %s (%v)", text, to, err)
		}
	}
}
