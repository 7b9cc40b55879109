package gateway

import (
	"bytes"
	"encoding/json"
	"unicode/utf8"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpprep/mcpprep/internal/base/rawjson"
)

// rawResult and rawParams carry JSON through the SDK as a server wrote it.
type rawResult struct {
	mcp.ResultBase
	raw json.RawMessage
}

func (r *rawResult) MarshalJSON() ([]byte, error) { return validText(r.raw), nil }

type rawParams struct {
	mcp.ParamsBase
	raw json.RawMessage
}

func (p *rawParams) MarshalJSON() ([]byte, error) {
	if len(p.raw) == 0 {
		return emptyObject(), nil
	}
	return validText(p.raw), nil
}

// validText keeps one server's stray byte from ending a client's session with all of them.
func validText(raw json.RawMessage) json.RawMessage {
	if utf8.Valid(raw) {
		return raw
	}
	return bytes.ToValidUTF8(raw, []byte(string(utf8.RuneError)))
}

func emptyObject() json.RawMessage { return json.RawMessage("{}") }

// object is a JSON object, some of whose members the gateway doesn't know.
type object map[string]json.RawMessage

// objectOf splits an object. Anything else has no members.
func objectOf(raw json.RawMessage) object {
	var members object
	if json.Unmarshal(raw, &members) != nil || members == nil {
		return object{}
	}
	return members
}

// text returns a member that is a string, or "".
func (o object) text(name string) string { return rawjson.String(o[name]) }

// with returns raw, an object, with one member set.
func with(raw json.RawMessage, name string, value any) json.RawMessage {
	members := objectOf(raw)
	members[name] = encode(value)
	return encode(members)
}

// encode is for values that always encode.
func encode(value any) json.RawMessage {
	var data bytes.Buffer
	encoder := json.NewEncoder(&data)
	encoder.SetEscapeHTML(false) // or markup would grow sixfold, past its reader's limit
	if err := encoder.Encode(value); err != nil {
		panic(err)
	}
	return bytes.TrimSuffix(data.Bytes(), []byte("\n"))
}
