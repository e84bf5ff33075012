package observation

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"reflect"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// MaskJSON applies Mask to every string of some JSON that an earlier release may have stored.
// All else stays as it is, byte for byte.
func MaskJSON(encoded []byte) ([]byte, error) {
	var masked []byte
	copied := 0
	decoder := jsontext.NewDecoder(bytes.NewReader(encoded))
	replace := func(old jsontext.Value, value any) {
		end := int(decoder.InputOffset())
		replacement, _ := json.Marshal(value) // strings always encode
		masked = append(append(masked, encoded[copied:end-len(old)]...), replacement...)
		copied = end
	}
	for previous := ""; ; {
		var err error
		switch kind := decoder.PeekKind(); {
		case kind == '"':
			previous, err = maskValue(decoder, Mask, replace)
		case kind == '[' && previous == "command":
			_, err = maskValue(decoder, MaskCommand, replace)
			previous = ""
		default:
			_, err = decoder.ReadToken()
			previous = ""
		}
		if errors.Is(err, io.EOF) {
			return append(masked, encoded[copied:]...), nil
		}
		if err != nil {
			return nil, err
		}
	}
}

func maskValue[T any](decoder *jsontext.Decoder, mask func(T) T, replace func(jsontext.Value, any)) (value T, err error) {
	raw, err := decoder.ReadValue()
	if err != nil {
		return value, err
	}
	if err := jsonv2.Unmarshal(raw, &value); err != nil {
		return value, err
	}
	if masked := mask(value); !reflect.DeepEqual(masked, value) {
		replace(raw, masked)
	}
	return value, nil
}
