package gateway

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpprep/mcpprep/internal/fault"
)

// rawResult and rawParams carry JSON through the SDK as a server wrote it.
type rawResult struct {
	mcp.ResultBase
	raw json.RawMessage
}

func (r *rawResult) MarshalJSON() ([]byte, error) { return r.raw, nil }

type rawParams struct {
	mcp.ParamsBase
	raw json.RawMessage
}

func (p *rawParams) MarshalJSON() ([]byte, error) {
	if len(p.raw) == 0 {
		return emptyObject(), nil
	}
	return p.raw, nil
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
func (o object) text(name string) (value string) {
	_ = json.Unmarshal(o[name], &value)
	return value
}

// with returns raw, an object, with one member set.
func with(raw json.RawMessage, name string, value any) json.RawMessage {
	members := objectOf(raw)
	members[name] = encode(value)
	return encode(members)
}

// encode is for values that always encode.
func encode(value any) json.RawMessage {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return data
}

// protocolError leaves a server's own error as it is, and gives ours their document as data.
func protocolError(err error) error {
	if answered, ok := errors.AsType[*jsonrpc.Error](err); ok {
		return answered
	}
	if errors.Is(err, context.Canceled) {
		return err
	}
	failure := fault.From(err)
	code := int64(jsonrpc.CodeInternalError)
	if failure.Code == fault.Invalid || failure.Code == fault.NotFound {
		code = jsonrpc.CodeInvalidParams
	}
	return &jsonrpc.Error{Code: code, Message: describe(failure), Data: encode(failure)}
}

// describe gives an error as a person or a model reads it.
func describe(err error) string {
	failure := fault.From(err)
	if failure.Hint == "" {
		return failure.Message
	}
	return failure.Message + "\n" + failure.Hint
}
