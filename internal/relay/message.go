package relay

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/base/frame"
	"github.com/mcpprep/mcpprep/internal/base/rawjson"
)

const (
	codeParseError     = -32700
	codeMethodNotFound = -32601
	codeInvalidParams  = -32602
	codeInternalError  = -32603
)

// message is one JSON-RPC message. Its parts share the memory of its line, and an id stays text, so that none is rounded.
type message struct {
	raw                         json.RawMessage
	method                      string
	id, params, result, failure json.RawMessage
}

func (m message) isRequest() bool { return m.method != "" && m.id != nil }

func (m message) isAnswer() bool { return m.method == "" && m.id != nil }

// parse returns the messages of a line, and none for noise. What a batch holds besides messages has only raw.
func parse(line []byte) (messages []message, batch bool) {
	line = frame.Trim(line)
	if bytes.HasPrefix(line, []byte("[")) && rawjson.Valid(line) {
		for element := range rawjson.Elements(line) {
			m, _ := parseOne(element)
			messages = append(messages, m)
		}
		return messages, true
	}
	if m, ok := parseOne(line); ok {
		return []message{m}, false
	}
	return nil, false
}

func parseOne(raw []byte) (message, bool) {
	members := rawjson.Members(raw, "id", "method", "params", "result", "error")
	return message{
		raw: raw, method: rawjson.String(members["method"]),
		id: members["id"], params: members["params"], result: members["result"], failure: members["error"],
	}, members != nil
}

// resultLine is the line that answers a request.
func resultLine(id, result json.RawMessage) []byte {
	return bytes.Join([][]byte{[]byte(`{"jsonrpc":"2.0","id":`), id, []byte(`,"result":`), result, []byte("}\n")}, nil)
}

// errorLine is the line that refuses a request.
func errorLine(id json.RawMessage, code int, words string) []byte {
	failure, _ := json.Marshal(struct {
		Code    int    `json:"code"`
		Message string `json:"message"`
	}{code, words})
	return bytes.Join([][]byte{[]byte(`{"jsonrpc":"2.0","id":`), id, []byte(`,"error":`), failure, []byte("}\n")}, nil)
}

// packet is a line, with the messages in it.
type packet struct {
	line     []byte
	messages []message
	batch    bool
}

func newPacket(line []byte) packet {
	messages, batch := parse(line)
	return packet{line, messages, batch}
}

func (p packet) blank() bool { return len(frame.Trim(p.line)) == 0 }

// edit puts what change returns in each message's place, and drops it for nil. If nothing changes, no byte does.
func (p packet) edit(change func(message) json.RawMessage) packet {
	var kept []json.RawMessage
	same := true
	for _, m := range p.messages {
		raw := change(m)
		if same = same && bytes.Equal(raw, m.raw); raw != nil {
			kept = append(kept, raw)
		}
	}
	if same {
		return p
	}
	return newPacket(lineOf(kept, p.batch))
}

// lineOf returns nil for no messages.
func lineOf(messages []json.RawMessage, batch bool) []byte {
	switch {
	case len(messages) == 0:
		return nil
	case batch:
		return append(array(messages), '\n')
	}
	return slices.Concat(messages[0], []byte("\n"))
}

func array(elements []json.RawMessage) json.RawMessage {
	joined := []byte("[")
	for i, element := range elements {
		if i > 0 {
			joined = append(joined, ',')
		}
		joined = append(joined, element...)
	}
	return append(joined, ']')
}

// explain words one of our failures for the error of a request.
func explain(err error) string {
	failure := fault.From(err)
	return strings.TrimSpace("mcpprep: " + failure.Message + "\n" + failure.Hint)
}
