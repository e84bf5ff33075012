// Command cut makes the demo from a raw recording of the lab. It keeps the
// allow-listed fields of the notifications that change something.
//
//	cut RAW.jsonl.gz DEMO.jsonl.gz
package main

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"io"
	"log"
	"os"
	"time"

	"k8s.io/apimachinery/pkg/watch"

	"podline/internal/importer/manifest"
	"podline/internal/importer/recording"
	"podline/internal/observation"
	"podline/internal/observation/kube"
)

const cluster = "demo"

type line struct {
	Time       time.Time
	Type       watch.EventType
	Object     json.RawMessage
	Node, Text string
}

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: cut RAW.jsonl.gz DEMO.jsonl.gz")
	}
	if err := cutFile(os.Args[1], os.Args[2]); err != nil {
		log.Fatal(err)
	}
}

func cutFile(from, to string) error {
	raw, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	in, err := gzip.NewReader(bytes.NewReader(raw))
	if err != nil {
		return err
	}
	var demo bytes.Buffer
	out, _ := gzip.NewWriterLevel(&demo, gzip.BestCompression)
	if err := errors.Join(cut(json.NewDecoder(in), out), out.Close()); err != nil {
		return err
	}
	return os.WriteFile(to, demo.Bytes(), 0o644)
}

func cut(lines *json.Decoder, out io.Writer) error {
	var writer *recording.Writer
	tracker := kube.NewTracker(cluster)
	tracker.UseKey(kube.Key(cluster)) // so that each run writes the same; the lab has no secrets
	for lines.More() {
		var l line
		if err := lines.Decode(&l); err != nil {
			return err
		}
		if writer == nil {
			writer = recording.NewWriter(out, cluster, nil, l.Time)
		}
		if l.Type == "PROBES" {
			writer.Scraped(l.Node, []byte(l.Text), l.Time)
			continue
		}
		object, err := manifest.Decode(l.Object)
		if err != nil {
			return err
		}
		notify, seen := tracker.Changed, observation.At(l.Time)
		if l.Type == watch.Deleted {
			notify = tracker.Deleted
		}
		if len(notify(object, seen)) > 0 {
			writer.Notified(l.Type, object, seen)
		}
	}
	if writer == nil {
		return errors.New("the recording is empty")
	}
	return writer.Flush(context.Background())
}
