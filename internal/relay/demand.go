package relay

import (
	"bytes"
	"encoding/json"
	"slices"
	"sync"

	"github.com/mcpprep/mcpprep/internal/base/rawjson"
	"github.com/mcpprep/mcpprep/internal/base/revision"
)

// maxWaiting is how many of the client's lines are read ahead while the server wakes.
const maxWaiting = 256

type phase int

const (
	asleep phase = iota
	waking
	awake
)

// sleeper answers for a server with what that has said before, wakes it for anything else, and learns.
type sleeper struct {
	relay *relay

	mu      sync.Mutex
	changed *sync.Cond // phase has
	phase   phase
	server  *running

	// kind is a digest of how the client introduced itself, and lesson is what such a client was told.
	kind   string
	lesson *lesson
	// missed is what the server slept through, and waiting is what the client has sent since.
	missed  []exchange
	waiting []packet
	// inputEnded follows waiting.
	inputEnded bool

	// used says that the server was asked to do something, so that its lists may now be this session's alone.
	used bool
	// learning has the open requests whose answers will be kept, by id. fresh has those that taught something new.
	learning map[string]exchange
	fresh    []exchange
	catchUp  catchUp
}

// exchange is something that the client said, and for a request where its answer is kept.
type exchange struct {
	message
	lesson *lesson
	key    string
	// told is the answer that the client got for it from us.
	told answer
}

func newSleeper(r *relay) *sleeper {
	s := &sleeper{relay: r, learning: map[string]exchange{}}
	s.changed = sync.NewCond(&s.mu)
	if !r.Learned.known() { // so it may not be spoken to in MCP at all
		s.mu.Lock()
		defer s.mu.Unlock()
		s.startWaking()
	}
	return s
}

func (s *sleeper) fromClient(p packet) {
	s.mu.Lock()
	for s.phase == waking && len(s.waiting) >= maxWaiting {
		s.changed.Wait()
	}
	reply, to := s.route(p)
	s.mu.Unlock()
	if reply != nil {
		s.relay.toClient(newPacket(reply))
	}
	if to != nil {
		to.Send(p.line)
	}
}

// route returns our reply to a packet, or the server that must get it now, or neither.
func (s *sleeper) route(p packet) (reply []byte, to *running) {
	single := len(p.messages) == 1 && !p.batch
	switch {
	case s.phase == awake:
		s.watch(p)
		return nil, s.server
	case s.phase == asleep && p.blank():
		return nil, nil
	case s.phase == asleep && single:
		if reply, handled := s.standIn(p.messages[0]); handled {
			return reply, nil
		}
	case single && p.messages[0].isAnswer():
		s.catchUp.answered(p.messages[0].id)
		return nil, s.server
	case single && s.withdraw(p.messages[0]):
		return nil, nil
	}
	if s.waiting = append(s.waiting, p); s.phase == asleep {
		s.startWaking()
	}
	return nil, nil
}

// standIn handles a message without the server, if it can.
func (s *sleeper) standIn(m message) (reply []byte, handled bool) {
	switch {
	case m.isRequest() && repeatable(m):
		return s.repeat(m)
	case len(s.missed) == 0:
		return nil, false
	case m.isRequest():
		return resultLine(m.id, []byte("{}")), m.method == "ping"
	case m.method == "notifications/initialized":
		s.miss(exchange{message: m, key: m.method})
	case m.method == "notifications/cancelled":
		cancelled := revision.Key(rawjson.Member(m.params, "requestId"))
		s.missed = slices.DeleteFunc(s.missed, func(e exchange) bool { return e.method == methodListen && revision.Key(e.id) == cancelled })
	default:
		// A server asks for the roots when it starts, and an answer is for a start that failed.
		return nil, m.method == "notifications/roots/list_changed" || m.isAnswer()
	}
	return nil, true
}

func (s *sleeper) repeat(m message) (reply []byte, known bool) {
	e, kind := s.place(m)
	if e.told, known = e.lesson.find(e.key); !known || len(s.missed) >= maxAnswers {
		return nil, false
	}
	s.kind, s.lesson = kind, e.lesson
	s.miss(e)
	return e.told.line(m.id), true
}

// place finds where a request's answer is kept. A handshake says what kind of client this is, or else the first request does.
func (s *sleeper) place(m message) (e exchange, kind string) {
	e, kind = exchange{message: m, lesson: s.lesson, key: keyOf(m)}, s.kind
	if _, saidBefore := s.lesson.find(e.key); s.lesson == nil || isHandshake(m.method) && !saidBefore {
		kind = nameFor(kind + e.key)
		e.lesson = s.relay.Learned.lesson(kind)
	}
	return e, kind
}

// miss keeps a message for the server. Of one that is said again the last is enough, except that each subscription counts.
func (s *sleeper) miss(e exchange) {
	same := func(earlier exchange) bool { return earlier.key == e.key && e.method != methodListen }
	s.missed = append(slices.DeleteFunc(s.missed, same), e)
}

// withdraw drops a request that is cancelled before the server has seen it.
func (s *sleeper) withdraw(m message) bool {
	if m.method != "notifications/cancelled" {
		return false
	}
	cancelled, before := revision.Key(rawjson.Member(m.params, "requestId")), len(s.waiting)
	s.waiting = slices.DeleteFunc(s.waiting, func(p packet) bool {
		return !p.batch && len(p.messages) == 1 && p.messages[0].isRequest() && revision.Key(p.messages[0].id) == cancelled
	})
	return len(s.waiting) < before
}

func (s *sleeper) endInput() {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch s.inputEnded = true; {
	case s.phase == awake:
		s.server.EndInput()
	case s.phase == asleep && len(s.missed) > 0:
		s.relay.end(nil)
	case s.phase == asleep:
		s.startWaking()
	}
}

// watch notes what the server is about to be asked.
func (s *sleeper) watch(p packet) {
	for _, m := range p.messages {
		if s.used || !m.isRequest() || m.method == "ping" {
			continue
		}
		if s.used = !repeatable(m) || len(s.learning) >= maxAnswers; !s.used {
			e, kind := s.place(m)
			s.kind, s.lesson, s.learning[revision.Key(m.id)] = kind, e.lesson, e
		}
	}
}

// fromServer learns from a message. It returns nil for one that the client has had from us already.
func (s *sleeper) fromServer(m message) json.RawMessage {
	s.mu.Lock()
	defer s.mu.Unlock()
	id, said := answerIn(m)
	if id == nil {
		s.outdate(m.method)
		if s.phase == waking && m.isRequest() {
			s.catchUp.asked(m.id)
		}
		return m.raw
	}
	if e, wanted := s.learning[revision.Key(id)]; wanted {
		delete(s.learning, revision.Key(id))
		s.keep(e, said)
	}
	if s.catchUp.takes(id, m) {
		return nil
	}
	return m.raw
}

func (s *sleeper) keep(e exchange, said answer) {
	before, known := e.lesson.find(e.key)
	switch {
	case !said.lasts(e.method):
		e.lesson.forget(e.key)
	case !known || !before.equal(said):
		e.lesson.learn(e.key, answer{said.member, bytes.Clone(said.value)})
		s.fresh = append(slices.DeleteFunc(s.fresh, func(earlier exchange) bool { return earlier.key == e.key }), e)
	}
}

// outdate forgets a list that was only just learned and has changed already: the server may not have been ready.
func (s *sleeper) outdate(notice string) {
	s.fresh = slices.DeleteFunc(s.fresh, func(e exchange) bool {
		outdated := notice != "" && changeNotices[e.method] == notice
		if outdated {
			e.lesson.forget(e.key)
		}
		return outdated
	})
}
