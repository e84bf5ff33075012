// Package codec is the stored form of an observation: about a fifth of the size
// of its JSON, and far quicker to read.
//
// A body has two parts. The first holds the fields of the first release. Each
// type has one function that names them in order, and that both writes and reads
// them. Those functions never change. The second part holds the later fields, which
// have a `stored` tag, and needs no code for a new one; see later.go.
package codec

import (
	"cmp"
	"encoding/binary"
	"errors"
	"hash/maphash"
	"maps"
	"slices"
	"time"

	"podline/internal/observation"
)

// The values of a body's first byte.
const (
	onePart  = 1 // it has no later field
	twoParts = 2

	// masked is added to either. A body without it may hold secrets, which are masked as it is read.
	masked = 2

	// afterTemplate begins a workload's body that has its template apart; see template.go.
	afterTemplate = 5
)

var (
	errDamaged = errors.New("damaged observation")
	errNewer   = errors.New("observation from a newer Podline")
)

// A Header is what a table's own columns say of an observation, and its body
// therefore leaves out.
type Header struct {
	Cluster  string
	Subject  observation.Ref // only a pod's has its UID
	Kind     observation.Kind
	Sequence int64
	At       int64 // Unix milliseconds; the body's times are offsets from it
}

// A Coder encodes and decodes observations. The zero value is ready to use, by one goroutine
// at a time. It never writes to what it encodes, which other goroutines may be reading.
type Coder struct {
	reading bool
	plain   bool   // it is only to be hashed, so nothing is shortened or sorted
	inLater bool   // the second part is under way
	data    []byte // what has been written, or what is left to read
	err     error

	structs []any    // pointers to those that may have later fields, in the order coded
	keys    []string // room for sorting a map's

	base    int64
	earlier []string // the body's strings so far, which later ones may refer to
	before  []string // those of the last body read, which the next is likely to repeat

	template lastTemplate
}

// Encode returns o's body, which is valid until the next call.
func (c *Coder) Encode(h Header, o *observation.Observation) []byte {
	if o.Workload != nil && o.Workload.Template != nil {
		return c.encodeApart(h, o)
	}
	c.beginWriting(h.At)
	c.data = append(c.data, onePart+masked)
	c.observation(h, o)
	if c.writeLater() {
		c.data[0] = twoParts + masked
	}
	return c.data
}

var digestSeed = maphash.MakeSeed()

// Digest returns a hash of what o says, whatever its subject, version and arrival.
// It differs from one process to the next.
func (c *Coder) Digest(o *observation.Observation) uint64 {
	c.beginWriting(0)
	c.plain = true
	c.body(Header{Kind: o.Kind()}, o)
	c.writeLater()
	return maphash.Bytes(digestSeed, c.data)
}

func (c *Coder) beginWriting(base int64) {
	if c.reading {
		c.data = nil // it belongs to the caller of Decode
	}
	c.reading, c.plain, c.inLater, c.base = false, false, false, base
	c.data, c.earlier, c.structs = c.data[:0], c.earlier[:0], c.structs[:0]
}

// Decode returns the observation in body. The result does not refer to body.
func (c *Coder) Decode(h Header, body []byte) (observation.Observation, error) {
	if len(body) > 0 && body[0] == afterTemplate {
		return c.decodeApart(h, body[1:])
	}
	*c = Coder{template: c.template, reading: true, data: body, base: h.At, earlier: c.before[:0], before: c.earlier, structs: c.structs[:0]}
	parts := c.readNumber()
	if parts > twoParts+masked {
		return observation.Observation{}, errNewer
	}
	o := observation.Observation{Cluster: h.Cluster, Subject: h.Subject}
	c.observation(h, &o)
	if parts == twoParts || parts == twoParts+masked {
		c.readLater()
	}
	if len(c.data) > 0 {
		c.fail()
	}
	if c.err != nil {
		return observation.Observation{}, c.err
	}
	if parts <= twoParts {
		o.Mask()
	}
	return o, nil
}

// oneByte bounds the numbers that take one byte, as nearly all do.
const oneByte = 1 << 7

