package wire

import (
	"reflect"
	"strconv"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"

	"podline/internal/observation/kube"
)

// A shape says, by their numbers, which of a message's fields are kept. A nil
// shape keeps the whole message.
type shape []part

type part struct {
	kept        bool
	dropIfEmpty bool
	inner       shape
}

func shapeOf(fields kube.Shape) shape {
	if fields == nil {
		return nil
	}
	s := shape{}
	for _, field := range fields {
		number := numberOf(field.StructField)
		for len(s) <= number {
			s = append(s, part{})
		}
		s[number] = part{kept: true, dropIfEmpty: field.DropsEmptyItems(), inner: shapeOf(field.Inner)}
	}
	return s
}

// numberOf reads a tag such as `protobuf:"bytes,2,opt,name=spec"`. It is zero without one.
func numberOf(f reflect.StructField) int {
	_, rest, _ := strings.Cut(f.Tag.Get("protobuf"), ",")
	digits, _, _ := strings.Cut(rest, ",")
	number, _ := strconv.Atoi(digits)
	return number
}

// trim removes the other fields from a message, in place.
func (s shape) trim(message []byte) ([]byte, error) {
	if s == nil {
		return message, nil
	}
	kept := message[:0]
	for len(message) > 0 {
		number, start, end := measure(message)
		if end < 0 {
			return nil, protowire.ParseError(end)
		}
		switch {
		case int(number) >= len(s) || !s[number].kept:
		case s[number].inner == nil || start == 0:
			kept = append(kept, message[:end]...)
		default:
			inner, err := s[number].inner.trim(message[start:end])
			if err != nil {
				return nil, err
			}
			if len(inner) > 0 || !s[number].dropIfEmpty {
				kept = protowire.AppendBytes(protowire.AppendTag(kept, number, protowire.BytesType), inner)
			}
		}
		message = message[end:]
	}
	return kept, nil
}

// measure returns the number of a message's first field, and where its contents start and end. The
// start is zero unless it is a field of bytes, and the end is negative if it is malformed.
func measure(message []byte) (number protowire.Number, start, end int) {
	// Nearly every field is a few bytes with a low number, whose tag and length take a byte each.
	const oneByte = 1 << 7
	if len(message) >= 2 && message[0] < oneByte && message[1] < oneByte {
		number, kind := protowire.DecodeTag(uint64(message[0]))
		if end := 2 + int(message[1]); kind == protowire.BytesType && number > 0 && end <= len(message) {
			return number, 2, end
		}
	}
	number, kind, end := protowire.ConsumeField(message)
	if end < 0 || kind != protowire.BytesType {
		return number, 0, end
	}
	return number, end - len(contents(message)), end
}
