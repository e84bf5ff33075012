// Command shift moves a recording in time, so that it ends when another does, and renames
// its cluster and the lab's node. The demo can then show both as of one moment.
// With UNTIL, it first drops the lines from that time on.
//
//	shift RECORDING.jsonl.gz OTHER.jsonl.gz CLUSTER OUT.jsonl.gz [UNTIL]
package main

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"log"
	"os"
	"regexp"
	"time"
)

var (
	timestamp = regexp.MustCompile(`\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d`)
	lineTime  = regexp.MustCompile(`(?m)^\{"time":"([^"]+)"`)
)

const toTheSecond = "2006-01-02T15:04:05"

func main() {
	if len(os.Args) != 5 && len(os.Args) != 6 {
		log.Fatal("usage: shift RECORDING.jsonl.gz OTHER.jsonl.gz CLUSTER OUT.jsonl.gz [UNTIL]")
	}
	text, other, cluster := read(os.Args[1]), read(os.Args[2]), os.Args[3]
	if len(os.Args) == 6 {
		text = before(text, os.Args[5])
	}
	by := end(other).Sub(end(text)).Truncate(time.Second)
	text = timestamp.ReplaceAllFunc(text, func(found []byte) []byte {
		at, err := time.Parse(toTheSecond, string(found))
		check(err)
		return at.Add(by).AppendFormat(nil, toTheSecond)
	})
	text = bytes.Replace(text, []byte(`"type":"CLUSTER","name":"lab"`), []byte(`"type":"CLUSTER","name":"`+cluster+`"`), 1)
	text = bytes.ReplaceAll(text, []byte(`"cluster":"lab"`), []byte(`"cluster":"`+cluster+`"`))
	text = bytes.ReplaceAll(text, []byte("lab-node"), []byte(cluster+"-node"))

	var packed bytes.Buffer
	out, _ := gzip.NewWriterLevel(&packed, gzip.BestCompression)
	_, err := out.Write(text)
	check(errors.Join(err, out.Close()))
	check(os.WriteFile(os.Args[4], packed.Bytes(), 0o644))
}

func read(path string) []byte {
	packed, err := os.ReadFile(path)
	check(err)
	in, err := gzip.NewReader(bytes.NewReader(packed))
	check(err)
	text, err := io.ReadAll(in)
	check(err)
	return text
}

// before compares times as text, which RFC 3339 allows.
func before(recording []byte, until string) []byte {
	for _, at := range lineTime.FindAllSubmatchIndex(recording, -1) {
		if string(recording[at[2]:at[3]]) >= until {
			return recording[:at[0]]
		}
	}
	return recording
}

func end(recording []byte) time.Time {
	times := lineTime.FindAllSubmatch(recording, -1)
	if len(times) == 0 {
		log.Fatal("that is no recording")
	}
	at, err := time.Parse(time.RFC3339, string(times[len(times)-1][1]))
	check(err)
	return at
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
