package catalog

import (
	"bytes"
	"encoding/json"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/base/rawjson"
	"github.com/mcpprep/mcpprep/internal/server"
)

// Side is one of the three definitions in a merge.
type Side string

// The sides.
const (
	SideManaged   Side = "managed"   // the accepted definition, with the user's changes
	SidePublisher Side = "publisher" // the incoming change
	SideBaseline  Side = "baseline"  // what both started from
)

// Difference is a field on which the three sides don't all agree. An absent value is null.
type Difference struct {
	Pointer   string          `json:"pointer"`
	Baseline  json.RawMessage `json:"baseline"`
	Managed   json.RawMessage `json:"managed"`
	Publisher json.RawMessage `json:"publisher"`
	// Take is the side that the merge takes, and empty for a conflict.
	Take Side `json:"take,omitempty"`
}

// Resolution settles one field: with a side's value or, if Take is empty, with Value. A nil Value clears the field.
type Resolution struct {
	Take  Side
	Value json.RawMessage
}

// UnmarshalJSON reads a side's name, or {"value": …} for a value of the user's own.
func (r *Resolution) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, &r.Take) == nil && r.Take.valid() {
		return nil
	}
	if own := members(data); len(own) == 1 && own["value"] != nil {
		*r = Resolution{Value: own["value"]}
		return nil
	}
	return fault.New(fault.Invalid, "invalid-resolution", `a resolution is "managed", "publisher", "baseline" or {"value": …}`)
}

func (s Side) valid() bool { return s == SideManaged || s == SidePublisher || s == SideBaseline }

func (d Difference) value(side Side) json.RawMessage {
	return map[Side]json.RawMessage{SideBaseline: d.Baseline, SideManaged: d.Managed, SidePublisher: d.Publisher}[side]
}

// A merge combines a user's and a publisher's changes by field. Lists count as one value.
type merge struct {
	resolutions map[string]Resolution
	differences []Difference
	// conflicts holds the pointers that nothing settles.
	conflicts []string
}

func (m *merge) object(d Difference) json.RawMessage {
	baseline, managed, publisher := members(d.Baseline), members(d.Managed), members(d.Publisher)
	merged := map[string]json.RawMessage{}
	for _, key := range server.SortedKeys(baseline, managed, publisher) {
		pointer := string(jsontext.Pointer(d.Pointer).AppendToken(key))
		if value := m.field(Difference{Pointer: pointer, Baseline: baseline[key], Managed: managed[key], Publisher: publisher[key]}); value != nil {
			merged[key] = value
		}
	}
	return rawjson.Must(merged)
}

func (m *merge) field(d Difference) json.RawMessage {
	userKept, publisherKept := bytes.Equal(d.Baseline, d.Managed), bytes.Equal(d.Baseline, d.Publisher)
	switch {
	case userKept && publisherKept:
		return d.Baseline
	case d.divisible():
		return m.object(d)
	case publisherKept, bytes.Equal(d.Managed, d.Publisher):
		d.Take = SideManaged
	case userKept:
		d.Take = SidePublisher
	}
	m.differences = append(m.differences, d)
	resolution, resolved := m.resolutions[d.Pointer]
	switch {
	case resolved && resolution.Take == "" && string(resolution.Value) == "null":
		return nil
	case resolved && resolution.Take == "":
		return resolution.Value
	case resolved:
		return d.value(resolution.Take)
	case d.Take == "":
		m.conflicts = append(m.conflicts, d.Pointer)
		return d.Managed
	}
	return d.value(d.Take)
}

// divisible reports whether a field is an object whose members can be merged one by one.
func (d Difference) divisible() bool {
	baseline, managed, publisher := members(d.Baseline), members(d.Managed), members(d.Publisher)
	agree := func(key string) bool {
		return bytes.Equal(managed[key], publisher[key]) && (baseline == nil || bytes.Equal(baseline[key], managed[key]))
	}
	switch d.Pointer {
	case "/env", "/env_from", "/headers":
		return true // Absent means empty.
	case "/installation":
		// One package's version or bin means nothing for another.
		return agree("type") && agree("package") && managed != nil
	case "/health":
		return agree("tool") && managed != nil
	}
	return managed != nil && publisher != nil
}

// members returns nil unless value is an object.
func members(value json.RawMessage) (object map[string]json.RawMessage) {
	_ = json.Unmarshal(value, &object)
	return object
}
