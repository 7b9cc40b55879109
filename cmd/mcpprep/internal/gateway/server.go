package gateway

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mcpprep/mcpprep"
	"github.com/mcpprep/mcpprep/internal/fault"
	"github.com/mcpprep/mcpprep/internal/text"
)

const (
	firstBackOff = 500 * time.Millisecond
	maxBackOff   = 30 * time.Second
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

	// current takes new calls, and is nil while the server isn't running.
	current *connection
	// live holds the digests of the tools that it last listed, and is nil before its first start.
	live     map[string]string
	listings map[string]*listing
	// lastClient is asked for roots when no call is in flight.
	lastClient *client

	failure  error
	failures int
	retryAt  time.Time
	// notes say what else was left out, by topic.
	notes map[string]string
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
	if s.current != nil {
		s.current.drain()
	}
	s.retired = true
	s.offered.Release()
}

// fail records that the server didn't start or didn't last. The first time costs no wait.
func (s *server) fail(err error) {
	var wait time.Duration
	if s.failures > 0 {
		wait = min(firstBackOff<<min(s.failures-1, 10), maxBackOff)
	}
	s.failure, s.failures, s.retryAt = err, s.failures+1, time.Now().Add(wait)
	s.g.log.printf("%s", describe(err))
	if s.subscribed() {
		time.AfterFunc(wait, func() {
			s.g.mu.Lock()
			defer s.g.mu.Unlock()
			s.wakeForSubscribers()
		})
	}
}

func (s *server) forgive() { s.failure, s.failures, s.retryAt = nil, 0, time.Time{} }

// note reports something left out, once. An empty message takes the note back.
func (s *server) note(topic, message string) {
	if message != "" && s.notes[topic] != message {
		s.g.log.printf("%s: %s", s.name, message)
	}
	if s.notes[topic] = message; message == "" {
		delete(s.notes, topic)
	}
}

// approvedTools returns the pinned tools, less those that the running server no longer lists in that form.
func (s *server) approvedTools() []mcpprep.Tool {
	if !s.served() {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(s.offered.Report.Tools), func(tool mcpprep.Tool) bool {
		return s.live != nil && s.live[tool.Name] != tool.Digest
	})
}

// withheldTools names the tools that have changed, come or gone since they were approved.
func (s *server) withheldTools() (names []string) {
	if s.live == nil {
		return nil
	}
	pinned := map[string]bool{}
	for _, tool := range s.offered.Report.Tools {
		if pinned[tool.Name] = true; s.live[tool.Name] != tool.Digest {
			names = append(names, tool.Name)
		}
	}
	for name := range s.live {
		if !pinned[name] {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// admit refuses a tool that isn't, in live, exactly as it was approved.
func (s *server) admit(tool string, live map[string]string) error {
	pinned := slices.IndexFunc(s.offered.Report.Tools, func(t mcpprep.Tool) bool { return t.Name == tool })
	switch {
	case pinned < 0 && live[tool] == "":
		return fault.New(fault.NotFound, "unknown-tool", "%s has no tool %q", s.name, text.Line(tool, 128)).WithHint("mcp_tools lists its tools.")
	case pinned < 0 || live != nil && live[tool] != s.offered.Report.Tools[pinned].Digest:
		return fault.New(fault.Conflict, reasonWithheld, "%s's tool %q is withheld: it is no longer as it was approved", s.name, text.Line(tool, 128)).
			WithHint("A person can accept the change with: mcpprep approve %s", s.name)
	}
	return nil
}

func (s *server) noteWithheld() {
	message := ""
	if withheld := s.withheldTools(); len(withheld) > 0 {
		// A new tool's name is the server's unreviewed text, so only a person is shown it.
		message = fmt.Sprintf("%s withheld, not being as approved; accept with: mcpprep approve %s", text.Count(len(withheld), "tool"), s.name)
		if s.notes["pins"] != message {
			s.g.log.printf("%s changed its tools: %s", s.name, text.Line(strings.Join(withheld, ", "), 400))
		}
	}
	s.note("pins", message)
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
