package gateway

import (
	"cmp"
	"context"
	"crypto/subtle"
	"errors"
	"io"
	stdlog "log"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpprep/mcpprep/internal/base/fault"
)

const (
	endpointPath = "/mcp"
	maxSessions  = 1024

	tooManySessions = "the gateway has reached the limit of 1,024 sessions"
)

// HTTPConfig says how Streamable HTTP is served.
type HTTPConfig struct {
	// Address is PORT, :PORT or HOST:PORT. Without a host it is on loopback.
	Address string
	// Token is the bearer token that every request must carry.
	Token   string
	MaxBody int64
	// SessionTimeout ends a session that has had no request or stream open for so long.
	SessionTimeout time.Duration
	// Share names the servers of which all clients use one process.
	Share []string
}

// HTTPDefaults returns the configuration that no flag has changed.
func HTTPDefaults() HTTPConfig { return HTTPConfig{MaxBody: 10 << 20, SessionTimeout: time.Hour} }

// Endpoint is a bound address that no gateway serves yet.
type Endpoint struct {
	config   HTTPConfig
	listener net.Listener
}

// Listen binds the address.
func Listen(config HTTPConfig) (*Endpoint, error) {
	host, port, err := net.SplitHostPort(config.Address)
	if err != nil {
		host, port = "", config.Address
	}
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		return nil, badFlag("--http", "PORT, :PORT or HOST:PORT")
	}
	if config.MaxBody < 1 {
		return nil, badFlag("--max-body", "a size such as 10MiB")
	}
	if config.SessionTimeout <= 0 {
		return nil, badFlag("--session-timeout", "a duration such as 1h")
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(cmp.Or(host, "127.0.0.1"), port))
	if err != nil {
		return nil, fault.New(fault.Failed, "listen-failed", "the gateway can't listen: %w", err).WithHint("Choose another address; port 0 takes any free one.")
	}
	return &Endpoint{config, listener}, nil
}

// URL returns what clients connect to.
func (e *Endpoint) URL() string { return "http://" + e.listener.Addr().String() + endpointPath }

// ServeEndpoint serves any number of clients, until the gateway ends.
func (g *Gateway) ServeEndpoint(e *Endpoint) error {
	if host, _, _ := net.SplitHostPort(e.listener.Addr().String()); !isLoopback(host) {
		g.log.printf("this address can be reached from other machines, and the token travels in the clear: put TLS in front of it")
	}
	g.mu.Lock()
	g.web = e.config
	for _, name := range g.web.Share {
		if _, err := g.find(name); err != nil {
			g.log.printf("--share %s: %v", name, err)
		}
	}
	g.mu.Unlock()
	sessions := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return g.front }, &mcp.StreamableHTTPOptions{
		MaxRequestBodyBytes: e.config.MaxBody,
	})
	server := &http.Server{
		Handler:           g.guard(e.config, g.watchSessions(sessions)),
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       time.Minute,
		IdleTimeout:       min(e.config.SessionTimeout, 2*time.Minute),
		MaxHeaderBytes:    64 << 10,
		ErrorLog:          stdlog.New(io.Discard, "", 0), // it would write to a stderr that may block
	}
	defer context.AfterFunc(g.life, func() { _ = server.Close() })()
	if err := server.Serve(e.listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// guard refuses a request before any of its body is read.
func (g *Gateway) guard(config HTTPConfig, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case !trustedOrigin(r.Header.Get("Origin")):
			http.Error(w, "requests from web pages of other hosts are refused", http.StatusForbidden)
		case !trustedHost(r):
			http.Error(w, "on loopback, the Host header must name this machine", http.StatusForbidden)
		case !carries(r, config.Token):
			w.Header().Set("WWW-Authenticate", `Bearer realm="mcpprep"`)
			http.Error(w, "send the gateway's token as: Authorization: Bearer TOKEN", http.StatusUnauthorized)
		case r.URL.Path != endpointPath && r.URL.Path != "/":
			http.Error(w, "the endpoint is "+endpointPath, http.StatusNotFound)
		case r.ContentLength > config.MaxBody:
			http.Error(w, "the body is over the limit of "+strconv.FormatInt(config.MaxBody, 10)+" bytes (--max-body)", http.StatusRequestEntityTooLarge)
		case isStateless(r):
			g.serveStateless(timedWriter{w}, r)
		case r.Header.Get(sessionHeader) == "" && g.full():
			http.Error(w, tooManySessions, http.StatusServiceUnavailable)
		default:
			next.ServeHTTP(timedWriter{w}, r)
		}
	})
}

func (g *Gateway) full() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return len(g.clients) >= maxSessions
}

func carries(r *http.Request, token string) bool {
	scheme, given, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	return strings.EqualFold(scheme, "Bearer") && subtle.ConstantTimeCompare([]byte(strings.TrimSpace(given)), []byte(token)) == 1
}

// trustedOrigin admits programs, which send no origin, and pages served from this machine.
func trustedOrigin(origin string) bool {
	page, err := url.Parse(origin)
	return origin == "" || err == nil && isLoopback(page.Hostname())
}

// trustedHost refuses a foreign name that was made to resolve to this machine.
func trustedHost(r *http.Request) bool {
	local, _ := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	return local == nil || !local.IP.IsLoopback() || isLoopback((&url.URL{Host: r.Host}).Hostname())
}

func isLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && address.IsLoopback()
}
