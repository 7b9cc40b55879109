package mcpconn

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/base/rawjson"
	"github.com/mcpprep/mcpprep/internal/base/revision"
	"github.com/mcpprep/mcpprep/internal/mcpconn/internal/link"
)

// How long the calls in flight may take once the client has closed its side.
const lingerTime = 5 * time.Second

// bridge joins two sessions: one with the client, and the current one with the server.
type bridge struct {
	target  Target
	startup time.Duration
	client  *Session
	server  atomic.Pointer[Session]
	// stateless carries the requests that need no session.
	stateless atomic.Pointer[Session]
	// listening ends with the client's input, and with it the requests that have no end of their own.
	listening     context.Context
	stopListening context.CancelFunc
	hello         atomic.Pointer[json.RawMessage]
	dialing       chan struct{} // a lock that can be given up on
	// ready is closed once the client has finished its handshake.
	ready    chan struct{}
	setReady func()
}

// Bridge serves a remote server to a client on in and out, until in or ctx ends.
// The server sees the client's own name and capabilities. A connection that is
// lost is opened again by the next request, within the startup time.
func Bridge(ctx context.Context, target Target, startup time.Duration, in io.Reader, out io.Writer) error {
	b := &bridge{target: target, startup: startup, dialing: make(chan struct{}, 1), ready: make(chan struct{})}
	b.listening, b.stopListening = context.WithCancel(ctx)
	defer b.stopListening()
	b.setReady = sync.OnceFunc(func() { close(b.ready) })
	b.client = newSession(link.Streams(in, out, b.linger), newOutput(target),
		Options{OnRequest: b.askServer, OnNotification: b.tellServer})
	defer context.AfterFunc(ctx, func() { b.client.end(io.EOF) })()
	go b.client.read()
	<-b.client.Done()

	b.dialing <- struct{}{}
	for _, server := range []*Session{b.server.Load(), b.stateless.Load()} {
		if server != nil {
			_ = server.Close()
		}
	}
	if err := context.Cause(b.client.life); !errors.Is(err, io.EOF) {
		return fault.New(fault.Failed, "failed", "the client's input could not be read, or held a message of more than 16 MiB")
	}
	return nil
}

func (b *bridge) linger() {
	b.stopListening()
	defer time.AfterFunc(lingerTime, func() { b.client.end(io.EOF) }).Stop()
	b.client.replying.Wait()
}

func (b *bridge) askServer(ctx context.Context, method string, params json.RawMessage) (json.RawMessage, error) {
	forward := b.forward
	if revision.Of(params) != "" && b.target.Opening() == revision.Newest {
		forward = b.forwardStateless
	} else if method == methodDiscover {
		return nil, &jsonrpc.Error{Code: jsonrpc.CodeMethodNotFound, Message: "use initialize"}
	}
	if method == methodInitialize {
		b.hello.Store(&params)
	}
	result, err := forward(ctx, method, params)
	if fault.HasReason(err, "session-expired") {
		// The server turned the request away unread, so it is safe to send again.
		result, err = b.forward(ctx, method, params)
	}
	if failure, ok := errors.AsType[*fault.Error](err); ok && ctx.Err() == nil {
		err = fmt.Errorf("mcpprep: %s. %s", failure.Message, failure.Hint)
		if method != methodDiscover { // which older servers are expected to fail
			b.client.output.record([]byte(err.Error() + "\n"))
		}
	}
	return result, err
}

func (b *bridge) forward(ctx context.Context, method string, params json.RawMessage) (json.RawMessage, error) {
	server, err := b.connected(ctx)
	switch {
	case err != nil:
		return nil, err
	case method != methodInitialize:
		return server.Call(ctx, method, params)
	}
	return server.greeting, nil
}

// forwardStateless keeps the client's id, since a subscription's notifications name it.
func (b *bridge) forwardStateless(ctx context.Context, method string, params json.RawMessage) (json.RawMessage, error) {
	server, err := b.statelessServer(ctx)
	if err != nil {
		return nil, err
	}
	id := ctx.Value(askedAs{}).(jsonrpc.ID)
	if method == "subscriptions/listen" {
		var stop context.CancelFunc
		ctx, stop = context.WithCancel(ctx)
		defer stop()
		defer context.AfterFunc(b.listening, stop)()
	}
	result, err := server.exchangeAs(ctx, id, method, params)
	switch {
	case errors.Is(err, context.Canceled) && b.listening.Err() != nil:
		return rawjson.Must(object{"resultType": rawjson.Must("complete"), "_meta": rawjson.Must(object{mcp.MetaKeySubscriptionID: link.RawID(id)})}), nil
	case err == nil || isAnswer(err):
		return result, err
	}
	return nil, server.output.explain(err, "during "+method)
}

func (b *bridge) statelessServer(ctx context.Context) (*Session, error) {
	b.dialing <- struct{}{}
	defer func() { <-b.dialing }()
	if server := b.stateless.Load(); server != nil {
		if server.Err() == nil {
			return server, nil
		}
		_ = server.Close()
	}
	wire, err := connect(ctx, b.target, b.client.output, 0)
	if err != nil {
		return nil, b.client.output.explain(err, "")
	}
	server := newSession(wire, b.client.output, Options{OnNotification: func(method string, params json.RawMessage) {
		_ = b.client.Notify(b.client.life, method, params)
	}})
	server.reading.Go(server.read)
	b.stateless.Store(server)
	return server, nil
}

func (b *bridge) connected(ctx context.Context) (*Session, error) {
	select {
	case b.dialing <- struct{}{}:
		defer func() { <-b.dialing }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if server := b.server.Load(); server != nil {
		if server.Err() == nil {
			return server, nil
		}
		_ = server.Close()
	}
	options := Options{OnRequest: b.askClient, OnNotification: b.tellClient}
	if hello := b.hello.Load(); hello != nil {
		options.hello = *hello
	}
	ctx, cancel := context.WithTimeout(ctx, b.startup)
	defer cancel()
	server, err := open(ctx, b.target, options, manner{})
	b.server.Store(server)
	return server, err
}

func (b *bridge) tellServer(method string, params json.RawMessage) {
	if method == methodInitialized {
		b.setReady() // Open has told the server already.
		return
	}
	if server := b.server.Load(); server != nil {
		ctx, cancel := context.WithTimeout(b.client.life, notifyTimeout)
		defer cancel()
		_ = server.Notify(ctx, method, params)
	}
}

func (b *bridge) askClient(ctx context.Context, method string, params json.RawMessage) (json.RawMessage, error) {
	select {
	case <-b.ready:
		return b.client.exchange(ctx, method, params)
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (b *bridge) tellClient(method string, params json.RawMessage) {
	select {
	case <-b.ready:
		_ = b.client.Notify(b.client.life, method, params)
	default:
	}
}
