package probe_test

import (
	"encoding/json"
	"reflect"
	"testing"

	"github.com/mcpprep/mcpprep/preparation/probe"
)

func pin(t *testing.T, listed ...string) []probe.Tool {
	var tools []probe.Tool
	for _, raw := range listed {
		tool, err := probe.Pin(json.RawMessage(raw))
		if err != nil {
			t.Fatal(err)
		}
		tools = append(tools, tool)
	}
	return tools
}

func TestDigestIgnoresOnlySpelling(t *testing.T) {
	one := pin(t, `{"name":"a","x":{"b":1,"c":"<"}}`, `{"name":"b","description":"\ud83d"}`)
	same := pin(t, `{"description":"\ud83d","name":"b"}`, `{ "x": {"c":"\u003c", "b":1.0}, "name": "a" }`)
	other := pin(t, `{"name":"a","x":{"b":2,"c":"<"}}`, `{"name":"b","description":"\ud83d"}`)
	if probe.Digest(one) != probe.Digest(same) || !probe.Compare(one, same).Empty() {
		t.Error("order or spelling changed the digest")
	}
	if probe.Digest(one) == probe.Digest(other) {
		t.Error("an unknown field's value did not change the digest")
	}
}

func TestPinRefusesWhatClientsWouldReadDifferently(t *testing.T) {
	for _, raw := range []string{`null`, `7`, `{"name":7}`, `{"Name":"a"}`, `{"name":"a","name":"b"}`} {
		if tool, err := probe.Pin(json.RawMessage(raw)); err == nil {
			t.Errorf("%s was pinned as %q", raw, tool.Name)
		}
	}
}

func TestCompare(t *testing.T) {
	got := probe.Compare(
		pin(t, `{"name":"kept"}`, `{"name":"gone"}`, `{"name":"edited","description":"a","title":"t"}`),
		pin(t, `{"name":"new"}`, `{"name":"kept"}`, `{"name":"edited","description":"b","title":"t","inputSchema":{}}`))
	want := probe.Difference{
		Added: []string{"new"}, Removed: []string{"gone"},
		Changed: []probe.Change{{Name: "edited", Fields: []string{"description", "inputSchema"}}},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}
