package standin

import (
	"bufio"
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/watch"
)

// kept is how many notifications of each resource a watch can resume from.
const kept = 20_000

// A feed is one resource's notifications, encoded for watches.
type feed struct {
	resourceKind

	// These are under the World's lock.
	encoder  encoder
	listing  []builder // the list that is being served
	listedAt uint64

	mu      sync.Mutex
	frames  []frame
	expired uint64 // the last version that is no longer kept
	sent    uint64
	grown   chan struct{} // closed by the next frame; nil while nobody waits
}

type frame struct {
	version   uint64
	namespace string
	data      []byte
}

func newFeed(resource resourceKind, version uint64) *feed {
	return &feed{resourceKind: resource, expired: version}
}

func (f *feed) encode(version uint64, change watch.EventType, object runtime.Object) frame {
	namespace := object.(metav1.Object).GetNamespace()
	if f.isGeneral() {
		data, err := json.Marshal(metav1.WatchEvent{Type: string(change), Object: runtime.RawExtension{Object: object}})
		utilruntime.Must(err)
		return frame{version, namespace, data}
	}
	event := metav1.WatchEvent{Type: string(change), Object: runtime.RawExtension{Raw: f.encoder.encode(object, f.kind)}}
	data := make([]byte, 4+event.Size())
	binary.BigEndian.PutUint32(data, uint32(len(data)-4))
	_, err := event.MarshalToSizedBuffer(data[4:])
	utilruntime.Must(err)
	return frame{version, namespace, data}
}

func (f *feed) add(next frame) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.frames = append(f.frames, next); len(f.frames) > kept {
		f.expired, f.frames = f.frames[0].version, f.frames[1:]
	}
	if f.grown != nil {
		close(f.grown)
		f.grown = nil
	}
}

func (f *feed) after(version uint64) []frame {
	i, _ := slices.BinarySearchFunc(f.frames, version+1, func(f frame, version uint64) int { return cmp.Compare(f.version, version) })
	return f.frames[i:]
}

func (f *feed) unsent() int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return len(f.after(f.sent))
}

// next returns the frames after a version or, if there are none yet, a channel to wait on.
// It returns neither if the version is too old.
func (f *feed) next(version uint64) ([]frame, <-chan struct{}) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.sent = version; version < f.expired {
		return nil, nil
	}
	if frames := f.after(version); len(frames) > 0 {
		return frames[:min(len(frames), 200)], nil
	}
	if f.grown == nil {
		f.grown = make(chan struct{})
	}
	return nil, f.grown
}

func (f *feed) watch(ctx context.Context, out http.ResponseWriter, namespace string, version uint64) {
	if frames, grown := f.next(version); frames == nil && grown == nil {
		out.Header().Set("Content-Type", runtime.ContentTypeJSON)
		out.WriteHeader(http.StatusGone)
		fmt.Fprint(out, `{"apiVersion":"v1","kind":"Status","status":"Failure","reason":"Expired","code":410}`)
		return
	}
	out.Header().Set("Content-Type", runtime.ContentTypeProtobuf+";stream=watch")
	if f.isGeneral() {
		out.Header().Set("Content-Type", runtime.ContentTypeJSON)
	}
	buffered := bufio.NewWriterSize(out, 64<<10)
	defer buffered.Flush()
	for ctx.Err() == nil {
		frames, grown := f.next(version)
		for _, frame := range frames {
			if version = frame.version; namespace != "" && namespace != frame.namespace {
				continue
			}
			if _, err := buffered.Write(frame.data); err != nil {
				return
			}
		}
		if frames != nil {
			continue
		}
		if grown == nil || buffered.Flush() != nil || http.NewResponseController(out).Flush() != nil {
			return
		}
		select {
		case <-grown:
		case <-ctx.Done():
		}
	}
}
