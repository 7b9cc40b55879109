package oauth

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"

	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/base/text"
)

// callback is the loopback page that the browser comes back to.
type callback struct {
	listener net.Listener
	url      string
	visit    func(page string)

	visited  bool
	resource string // as it was named to the authorization server
}

func listen(port int, visit func(string)) (*callback, error) {
	listener, err := net.Listen("tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(port)))
	if err != nil {
		return nil, fault.New(fault.Failed, "login-failed", "no port to receive the login on: %w", err).WithHint("Choose another with --port.")
	}
	return &callback{listener: listener, url: "http://" + listener.Addr().String() + "/callback", visit: visit}, nil
}

// fetch sends the user to the consent page and waits for the answer.
func (c *callback) fetch(ctx context.Context, args *auth.AuthorizationArgs) (*auth.AuthorizationResult, error) {
	page, err := url.Parse(args.URL)
	if err != nil || !safeToVisit(page) {
		return nil, fault.New(fault.Failed, "login-failed", "the server's login page is neither https nor on this machine").
			WithHint("Use the server's https address.")
	}
	c.visited, c.resource = true, page.Query().Get("resource")
	answers := make(chan url.Values, 1)
	server := &http.Server{Handler: receiver(page.Query().Get("state"), answers), ReadHeaderTimeout: requestTimeout}
	go func() { _ = server.Serve(c.listener) }()
	defer func() {
		// Let the browser have its page, but don't wait for its spare connections.
		ctx, cancel := context.WithTimeout(context.Background(), 200*time.Millisecond)
		defer cancel()
		_, _ = server.Shutdown(ctx), server.Close()
	}()

	c.visit(text.Printable(page.String()))
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case answer := <-answers:
		if answer.Get("code") == "" {
			why := text.Line(answer.Get("error")+" "+answer.Get("error_description"), 200)
			return nil, fault.New(fault.Failed, "login-denied", "the login was denied: %s", why).WithHint("Log in again, and allow the access.")
		}
		return &auth.AuthorizationResult{Code: answer.Get("code"), State: answer.Get("state"), Iss: answer.Get("iss")}, nil
	}
}

// safeToVisit also keeps a server from choosing which program the desktop opens.
func safeToVisit(page *url.URL) bool {
	local := page.Hostname() == "localhost" || net.ParseIP(page.Hostname()).IsLoopback()
	return page.Scheme == "https" || (page.Scheme == "http" && local)
}

// receiver takes only the answer to this login, so that a stray request can't end it.
func receiver(state string, answers chan<- url.Values) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		query := r.URL.Query()
		if query.Get("state") != state {
			http.Error(w, "This is not the login that mcpprep is waiting for.", http.StatusBadRequest)
			return
		}
		fmt.Fprintln(w, "mcpprep has the answer. You can close this page and go back to the terminal.")
		select {
		case answers <- query:
		default:
		}
	}
}
