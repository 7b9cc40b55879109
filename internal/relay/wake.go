package relay

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/base/process"
	"github.com/mcpprep/mcpprep/internal/base/rawjson"
	"github.com/mcpprep/mcpprep/internal/base/revision"
	"github.com/mcpprep/mcpprep/internal/base/secret"
)

const (
	// questionTime is how long the first call waits for the client to answer what a waking server asks.
	questionTime = 2 * time.Second
	// settleTime lets the server act on the answer. Nothing in the protocol says when it has.
	settleTime = 50 * time.Millisecond
)

// catchUp is the state of one wake. The sleeper's lock guards it.
type catchUp struct {
	// awaited is the id of the repeated request that is open, whose answer goes to answers.
	awaited string
	answers chan message
	// questions has the server's requests to the client, and whether each is still open.
	questions map[string]bool
	settled   chan struct{}
}

func (c *catchUp) takes(id json.RawMessage, m message) bool {
	if c.awaited == "" || c.awaited != revision.Key(id) {
		return false
	}
	c.awaited = ""
	c.answers <- m
	return true
}

func (c *catchUp) asked(id json.RawMessage) {
	if len(c.questions) < maxWaiting {
		c.questions[revision.Key(id)] = true
	}
}

func (c *catchUp) answered(id json.RawMessage) {
	c.questions[revision.Key(id)] = false
	for _, open := range c.questions {
		if open {
			return
		}
	}
	select {
	case c.settled <- struct{}{}:
	default:
	}
}

func (s *sleeper) startWaking() {
	s.phase, s.server = waking, nil
	s.catchUp = catchUp{answers: make(chan message, 1), questions: map[string]bool{}, settled: make(chan struct{}, 1)}
	go s.wake(slices.Clone(s.missed))
}

// wake starts the server, tells it what it has missed, and then lets the client's messages through.
func (s *sleeper) wake(missed []exchange) {
	started, err := s.relay.start()
	var notices []string
	if err == nil {
		s.mu.Lock()
		s.server = started
		s.mu.Unlock()
		notices, err = s.replay(started, missed)
	}
	switch {
	case err == nil:
		s.announce(notices, missed)
		s.awaitQuestions()
		s.release(started)
		s.relay.endWith(started)
	case len(missed) == 0 || s.relay.letGo.Load():
		s.relay.end(err) // as an eager start would
	default:
		s.fail(started, err)
	}
}

// replay says the client's own messages again, in turn. It returns the notices for lists that came out otherwise.
func (s *sleeper) replay(started *running, missed []exchange) (notices []string, err error) {
	overdue := time.After(s.relay.Startup)
	for _, e := range missed {
		if e.isRequest() {
			s.mu.Lock()
			s.catchUp.awaited, s.learning[revision.Key(e.id)] = revision.Key(e.id), e
			s.mu.Unlock()
		}
		if started.Send(slices.Concat(e.raw, []byte("\n"))); !e.isRequest() {
			continue
		}
		var m message
		select {
		case m = <-s.catchUp.answers:
		case <-started.done:
			return nil, cmp.Or(started.err, error(&process.ExitError{}))
		case <-overdue:
			return nil, fmt.Errorf("it did not answer within %v", s.relay.Startup)
		}
		_, said := answerIn(m)
		if e.method == "tools/list" {
			s.relay.noting.Go(func() { s.relay.noteTools(m) }) // beside the first call, not before it
		}
		switch notice := changeNotices[e.method]; {
		case said.equal(e.told):
		case isHandshake(e.method) && said.member == "error" && e.told.member != "error":
			return nil, errors.New(rawjson.String(rawjson.Member(said.value, "message")))
		case e.method == methodListen && m.isAnswer():
			s.relay.toClient(newPacket(said.line(e.id)))
		case notice != "" && !slices.Contains(notices, notice):
			notices = append(notices, notice)
		}
	}
	return notices, nil
}

// announce tells the client of lists that have changed: plainly in a session, else on each subscription that asked.
func (s *sleeper) announce(notices []string, missed []exchange) {
	subscribesWith := map[string]string{
		changeNotices["tools/list"]:     "toolsListChanged",
		changeNotices["prompts/list"]:   "promptsListChanged",
		changeNotices["resources/list"]: "resourcesListChanged",
	}
	for _, notice := range notices {
		for _, e := range missed {
			wanted := rawjson.Member(rawjson.Member(e.params, "notifications"), subscribesWith[notice])
			switch {
			case e.method == "initialize":
				s.relay.client.write(notificationLine(notice, []byte("{}")))
			case e.method == methodListen && string(wanted) == "true":
				s.relay.client.write(notificationLine(notice, fmt.Appendf(nil, `{"_meta":{%q:%s}}`, subscriptionID, e.id)))
			}
		}
	}
}

// awaitQuestions keeps the first call from overtaking the client's roots, which may say what the call can touch.
func (s *sleeper) awaitQuestions() {
	s.mu.Lock()
	asked := len(s.catchUp.questions) > 0 && !s.inputEnded
	s.mu.Unlock()
	if asked {
		select {
		case <-s.catchUp.settled:
			time.Sleep(settleTime)
		case <-time.After(questionTime):
		}
	}
}

func (s *sleeper) release(started *running) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(s.waiting) > 0 {
		p := s.waiting[0]
		s.waiting = s.waiting[1:]
		s.watch(p)
		s.mu.Unlock()
		started.Send(p.line)
		s.mu.Lock()
	}
	s.phase, s.missed, s.waiting = awake, nil, nil
	s.changed.Broadcast()
	if s.inputEnded {
		started.EndInput()
	}
}

// fail answers the waiting requests with the reason, and goes back to sleep so that the next one tries again.
func (s *sleeper) fail(started *running, cause error) {
	r, why := s.relay, cause.Error()
	if exit, exited := errors.AsType[*process.ExitError](cause); exited {
		why = "it exited (" + exit.Error() + ")"
	}
	if started != nil {
		started.Close()
		<-started.done
		why += quote(started.tail.String(), r.Target.Secrets)
	}
	words := explain(fault.New(fault.Failed, "start-failed", "%s could not start: %s", r.Target.Name, secret.Mask(why, r.Target.Secrets)).
		WithHint("See all that it printed with: mcpprep logs %s", r.Target.Name))
	r.recordAnew(cause)

	s.mu.Lock()
	defer s.mu.Unlock()
	for _, p := range s.waiting {
		var refusals []json.RawMessage
		for _, m := range p.messages {
			if m.isRequest() {
				refusals = append(refusals, bytes.TrimSpace(errorLine(m.id, codeInternalError, words)))
			}
		}
		r.toClient(newPacket(lineOf(refusals, p.batch)))
	}
	s.phase, s.waiting = asleep, nil
	clear(s.learning)
	s.changed.Broadcast()
	if s.inputEnded {
		r.end(cause)
	}
}

// quote masks first, since a line that is cut short may end in half a secret.
func quote(printed string, secrets []string) string {
	var tail process.Tail
	_, _ = tail.Write([]byte(secret.Mask(printed, secrets)))
	return tail.Quote()
}
