// Package wire reads a watch in the API server's protobuf, and decodes only the
// fields that Podline uses. The others are most of a pod, and client-go's decoder
// would copy them twice and then build them, for the garbage collector alone.
package wire

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
)

const (
	largestFrame = 16 << 20 // as in client-go

	// readAhead is large because HTTP/2 answers each read with a packet of its own.
	readAhead = 64 << 10
)

var errMalformed = errors.New("the watch sent malformed protobuf")

// A Decoder reads one watch's notifications.
type Decoder struct {
	body   io.Closer
	reader *bufio.Reader
	scheme *runtime.Scheme
	frame  []byte

	// A watch is of one kind, but for its errors.
	typeMeta []byte
	kind     runtime.TypeMeta
	shape    shape
}

// NewDecoder returns a Decoder of the kinds in scheme.
func NewDecoder(body io.ReadCloser, scheme *runtime.Scheme) *Decoder {
	return &Decoder{body: body, reader: bufio.NewReaderSize(body, readAhead), scheme: scheme}
}

// Close closes the body.
func (d *Decoder) Close() { _ = d.body.Close() }

// Decode returns the next notification, or io.EOF if the watch has ended between two.
func (d *Decoder) Decode() (watch.EventType, runtime.Object, error) {
	if err := d.readFrame(); err != nil {
		return "", nil, err
	}
	// A frame is a metav1.WatchEvent. Its RawExtension holds a runtime.Unknown, after a magic number.
	change := watch.EventType(field(d.frame, 1))
	unknown, marked := bytes.CutPrefix(field(field(d.frame, 2), 1), []byte("k8s\x00"))
	if !marked || !slices.Contains([]watch.EventType{watch.Added, watch.Modified, watch.Deleted, watch.Bookmark, watch.Error}, change) {
		return "", nil, errMalformed
	}
	object, err := d.object(field(unknown, 1), field(unknown, 2))
	if err != nil {
		// Not wrapped: a message that ends early must not pass for the end of the watch.
		return "", nil, fmt.Errorf("%w: %s", errMalformed, err.Error())
	}
	return change, object, nil
}

func (d *Decoder) readFrame() error {
	d.frame = slices.Grow(d.frame[:0], 4)[:4]
	if _, err := io.ReadFull(d.reader, d.frame); err != nil {
		return err
	}
	size := int(binary.BigEndian.Uint32(d.frame))
	if size > largestFrame {
		return errMalformed
	}
	d.frame = slices.Grow(d.frame[:0], size)[:size]
	_, err := io.ReadFull(d.reader, d.frame)
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}

func (d *Decoder) object(typeMeta, message []byte) (runtime.Object, error) {
	changed := !bytes.Equal(typeMeta, d.typeMeta)
	if changed {
		d.typeMeta, d.kind = nil, runtime.TypeMeta{}
		if err := d.kind.Unmarshal(typeMeta); err != nil {
			return nil, err
		}
	}
	object, err := d.scheme.New(d.kind.GroupVersionKind())
	if err != nil {
		return nil, err
	}
	if changed {
		d.typeMeta, d.shape = bytes.Clone(typeMeta), shapeOf(object)
	}
	if message, err = d.shape.trim(message); err != nil {
		return nil, err
	}
	generated, ok := object.(interface{ Unmarshal([]byte) error })
	if !ok {
		return nil, fmt.Errorf("a %T has no protobuf form", object)
	}
	return object, generated.Unmarshal(message)
}

// field returns the bytes of a message's field, or nil.
func field(message []byte, wanted protowire.Number) []byte {
	for {
		number, kind, size := protowire.ConsumeField(message)
		if size < 0 {
			return nil
		}
		if number == wanted && kind == protowire.BytesType {
			return contents(message)
		}
		message = message[size:]
	}
}

// contents returns what follows the tag and length of a well-formed field of bytes.
func contents(field []byte) []byte {
	_, _, tag := protowire.ConsumeTag(field)
	value, _ := protowire.ConsumeBytes(field[tag:])
	return value
}
