package gateway

import (
	"crypto/rand"
	"errors"
	"io"
	"mime"
	"net/http"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpprep/mcpprep/internal/base/rawjson"
	"github.com/mcpprep/mcpprep/internal/base/revision"
)

const (
	versionHeader = "Mcp-Protocol-Version"
	// nameHeader is how a user says which requests of revision 2026-07-28 are one client's.
	nameHeader = "Mcpprep-Client"
)

func isStateless(r *http.Request) bool {
	return r.Method == http.MethodPost && r.Header.Get(versionHeader) >= revision.Stateless
}

// serveStateless answers one request of revision 2026-07-28.
func (g *Gateway) serveStateless(w http.ResponseWriter, r *http.Request) {
	if kind, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); kind != "application/json" {
		http.Error(w, "the body must be application/json", http.StatusUnsupportedMediaType)
		return
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, g.web.MaxBody))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		http.Error(w, "the body is over the limit (--max-body)", http.StatusRequestEntityTooLarge)
		return
	}
	message, _ := jsonrpc.DecodeMessage(body)
	request, isRequest := message.(*jsonrpc.Request)
	if !isRequest {
		newReply(w, nil, nil).refuse(jsonrpc.CodeInvalidRequest, "the body is not one JSON-RPC 2.0 request")
		return
	}
	if !request.IsCall() {
		w.WriteHeader(http.StatusAccepted) // a request is cancelled by closing its stream
		return
	}
	reply := newReply(w, rawjson.Member(body, "id"), request.Params)
	if problem := mismatch(r.Header, request); problem != "" {
		reply.refuse(mcp.CodeHeaderMismatch, problem)
		return
	}
	id := statelessID(r.Header)
	if id == "" && request.Method == "server/discover" && g.needsNames() {
		reply.insistOnSession()
		return
	}
	c, done := g.statelessClient(id, rawjson.String(rawjson.Member(request.Params, "requestState")))
	if c == nil {
		http.Error(w, tooManySessions, http.StatusServiceUnavailable)
		return
	}
	c.replies.exchange(r.Context(), c.life, body, reply)
	done()
	if id == "" {
		c.awaitRetry(reply.requestState)
	}
}

// needsNames reports whether it matters to any server which client calls.
func (g *Gateway) needsNames() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return len(g.servers) == 0 || slices.ContainsFunc(g.servers, func(s *server) bool { return !s.outlastsClients() })
}

// insistOnSession makes a client fall back to initialize. Nothing would tie its calls together otherwise, and
// each would find a server that has forgotten the last. One that can't fall back looks the same, and is told what to do.
func (r *reply) insistOnSession() {
	r.fail(jsonrpc.Error{
		Code:    mcp.CodeUnsupportedProtocolVersion,
		Message: "to use revision " + revision.Stateless + ", send the header \"" + nameHeader + ": NAME\" beside the token, with a name for each client",
		Data:    encode(mcp.UnsupportedProtocolVersionData{Supported: sessionRevisions(), Requested: revision.Stateless}),
	})
}

// mismatch says how the headers, which a proxy may have acted on, differ from the body.
func mismatch(header http.Header, request *jsonrpc.Request) string {
	if header.Get(versionHeader) != revision.Of(request.Params) {
		return "the header " + versionHeader + " must name the revision in the request's _meta"
	}
	for name, value := range revision.Headers(request.Method, request.Params) {
		if revision.DecodeHeader(header.Get(name)) != revision.DecodeHeader(value) {
			return "the header " + name + " is missing, or differs from the body"
		}
	}
	return ""
}

// statelessID is "" where nothing ties a request to any other. All clients have one token, two windows of an
// editor have one clientInfo, and a proxy's connection carries anyone's requests.
func statelessID(header http.Header) string {
	if name := header.Get(nameHeader); name != "" {
		return "named " + name
	}
	return ""
}

// statelessClient finds or makes a request's client, and attends it. It returns nil if there are too many.
func (g *Gateway) statelessClient(id, requestState string) (c *client, done func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	c = g.clients[id]
	if id == "" && requestState != "" {
		for _, asked := range g.clients {
			if asked.requestState == requestState {
				c = asked
			}
		}
	}
	if c == nil && len(g.clients) < maxSessions {
		c = g.admitStateless(id)
	}
	if c == nil || c.replies == nil {
		return nil, nil
	}
	c.requestState = ""
	return c, c.attend()
}

func (g *Gateway) admitStateless(id string) *client {
	unnamed := id == ""
	if unnamed {
		id = "unnamed " + rand.Text()
	}
	open := &replies{byID: map[string]*reply{}}
	open.transport = newTranslated(id, open.route)
	session, err := g.front.Connect(g.life, open.transport, nil)
	if err != nil {
		return nil
	}
	c := g.register(session)
	if c.replies, c.unnamed = open, unnamed; unnamed {
		c.budget = &g.unnamedBudget // or each request would have a whole one
	}
	return c
}

// awaitRetry ends a client that was one request, unless it was asked a question.
func (c *client) awaitRetry(requestState string) {
	c.g.mu.Lock()
	defer c.g.mu.Unlock()
	if c.requestState = requestState; requestState == "" {
		c.expiry.Reset(0)
	} else {
		c.expiry.Reset(min(answerTimeout, c.g.web.SessionTimeout))
	}
}
