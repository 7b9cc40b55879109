package revision

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"

	"github.com/mcpprep/mcpprep/internal/base/rawjson"
)

// The revisions on either side of the divide.
const (
	LastStateful = "2025-11-25"
	Stateless    = "2026-07-28"
)

var stateful = []string{"2024-11-05", "2025-03-26", "2025-06-18", LastStateful}

const (
	keyVersion      = "io.modelcontextprotocol/protocolVersion"
	keyCapabilities = "io.modelcontextprotocol/clientCapabilities"
	keyClient       = "io.modelcontextprotocol/clientInfo"
	keyLogLevel     = "io.modelcontextprotocol/logLevel"
	keyServer       = "io.modelcontextprotocol/serverInfo"
	keySubscription = "io.modelcontextprotocol/subscriptionId"

	methodInitialize   = "initialize"
	methodInitialized  = "notifications/initialized"
	methodDiscover     = "server/discover"
	methodListen       = "subscriptions/listen"
	methodAcknowledged = "notifications/subscriptions/acknowledged"
	methodCancelled    = "notifications/cancelled"
	methodUpdated      = "notifications/resources/updated"
	methodRootsChanged = "notifications/roots/list_changed"

	codeNoResource    = -32002
	codeUnsupported   = -32022
	codeNoMethod      = -32601
	codeInvalidParams = -32602
	codeInternal      = -32603
)

// lists are what a server can announce a change of.
var lists = []string{"tools", "prompts", "resources"}

// Of returns the revision that a request's params name. Only stateless ones do.
func Of(params json.RawMessage) string { return rawjson.String(Meta(params, keyVersion)) }

// WantsLog reports whether a stateless request's params ask for log messages.
func WantsLog(params json.RawMessage) bool { return Meta(params, keyLogLevel) != nil }

// Meta returns one member of the _meta of params or of a result, or nil.
func Meta(params json.RawMessage, key string) json.RawMessage {
	return rawjson.Member(rawjson.Member(params, "_meta"), key)
}

// message is a request, a notification or an answer. What is none of them has only raw.
type message struct {
	raw                         []byte
	method                      string
	id, params, result, failure json.RawMessage
}

func parse(raw []byte) message {
	o := fields(raw)
	return message{raw: raw, method: rawjson.String(o["method"]), id: o["id"], params: o["params"], result: o["result"], failure: o["error"]}
}

func (m message) isRequest() bool { return m.method != "" && m.id != nil }
func (m message) isAnswer() bool  { return m.method == "" && m.id != nil }
func (m message) failed() bool    { return isObject(m.failure) }

func (m message) code() (code int) {
	_ = json.Unmarshal(rawjson.Member(m.failure, "code"), &code)
	return code
}

// Key is the same for every spelling of an id, since a peer may answer "\u0061" with "a".
func Key(id json.RawMessage) string {
	if bytes.HasPrefix(id, []byte(`"`)) {
		return `"` + rawjson.String(id)
	}
	return string(id)
}

// object is a JSON object whose values stay as they were written. A nil value is an absent one.
type object map[string]json.RawMessage

func isObject(raw json.RawMessage) bool { return bytes.HasPrefix(raw, []byte("{")) }

// fields takes an object apart. Anything else gives an empty one.
func fields(raw []byte) object {
	o := object{}
	maps.Insert(o, rawjson.All(raw))
	return o
}

func (o object) raw() json.RawMessage {
	data := []byte{'{'}
	for _, name := range slices.Sorted(maps.Keys(o)) {
		if o[name] == nil {
			continue
		}
		if len(data) > 1 {
			data = append(data, ',')
		}
		data = append(append(append(data, encode(name)...), ':'), o[name]...)
	}
	return append(data, '}')
}

// withMeta changes the members of o's _meta, which goes if that leaves it empty.
func (o object) withMeta(changes object) object {
	members := fields(o["_meta"])
	maps.Copy(members, changes)
	if o["_meta"] = members.raw(); string(o["_meta"]) == "{}" {
		o["_meta"] = nil
	}
	return o
}

// encode is for values that always encode.
func encode(value any) json.RawMessage {
	data, _ := json.Marshal(value)
	return data
}

func orEmpty(raw json.RawMessage) json.RawMessage { return or(raw, "{}") }

func or(raw json.RawMessage, otherwise string) json.RawMessage {
	if isObject(raw) {
		return raw
	}
	return json.RawMessage(otherwise)
}

func envelope(o object) []byte {
	o["jsonrpc"] = json.RawMessage(`"2.0"`)
	return o.raw()
}

// request is a notification if id is nil.
func request(id json.RawMessage, method string, params json.RawMessage) []byte {
	return envelope(object{"id": id, "method": encode(method), "params": params})
}

func answer(id, result json.RawMessage) []byte {
	return envelope(object{"id": id, "result": orEmpty(result)})
}

func refusal(id, failure json.RawMessage) []byte { return envelope(object{"id": id, "error": failure}) }

func failure(code int, words string) json.RawMessage {
	return object{"code": encode(code), "message": encode(words)}.raw()
}

func cancellation(id json.RawMessage) []byte {
	return request(nil, methodCancelled, object{"requestId": id}.raw())
}

// offers reports whether a capability has a feature, such as "listChanged".
func offers(capabilities json.RawMessage, capability, feature string) bool {
	return string(rawjson.Member(rawjson.Member(capabilities, capability), feature)) == "true"
}
