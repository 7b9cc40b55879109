package cli

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/mcpprep/mcpprep"
	"github.com/mcpprep/mcpprep/internal/base/rawjson"
)

func TestPairsAreTypedByTheSchema(t *testing.T) {
	input := inputSchema(mcpprep.Tool{Raw: []byte(`{"inputSchema": {"type": "object", "properties": {
		"text": {"type": "string"}, "count": {"type": "integer"}, "ratio": {"type": "number"}, "deep": {"type": "boolean"},
		"tags": {"type": "array", "items": {"type": "string"}}, "filter": {"$ref": "#/$defs/filter"}, "any": true,
		"limit": {"anyOf": [{"type": "integer"}, {"type": "null"}]}, "id": {"type": ["integer", "string"]},
		"level": {"enum": ["1", "2"]}, "loop": {"$ref": "#/properties/loop"}
	}, "$defs": {"filter": {"type": "object"}}}}`)})
	for pairs, want := range map[string]string{
		`text=007 count=9007199254740993 ratio=2 deep=true`: `{"count":9007199254740993,"deep":true,"ratio":2,"text":"007"}`,
		`text={"a"=1} id=1 level=1`:                         `{"id":"1","level":"1","text":"{\"a\"=1}"}`,
		`text= tags=1`:                                      `{"tags":["1"],"text":""}`,
		`tags=a tags=b,c limit=null`:                        `{"limit":null,"tags":["a","b,c"]}`,
		`tags=["a"] filter={"n":1} limit=-5`:                `{"filter":{"n":1},"limit":-5,"tags":["a"]}`,
		`any=1 loop=word`:                                   `{"any":1,"loop":"word"}`,
		`count=1.5`:                                         "count takes one value of the type integer",
		`text=a text=b`:                                     "text takes one value of the type string",
		`filter=x`:                                          "filter takes one value of the type object",
		`cuont=1`:                                           `the tool has no parameter "cuont"; did you mean count?`,
		`colour=1`:                                          `the tool has no parameter "colour"`,
		`word`:                                              "a tool's arguments are key=value, in UTF-8",
	} {
		arguments := map[string]json.RawMessage{}
		problem := input.fill(arguments, strings.Fields(pairs))
		got := string(rawjson.Must(arguments))
		if problem != nil {
			got = problem.Message
		}
		if got != want {
			t.Errorf("%s gave %s, want %s", pairs, got, want)
		}
	}
}
