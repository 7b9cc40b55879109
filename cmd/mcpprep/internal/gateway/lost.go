package gateway

import (
	"maps"

	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/base/revision"
)

// A fresh process would answer a call as if the earlier ones had never been made. This file refuses such a call.

// maxLosses bounds what is kept for clients that never come back.
const maxLosses = 16 * maxSessions

// use is one client's use of one server.
type use struct{ client, server string }

// outlastsClients reports whether a call finds the server as the last one left it, whichever client makes it.
// A remote of revision 2026-07-28 keeps nothing with a connection.
func (s *server) outlastsClients() bool {
	return s.shared() || s.served() && s.offered.Entry().Definition.IsRemote() && s.offered.Report.Protocol >= revision.Stateless
}

// checkState expects mu to be held, as do the others here.
func (s *server) checkState(from *client) error {
	if from.unnamed && !s.outlastsClients() {
		return fault.New(fault.Invalid, "client-unnamed", "%s was not called: nothing says whose call this is, so each would find a fresh process", s.name).
			WithHint("Have the client send the header \"%s: NAME\" beside the token, with a name of its own, or start the gateway with --share %s.", nameHeader, s.name)
	}
	key := use{from.id, s.name}
	why, lost := s.g.losses[key]
	if !lost {
		return nil
	}
	delete(s.g.losses, key)
	return fault.New(fault.Conflict, "state-lost", "%s was not called: it %s, and lost what it held in memory", s.name, why).
		WithRetry().WithHint("Call again to start it afresh, and repeat any earlier call that this one depends on.")
}

// noteLoss prepares word for the clients that have called a process which is ending.
func (c *connection) noteLoss(why string) {
	s := c.server
	if !s.shared() && s.outlastsClients() {
		return
	}
	for _, caller := range s.g.clients {
		if caller.called[s.name] == c.gone && len(s.g.losses) < maxLosses {
			s.g.losses[use{caller.id, s.name}] = why
		}
	}
}

// replace stops a process on the operator's word. That is no news to the one client on stdio, whose user gave it.
func (i *instance) replace(why string) {
	if g := i.server.g; i.current != nil && (g.config.Follow || g.web.Address != "") {
		i.current.noteLoss(why)
	}
	i.stop()
}

// forgetLosses is for a client that can't come back.
func (c *client) forgetLosses() {
	maps.DeleteFunc(c.g.losses, func(key use, _ string) bool { return key.client == c.id })
}
