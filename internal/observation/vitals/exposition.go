package vitals

import (
	"bufio"
	"bytes"
	"io"
	"math"
	"strconv"
)

// longestLine is far more than a sample with every label that cAdvisor adds.
const longestLine = 1 << 20

// A sample is one line of Prometheus' text format. Its labels are valid until the next is read.
type sample struct {
	labels []byte
	value  float64
	millis int64 // its own timestamp, or zero
}

// eachSample streams the samples of the metrics that have a handler, and skips
// what it cannot read. Prometheus' own parser would build every metric of a scrape first.
func eachSample(text io.Reader, handlers map[string]func(sample)) error {
	lines := bufio.NewScanner(text)
	lines.Buffer(make([]byte, 16<<10), longestLine)
	lines.Split(wholeLines)
	for lines.Scan() {
		name, rest, _ := bytes.Cut(lines.Bytes(), []byte("{"))
		handle := handlers[string(name)]
		if handle == nil {
			continue
		}
		if s, ok := parseSample(rest); ok {
			handle(s)
		}
	}
	return lines.Err()
}

// wholeLines drops a last line that has no end, since its number may have been cut short.
func wholeLines(data []byte, _ bool) (int, []byte, error) { return bufio.ScanLines(data, false) }

func parseSample(line []byte) (sample, bool) {
	end := bytes.LastIndexByte(line, '}')
	if end < 0 {
		return sample{}, false
	}
	number, stamp, _ := bytes.Cut(bytes.TrimSpace(line[end+1:]), []byte(" "))
	value, err := strconv.ParseFloat(string(number), 64)
	s := sample{labels: line[:end], value: value}
	if len(stamp) > 0 {
		s.millis, _ = strconv.ParseInt(string(stamp), 10, 64)
	}
	return s, err == nil && value >= 0 && value < math.MaxInt64/2
}

// label returns a label's value. Those that are read here hold nothing that is escaped.
func (s sample) label(name string) []byte {
	for rest := s.labels; len(rest) > 0; {
		key, after, _ := bytes.Cut(rest, []byte(`="`))
		value, after, _ := bytes.Cut(after, []byte(`"`))
		if string(key) == name {
			return value
		}
		rest = bytes.TrimPrefix(after, []byte(","))
	}
	return nil
}
