package codec

// The second part of a body is sparse, so that a field costs nothing until it is
// set. For each struct of the first part that has a later field set, it holds the
// struct's position, and then the number and value of each such field. A zero
// ends each of those two lists.

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"time"

	"podline/internal/observation"
)

// Format rises with every new stored field or form. A store records it, and refuses a
// file that records a higher one.
var Format = 2 + countLaterFields()

// A laterField is one that has a `stored` tag.
type laterField struct {
	number uint64
	index  int // in its struct
}

// plans holds the later fields of each struct that has any.
var plans = plansOf(reflect.TypeFor[observation.Observation](), map[reflect.Type][]laterField{})

func plansOf(t reflect.Type, found map[reflect.Type][]laterField) map[reflect.Type][]laterField {
	for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice {
		t = t.Elem()
	}
	if t.Kind() != reflect.Struct || t == reflect.TypeFor[time.Time]() {
		return found
	}
	var plan []laterField
	for field := range t.Fields() {
		plansOf(field.Type, found)
		tag, isLater := field.Tag.Lookup("stored")
		if !isLater {
			continue
		}
		number, _ := strconv.ParseUint(tag, 10, 64)
		if number == 0 || fieldNumbered(plan, number) >= 0 {
			panic(fmt.Sprintf("the `stored` tag of %s.%s needs a number of its own, from 1 up", t, field.Name))
		}
		plan = append(plan, laterField{number: number, index: field.Index[0]})
	}
	if plan != nil {
		found[t] = plan
	}
	return found
}

func fieldNumbered(plan []laterField, number uint64) int {
	return slices.IndexFunc(plan, func(f laterField) bool { return f.number == number })
}

func countLaterFields() int {
	count := 0
	for _, plan := range plans {
		count += len(plan)
	}
	return count
}

// mayGrow gives a struct of the first part a position, by which the second part adds to it.
func (c *Coder) mayGrow(pointer any) { c.structs = append(c.structs, pointer) }

// writeLater writes the second part, and reports whether there is one.
func (c *Coder) writeLater() bool {
	c.inLater = true
	start := len(c.data)
	var (
		planned reflect.Type // structs of one type come together
		plan    []laterField
	)
	//nolint:intrange // a later field can hold a released struct, which lengthens the list
	for i := 0; i < len(c.structs); i++ {
		if pointer := reflect.TypeOf(c.structs[i]); pointer != planned {
			planned, plan = pointer, plans[pointer.Elem()]
		}
		if len(plan) == 0 {
			continue
		}
		value := reflect.ValueOf(c.structs[i]).Elem()
		if first := slices.IndexFunc(plan, func(f laterField) bool { return isSet(value.Field(f.index)) }); first >= 0 {
			c.writeNumber(uint64(i + 1))
			c.writeFields(value, plan[first:])
		}
	}
	if len(c.data) == start {
		return false
	}
	c.writeNumber(0)
	return true
}

func isSet(value reflect.Value) bool {
	if value.Kind() == reflect.Slice || value.Kind() == reflect.Map {
		return value.Len() > 0
	}
	return !value.IsZero()
}

func (c *Coder) writeFields(value reflect.Value, plan []laterField) {
	for _, f := range plan {
		if field := value.Field(f.index); isSet(field) {
			c.writeNumber(f.number)
			c.value(field)
		}
	}
	c.writeNumber(0)
}

func (c *Coder) readLater() {
	for position := c.readNumber(); position != 0; position = c.readNumber() {
		if position > uint64(len(c.structs)) {
			c.fail()
			return
		}
		c.readFields(reflect.ValueOf(c.structs[position-1]).Elem())
	}
}

func (c *Coder) readFields(value reflect.Value) {
	plan := plans[value.Type()]
	for number := c.readNumber(); number != 0; number = c.readNumber() {
		i := fieldNumbered(plan, number)
		if i < 0 {
			c.err, c.data = errNewer, nil
			return
		}
		c.value(value.Field(plan[i].index))
	}
}

// value codes a later field, or a part of one.
func (c *Coder) value(value reflect.Value) {
	switch field := value.Addr().Interface().(type) {
	case *bool:
		boolean(c, field)
	case *int32:
		number(c, field)
	case *int64:
		number(c, field)
	case *time.Time:
		instant(c, field)
	case *map[string]string:
		labels(c, field)
	case *observation.Moment:
		moment(c, field)
	case *observation.Ref:
		ref(c, field)
	case *observation.Condition:
		condition(c, field)
	case *observation.Resources:
		resources(c, field)
	default:
		c.valueByKind(value)
	}
}

func (c *Coder) valueByKind(value reflect.Value) {
	switch value.Kind() {
	case reflect.String:
		if c.reading {
			value.SetString(c.readText())
		} else {
			c.writeText(value.String())
		}
	case reflect.Pointer: // never nil, or it would not be written
		if c.reading {
			value.Set(reflect.New(value.Type().Elem()))
		}
		c.value(value.Elem())
	case reflect.Slice:
		n := c.length(value.Len())
		if c.reading {
			value.Set(reflect.MakeSlice(value.Type(), n, n))
		}
		for i := range n {
			c.value(value.Index(i))
		}
	case reflect.Struct:
		if c.reading {
			c.readFields(value)
		} else {
			c.writeFields(value, plans[value.Type()])
		}
	default:
		panic(fmt.Sprintf("the codec cannot store a %s", value.Type()))
	}
}
