package redact

import (
	"fmt"
	"math/rand/v2"
	"net/netip"
	"reflect"
	"regexp"
)

// A redactor remembers the stand-ins of one document. They are dealt out in the order in which
// they are needed, and are not computed from what they stand for, so no guess can be checked against one.
type redactor struct {
	learning bool
	names    map[string]bool
	fields   map[reflect.Type][]treatment

	standIns, slips map[string]string
	taken           map[string]bool
	addresses       map[netip.Addr]string
	subnets         map[netip.Addr]*[4]byte // the latest stand-in in each /24
	random          *rand.Rand
}

func newRedactor() *redactor {
	return &redactor{
		names: map[string]bool{}, standIns: map[string]string{"": ""}, slips: map[string]string{}, taken: map[string]bool{},
		addresses: map[netip.Addr]string{}, random: rand.New(rand.NewPCG(rand.Uint64(), rand.Uint64())), fields: map[reflect.Type][]treatment{},
		subnets: map[netip.Addr]*[4]byte{},
	}
}

// The characters with which Kubernetes ends the names that it makes.
const generated = "bcdfghjklmnpqrstvwxz2456789"

var (
	generatedForm = regexp.MustCompile(`^[` + generated + `]{5,10}$`)
	uuid          = regexp.MustCompile(`^[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)
)

// standIn returns a word's stand-in, which has its shape where Podline reads something from that.
func (r *redactor) standIn(word string) string {
	if known, ok := r.standIns[word]; ok {
		return known
	}
	for longer := 0; ; longer++ {
		made := r.invent(word, longer)
		if !r.taken[made] && !vocabulary[made] && made != word {
			r.standIns[word], r.taken[made] = made, true
			return made
		}
	}
}

// invent lengthens its words as tries fail, so that they cannot run out.
func (r *redactor) invent(word string, tries int) string {
	const consonants, vowels, digits = "bdfgklmnprstvz", "aeiou", "123456789"
	more := tries / 8
	switch {
	case uuid.MatchString(word):
		return fmt.Sprintf("00000000-0000-4000-8000-%012d", len(r.standIns))
	case generatedForm.MatchString(word):
		return r.draw(len(word)+more, generated)
	case isNumber(word):
		return r.draw(min(len(word), 10)+more, digits)
	}
	return r.draw(6+more, consonants, vowels)
}

// draw takes characters from each alphabet in turn.
func (r *redactor) draw(length int, alphabets ...string) string {
	drawn := make([]byte, length)
	for i := range drawn {
		alphabet := alphabets[i%len(alphabets)]
		drawn[i] = alphabet[r.random.IntN(len(alphabet))]
	}
	return string(drawn)
}

// address returns any other text as it is, and the addresses that mean the same everywhere.
func (r *redactor) address(text string) string {
	ip, err := netip.ParseAddr(text)
	if err != nil || ip.IsLoopback() || ip.IsUnspecified() {
		return text
	}
	if r.addresses[ip] == "" {
		// These ranges are not routed, so a stand-in is nobody's public address.
		n := len(r.addresses) + 1
		if ip.Is6() {
			r.addresses[ip] = fmt.Sprintf("fd00::%d:%d", n/10000, n%10000)
		} else {
			r.addresses[ip] = r.inSameSubnet(ip)
		}
	}
	return r.addresses[ip]
}

// inSameSubnet returns a new stand-in that keeps neighbours together and a gateway first, since a pod reaches its node through that.
func (r *redactor) inSameSubnet(ip netip.Addr) string {
	subnet := netip.PrefixFrom(ip, 24).Masked().Addr()
	if r.subnets[subnet] == nil {
		n := len(r.subnets)
		r.subnets[subnet] = &[4]byte{240, byte(n >> 8), byte(n), 1}
	}
	latest := r.subnets[subnet]
	if ip == subnet.Next() {
		return netip.AddrFrom4([4]byte{latest[0], latest[1], latest[2], 1}).String()
	}
	latest[3]++
	return netip.AddrFrom4(*latest).String()
}
