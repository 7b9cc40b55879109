package gateway

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/mcpprep/mcpprep/internal/base/wait"
)

const (
	listRoots = "roots/list"
	// rootsGrace is the time that a server gets to take in its roots.
	rootsGrace = 100 * time.Millisecond
	// answerTimeout is how long a question stays open where that costs other clients something.
	answerTimeout = 10 * time.Minute
)

// onRequest puts a server's question to the client that it is working for.
func (c *connection) onRequest(ctx context.Context, method string, params json.RawMessage) (json.RawMessage, error) {
	to, call, done, err := c.beginQuestion(ctx, method)
	if err != nil {
		return nil, err
	}
	defer done()
	switch {
	case method == listRoots && (to == nil || !to.supports(method)):
		return json.RawMessage(`{"roots":[]}`), nil
	case to == nil || !to.supports(method):
		return nil, &jsonrpc.Error{Code: jsonrpc.CodeMethodNotFound, Message: "the client doesn't support " + method}
	}
	asking := context.Background()
	if call != nil {
		asking = context.WithoutCancel(call.ctx)
	}
	asking, cancel := context.WithCancel(asking)
	defer cancel()
	defer context.AfterFunc(ctx, cancel)()
	defer context.AfterFunc(to.life, cancel)()
	if c.server.shared() { // other clients' calls can't time out meanwhile
		defer time.AfterFunc(answerTimeout, cancel).Stop()
	}
	if call != nil {
		defer call.whenCutOff(cancel)()
	}
	answer, err := to.tell(asking, method, params)
	if err != nil {
		return nil, err
	}
	return json.Marshal(answer)
}

// whenCutOff calls do if the client cancels the call, or drops its stream, before it is answered.
func (c *call) whenCutOff(do func()) (stop func()) {
	unlessAnswered := func() {
		g := c.connection.server.g
		g.mu.Lock()
		defer g.mu.Unlock()
		if c.connection.calls[c.id] != nil {
			do()
		}
	}
	stream, _ := c.ctx.Value(streamKey{}).(context.Context)
	first, second := context.AfterFunc(c.ctx, unlessAnswered), context.AfterFunc(cmp.Or(stream, c.ctx), unlessAnswered)
	return func() { _, _ = first(), second() }
}

// beginQuestion picks the client, and the call to ask it in. Calls don't time out while a person thinks.
func (c *connection) beginQuestion(ctx context.Context, method string) (to *client, in *call, done func(), err error) {
	g := c.server.g
	g.mu.Lock()
	defer g.mu.Unlock()
	to, in, err = c.questionOwner(ctx, method)
	switch {
	case err != nil:
		return nil, nil, nil, err
	case method != listRoots:
		return to, in, c.stopClocks(), nil
	case c.askedForRoots != nil:
		return to, in, func() {}, nil
	}
	first := make(chan struct{})
	c.askedForRoots = first
	return to, in, func() { close(first) }, nil
}

// stopClocks stops the clock of every call in flight, since any may be the one that asked.
func (c *connection) stopClocks() (restart func()) {
	calls := slices.Collect(maps.Values(c.calls))
	for _, call := range calls {
		if call.questions++; call.clock != nil {
			call.clock.Stop()
		}
	}
	return func() {
		c.server.g.mu.Lock()
		defer c.server.g.mu.Unlock()
		for _, call := range calls {
			if call.questions--; call.questions == 0 && call.clock != nil {
				call.clock.Reset(call.timeout)
			}
		}
	}
}

// awaitRoots holds the first call back if the server asked for roots as it
// started. Started with its client, it would have had them long before any call.
func (c *connection) awaitRoots() {
	g := c.server.g
	g.mu.Lock()
	hasRoots, to := c.askedForRoots, c.instance.soleClient()
	g.mu.Unlock()
	if hasRoots == nil || to == nil || !to.supports(listRoots) {
		return
	}
	select {
	case <-hasRoots:
		wait.For(c.ctx, rootsGrace)
	case <-time.After(maxPatience):
	case <-c.ctx.Done():
	}
}
