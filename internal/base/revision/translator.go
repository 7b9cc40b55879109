package revision

import (
	"encoding/json"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/mcpprep/mcpprep/internal/base/rawjson"
)

// Translator stands between one client and one server. Its methods are safe for concurrent use.
type Translator struct {
	speaks          string
	server, client  outlet
	passes          atomic.Bool
	prefersFallback bool

	mu sync.Mutex
	// side is nil until the ends are known to differ.
	side side
	// agreed becomes passes once all that was held has been sent.
	agreed bool
	// held is what the client has sent since the server was asked what it speaks.
	held    []message
	opening bool
	atEnd   func()
	// stepAside gives up an opening in which the server has only the client's own words to answer.
	stepAside func()
	// awaited says what to do with each answer of the server, by its id's key.
	awaited map[string]func(message)
	lastID  int
}

// side is one direction of the translation. It is called with the lock held.
type side interface {
	fromClient(message)
	// fromServer gets requests and notifications.
	fromServer(message)
}

// Translate returns a Translator for a server that is known to speak a revision, or of
// which speaks is "" or Newest. Each function is given one message at a time, in
// order, and must not call the Translator.
func Translate(speaks string, toServer, toClient func(message []byte)) *Translator {
	return &Translator{speaks: speaks, server: outlet{send: toServer}, client: outlet{send: toClient}, awaited: map[string]func(message){}}
}

// PreferFallback refuses server/discover for an older server if the client shows that it speaks an older revision too.
// It then makes its own handshake, and loses nothing in translation. Call this before the first message.
func (t *Translator) PreferFallback() { t.prefersFallback = true }

// Passes reports that the ends agree, so that every message passes as it is from now on.
func (t *Translator) Passes() bool { return t.passes.Load() }

// Translates reports that the ends differ.
func (t *Translator) Translates() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.side != nil
}

// CallOf returns the id of the older client's request that a question to it is for, or nil.
func (t *Translator) CallOf(question json.RawMessage) json.RawMessage {
	t.mu.Lock()
	defer t.mu.Unlock()
	if client, ok := t.side.(*olderClient); ok {
		for _, call := range client.calls {
			if slices.ContainsFunc(call.asked, func(id json.RawMessage) bool { return Key(id) == Key(question) }) {
				return call.id
			}
		}
	}
	return nil
}

// FromClient takes one message, which it may keep.
func (t *Translator) FromClient(raw []byte) {
	if t.Passes() {
		t.server.sendNow(raw)
		return
	}
	m := parse(raw)
	t.step(func() { t.fromClient(m) })
}

// FromServer takes one message, which it may keep.
func (t *Translator) FromServer(raw []byte) {
	if t.Passes() {
		t.client.sendNow(raw)
		return
	}
	m := parse(raw)
	t.step(func() { t.fromServer(m) })
}

// End calls then as soon as all that the client has sent has gone to the server.
func (t *Translator) End(then func()) {
	t.step(func() {
		if t.atEnd = then; t.stepAside != nil {
			t.stepAside() // the server may be waiting for the end before it answers
		}
	})
}

func (t *Translator) fromClient(m message) {
	switch {
	case t.side != nil && len(m.raw) > 0 && m.raw[0] == '[':
		for element := range rawjson.Elements(m.raw) {
			t.side.fromClient(parse(element))
		}
	case t.side != nil:
		t.side.fromClient(m)
	case t.opening && !m.isAnswer():
		t.held = append(t.held, m)
	case t.agreed || !m.isRequest() || m.method == "ping":
		t.server.add(m.raw)
	default:
		t.open(m)
	}
}

func (t *Translator) fromServer(m message) {
	switch then := t.awaited[Key(m.id)]; {
	case m.isAnswer() && then != nil:
		delete(t.awaited, Key(m.id))
		then(m)
	case t.side == nil || (m.method == "" && m.id == nil):
		t.client.add(m.raw)
	case !m.isAnswer():
		t.side.fromServer(m)
	}
}

// step makes a change under the lock, and sends what came of it outside, where a slow reader holds up only its own direction.
func (t *Translator) step(change func()) {
	t.mu.Lock()
	change()
	forServer, forClient, agreed := t.server.added, t.client.added, t.agreed
	t.server.added, t.client.added = false, false
	var atEnd func()
	if !t.opening {
		atEnd, t.atEnd = t.atEnd, nil
	}
	t.mu.Unlock()
	if forClient {
		t.client.flush(&t.mu)
	}
	if forServer || atEnd != nil {
		t.server.flush(&t.mu)
	}
	if agreed {
		t.mu.Lock()
		t.passes.Store(t.Passes() || len(t.server.queue)+len(t.client.queue) == 0)
		t.mu.Unlock()
	}
	if atEnd != nil {
		atEnd()
	}
}

func (t *Translator) newID() json.RawMessage {
	t.lastID++
	return encode("mcpprep-" + strconv.Itoa(t.lastID))
}

// ask sends a request under the client's id, or under a new one if that is nil,
// in use, or more than JavaScript can count to. It returns the id that it took.
func (t *Translator) ask(id json.RawMessage, method string, params json.RawMessage, then func(message)) json.RawMessage {
	if id == nil || t.awaited[Key(id)] != nil || (id[0] != '"' && len(id) > 15) {
		id = t.newID()
	}
	t.awaited[Key(id)] = then
	t.server.add(request(id, method, params))
	return id
}

// abandon cancels a request to the server, unless it has been answered.
func (t *Translator) abandon(id json.RawMessage) {
	if t.awaited[Key(id)] != nil {
		delete(t.awaited, Key(id))
		t.server.add(cancellation(id))
	}
}

// outlet keeps the messages for one end in order. The Translator's lock guards queue and added.
type outlet struct {
	send    func([]byte)
	sending sync.Mutex
	queue   [][]byte
	added   bool
}

func (o *outlet) add(raw []byte) { o.queue, o.added = append(o.queue, raw), true }

func (o *outlet) sendNow(raw []byte) {
	o.sending.Lock()
	defer o.sending.Unlock()
	o.send(raw)
}

func (o *outlet) flush(guard *sync.Mutex) {
	o.sending.Lock()
	defer o.sending.Unlock()
	guard.Lock()
	due := slices.Clone(o.queue)
	guard.Unlock()
	for _, raw := range due {
		o.send(raw)
	}
	guard.Lock()
	o.queue = slices.Delete(o.queue, 0, len(due))
	guard.Unlock()
}