func (c *Coder) writeNumber(n uint64) {
	if n < oneByte {
		c.data = append(c.data, byte(n))
	} else {
		c.data = binary.AppendUvarint(c.data, n)
	}
}

func (c *Coder) readNumber() uint64 {
	n, size := binary.Uvarint(c.data)
	if size <= 0 {
		c.fail()
		return 0
	}
	c.data = c.data[size:]
	return n
}

func (c *Coder) fail() { c.err, c.data = cmp.Or(c.err, errDamaged), nil }

func zigzag(n int64) uint64   { return uint64(n<<1 ^ n>>63) }
func unzigzag(n uint64) int64 { return int64(n>>1) ^ -int64(n&1) }

func number[T int32 | int64](c *Coder, n *T) {
	if c.reading {
		*n = T(unzigzag(c.readNumber()))
	} else {
		c.writeNumber(zigzag(int64(*n)))
	}
}

func boolean(c *Coder, b *bool) {
	switch {
	case c.reading:
		*b = c.readNumber() == 1
	case *b:
		c.data = append(c.data, 1)
	default:
		c.data = append(c.data, 0)
	}
}

// The low bits of a coded time give its unit. Most of Kubernetes' times are
// whole seconds, and near the observation's own.
const (
	noTime = iota
	inSeconds
	inMilliseconds
	unitBits = 2
)

func instant(c *Coder, t *time.Time) {
	if c.reading {
		*t = c.readInstant()
	} else {
		c.writeInstant(*t)
	}
}

func (c *Coder) writeInstant(t time.Time) {
	switch ms := t.UnixMilli(); {
	case t.IsZero():
		c.writeNumber(noTime)
	case ms%1000 == 0:
		c.writeNumber(zigzag(ms/1000-c.base/1000)<<unitBits | inSeconds)
	default:
		c.writeNumber(zigzag(ms-c.base)<<unitBits | inMilliseconds)
	}
}

func (c *Coder) readInstant() time.Time {
	coded := c.readNumber()
	offset := unzigzag(coded >> unitBits)
	switch coded & (1<<unitBits - 1) {
	case inSeconds:
		return time.Unix(c.base/1000+offset, 0).UTC()
	case inMilliseconds:
		return time.UnixMilli(c.base + offset).UTC()
	}
	return time.Time{}
}

// length codes the size of a collection, each element of which takes a byte or more.
func (c *Coder) length(n int) int {
	if !c.reading {
		c.writeNumber(uint64(n))
		return n
	}
	coded := c.readNumber()
	if coded > uint64(len(c.data)) {
		c.fail()
		return 0
	}
	return int(coded)
}

func required[T any](c *Coder, p **T, code func(*Coder, *T)) {
	if c.reading {
		*p = new(T)
	}
	code(c, *p)
}

func optional[T any](c *Coder, p **T, code func(*Coder, *T)) {
	present := *p != nil
	boolean(c, &present)
	if present {
		required(c, p, code)
	}
}

func list[T any](c *Coder, items *[]T, code func(*Coder, *T)) {
	n := c.length(len(*items))
	if c.reading && n > 0 {
		*items = make([]T, n)
	}
	for i := range *items {
		code(c, &(*items)[i])
	}
}

func labels(c *Coder, m *map[string]string) {
	n := c.length(len(*m))
	switch {
	case n == 0:
	case c.reading:
		*m = c.readLabels(n)
	case c.plain:
		c.hashLabels(*m)
	default:
		c.writeLabels(*m)
	}
}

func (c *Coder) readLabels(n int) map[string]string {
	m := make(map[string]string, n)
	for range n {
		key := c.readText()
		m[key] = c.readText()
	}
	return m
}

func (c *Coder) writeLabels(m map[string]string) {
	c.keys = slices.AppendSeq(c.keys[:0], maps.Keys(m))
	slices.Sort(c.keys)
	for _, key := range c.keys {
		c.writeText(key)
		c.writeText(m[key])
	}
}

// hashLabels writes a sum, which needs no order.
func (c *Coder) hashLabels(m map[string]string) {
	var sum uint64
	for key, value := range m {
		sum += maphash.Comparable(digestSeed, [2]string{key, value})
	}
	c.data = binary.LittleEndian.AppendUint64(c.data, sum)
}
