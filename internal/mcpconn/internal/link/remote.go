package link

import (
	"context"
	"errors"
	"io"
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpprep/mcpprep/internal/base/fault"
)

// Endpoint says how to reach a remote server.
type Endpoint struct {
	// Name is what the user calls the server, for hints.
	Name    string
	URL     string
	Headers map[string]string
	// SSE chooses the transport of revision 2024-11-05 over Streamable HTTP.
	SSE bool
	// Token returns the bearer token to send, or "" if there is none. After a
	// server has refused one, it is asked once more, with that one as refused.
	Token func(ctx context.Context, refused string) (string, error)
}

// remote is what both HTTP transports share.
type remote struct {
	guard    *guard
	client   *http.Client
	incoming chan jsonrpc.Message
	life     context.Context
	end      context.CancelCauseFunc
}

// Dial connects to a remote server. ctx bounds only the connecting.
func Dial(ctx context.Context, endpoint Endpoint, maxBytes int64) (Link, error) {
	r := &remote{incoming: make(chan jsonrpc.Message)}
	r.life, r.end = context.WithCancelCause(context.WithoutCancel(ctx))
	var err error
	if r.guard, err = newGuard(endpoint, maxBytes, r.end); err != nil {
		return nil, err
	}
	r.client = &http.Client{Transport: r.guard}
	if !endpoint.SSE {
		return &streamable{remote: r}, nil
	}
	defer context.AfterFunc(ctx, func() { r.end(ctx.Err()) })()
	transport := &mcp.SSEClientTransport{Endpoint: endpoint.URL, HTTPClient: r.client, MaxEventSize: maxMessageBytes}
	conn, err := transport.Connect(r.life)
	if err != nil {
		r.end(classify(err))
		r.guard.next.CloseIdleConnections()
		return nil, context.Cause(r.life)
	}
	s := &sse{remote: r, conn: conn}
	go s.pump()
	return s, nil
}

// classify turns what a transport says into an error for people.
func classify(err error) error {
	if known, ok := errors.AsType[*fault.Error](err); ok {
		return known
	}
	if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	if errors.Is(err, io.EOF) {
		return fault.New(fault.Failed, "remote-disconnected", "the server closed the connection").WithRetry().WithHint("Try again.")
	}
	return fault.New(fault.Failed, "not-mcp", "the server did not answer in MCP (%v)", err).WithHint(wrongAddressHint)
}

func (r *remote) deliver(message jsonrpc.Message) {
	if r.life.Err() != nil {
		return // why the link ended says more
	}
	select {
	case r.incoming <- message:
	case <-r.life.Done():
	}
}

func (r *remote) Read() (jsonrpc.Message, error) {
	select {
	case message := <-r.incoming:
		return message, nil
	case <-r.life.Done():
		return nil, context.Cause(r.life)
	}
}

// sse is the transport of revision 2024-11-05.
type sse struct {
	*remote
	conn mcp.Connection
}

func (s *sse) pump() {
	for {
		message, err := s.conn.Read(s.life)
		switch {
		case err == nil:
			s.deliver(message)
		case s.life.Err() == nil && !errors.Is(err, io.EOF):
			// An event that is no message, such as a keep-alive.
		default:
			s.end(classify(err))
			return
		}
	}
}

func (s *sse) Write(ctx context.Context, message jsonrpc.Message) error {
	if err := s.conn.Write(ctx, message); err != nil {
		return classify(err)
	}
	return nil
}

func (s *sse) Close() {
	s.end(io.EOF)
	_ = s.conn.Close()
	s.guard.next.CloseIdleConnections()
}
