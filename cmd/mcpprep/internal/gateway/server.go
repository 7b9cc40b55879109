package gateway

import (
	"cmp"
	"strings"
	"time"

	"github.com/mcpprep/mcpprep"
	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/base/text"
)

// server is one name of the selection, fixed to its generations. A reload that
// changes them makes a new one. Its methods expect the gateway's mu to be held.
type server struct {
	g    *Gateway
	name string

	offered *mcpprep.Offered
	// leftOut says why it isn't served. Otherwise offered is held.
	leftOut error
	retired bool

	// instances holds one for each client that has used it, by their owner.
	instances map[*client]*instance
	// live holds the digests of the tools that it last listed, and is nil before its first start.
	live map[string]string
	// notes say what else was left out, by topic.
	notes map[string]string
}

// find returns a server of the selection. Like served, it expects mu to be held.
func (g *Gateway) find(name string) (*server, error) {
	for _, s := range g.servers {
		if s.name == name {
			return s, nil
		}
	}
	return nil, fault.New(fault.NotFound, "unknown-server", "this gateway has no server %q", text.Line(name, 128)).
		WithHint("mcp_list, or `mcpprep runtime status`, shows those that it has.")
}

func (g *Gateway) served(name string) (*server, error) {
	s, err := g.find(name)
	if err != nil {
		return nil, err
	}
	return s, s.leftOut
}

func (s *server) served() bool { return s.leftOut == nil && !s.retired }

// offers reports whether its probe saw a capability.
func (s *server) offers(capability string) bool {
	declared := objectOf(s.offered.Report.Capabilities)[capability]
	return s.served() && declared != nil && string(declared) != "null"
}

func (s *server) timeout() time.Duration {
	return cmp.Or(s.g.config.ToolTimeout, s.offered.Entry().Definition.ToolTimeout())
}

// retire lets the calls in flight finish, and takes no more.
func (s *server) retire() {
	for _, i := range s.instances {
		i.replace("was replaced by a reload")
	}
	s.retired = true
	s.offered.Release()
}

func (s *server) running() bool {
	for _, i := range s.instances {
		if i.current != nil {
			return true
		}
	}
	return false
}

// note reports something left out, once. An empty message takes the note back.
func (s *server) note(topic, message string) {
	if message != "" && s.notes[topic] != message {
		s.g.log.printf("%s: %s", s.name, message)
	}
	if s.notes[topic] = message; message == "" {
		delete(s.notes, topic)
	}
}

// blame puts the server's name on a failure.
func (s *server) blame(err error) error {
	failure := fault.From(err)
	if !strings.HasPrefix(failure.Message, s.name) {
		named := *failure
		named.Message = s.name + ": " + failure.Message
		return &named
	}
	return failure
}
