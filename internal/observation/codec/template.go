package codec

import (
	"bytes"
	"encoding/binary"

	"podline/internal/observation"
)

// A workload is stored again whenever one of its pods turns ready or unready, and its template is most of it.
// So the template is coded apart, in a form that does not depend on the rest, and a run of equal ones is decoded once.

type lastTemplate struct {
	coded   []byte
	decoded *observation.PodSpec
}

var templateHeader = Header{Kind: observation.KindPodSpec, Subject: observation.Ref{Kind: observation.PodKind}}

func (c *Coder) encodeApart(h Header, o *observation.Observation) []byte {
	template := c.Encode(templateHeader, &observation.Observation{PodSpec: o.Workload.Template})
	body := append(binary.AppendUvarint([]byte{afterTemplate}, uint64(len(template))), template...)
	rest := *o
	rest.Workload = new(*o.Workload)
	rest.Workload.Template = nil
	return append(body, c.Encode(h, &rest)...)
}

func (c *Coder) decodeApart(h Header, body []byte) (observation.Observation, error) {
	length, size := binary.Uvarint(body)
	if size <= 0 || length >= uint64(len(body)-size) || h.Kind != observation.KindWorkload || body[size+int(length)] == afterTemplate {
		return observation.Observation{}, errDamaged
	}
	template, rest := body[size:size+int(length)], body[size+int(length):]
	if c.template.decoded == nil || !bytes.Equal(template, c.template.coded) {
		o, err := c.Decode(templateHeader, template)
		if err != nil {
			return o, err
		}
		c.template = lastTemplate{bytes.Clone(template), o.PodSpec}
	}
	o, err := c.Decode(h, rest)
	if err == nil {
		o.Workload.Template = c.template.decoded
	}
	return o, err
}
