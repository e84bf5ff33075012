package vitals

import (
	"strconv"
	"time"

	"github.com/dustin/go-humanize"
)

// Size writes bytes: "48 MiB".
func Size(bytes int64) string { return humanize.IBytes(uint64(max(bytes, 0))) }

// Cores writes thousandths of a core as Kubernetes does: "30m", "1.5 cores".
func Cores(millicores int64) string {
	if millicores <= 1000 {
		return strconv.FormatInt(millicores, 10) + "m"
	}
	return humanize.FtoaWithDigits(float64(millicores)/1000, 2) + " cores"
}

// Millis writes a latency: "880 ms", "1.5 s".
func Millis(millis int64) string {
	if millis < 1000 {
		return strconv.FormatInt(max(millis, 1), 10) + " ms"
	}
	return humanize.FtoaWithDigits(float64(millis)/1000, 1) + " s"
}

// Rate writes how fast memory grows: "30 MiB a minute".
func (g Growth) Rate() string {
	over := func(d time.Duration) int64 { return int64(g.BytesPerSecond * d.Seconds()) }
	if g.Length() < time.Hour && over(time.Minute) >= 1<<20 {
		return Size(over(time.Minute)) + " a minute"
	}
	return Size(over(time.Hour)) + " an hour"
}
