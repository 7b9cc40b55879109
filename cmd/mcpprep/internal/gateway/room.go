package gateway

import (
	"cmp"
	"slices"
	"time"

	"github.com/mcpprep/mcpprep/internal/base/fault"
)

// listedOnlyTimeout stops a server that was started only for its lists, and so holds nothing of its client's.
const listedOnlyTimeout = 10 * time.Minute

// makeRoom stops an idle process, if the limit calls for it. It returns the
// connections that must be gone before another starts: to keep within the
// limit, and since a server's last run may hold a port or a lock.
func (g *Gateway) makeRoom(wanted *instance) (predecessors []*connection, err error) {
	name, running := wanted.server.name, 0
	var spare []*connection
	for c := range g.connections {
		if c.ctx.Err() == nil {
			running++
			if c.unused() && c.loss(wanted.owner) != anotherClientsState {
				spare = append(spare, c)
			}
		}
	}
	if running >= g.config.MaxRunning {
		if len(spare) == 0 {
			return nil, fault.New(fault.Busy, "too-many-servers", "%s can't start: the limit of %d running servers is reached, and all are in use", name, running).
				WithRetry().WithHint("Try again when a call has finished or a client has left, or raise --max-running.")
		}
		victim := slices.MinFunc(spare, func(a, b *connection) int {
			return cmp.Or(cmp.Compare(a.loss(wanted.owner), b.loss(wanted.owner)), a.lastUsed.Compare(b.lastUsed))
		})
		// Whoever sets a limit has asked for a client's servers to take turns.
		if victim.loss(wanted.owner) != ownState || g.config.MaxRunning == Defaults().MaxRunning {
			victim.noteLoss("was stopped to make room for another (--max-running)")
		}
		victim.drain()
	}
	for c := range g.connections {
		if c.ctx.Err() != nil && (c.server.name == name || len(g.connections) >= g.config.MaxRunning) {
			predecessors = append(predecessors, c)
		}
	}
	return predecessors, nil
}

// loss is what stopping an idle process costs, from least to most.
type loss int

const (
	nothing loss = iota
	absentClientsState
	ownState
	anotherClientsState
)

func (c *connection) loss(to *client) loss {
	switch owner := c.instance.owner; {
	case c.firstCaller == nil:
		return nothing
	case c.manyCallers, owner == nil && to != nil && to != c.firstCaller:
		return anotherClientsState
	case owner == nil || owner == to:
		return ownState
	case owner.requests == 0:
		return absentClientsState
	}
	return anotherClientsState
}

// rest does what is due when the last call has finished.
func (c *connection) rest() {
	c.lastUsed = time.Now()
	if c.idle != nil {
		c.idle.Stop()
	}
	switch timeout := c.idleTimeout(); {
	case len(c.calls) > 0:
	case c.instance.current != c:
		c.stop()
	case timeout > 0:
		c.idle = time.AfterFunc(timeout, func() {
			c.server.g.mu.Lock()
			defer c.server.g.mu.Unlock()
			if c.unused() && time.Since(c.lastUsed) >= timeout {
				c.drain()
			}
		})
	}
}

// idleTimeout is zero for a process that stays as long as its client does.
func (c *connection) idleTimeout() time.Duration {
	asked := c.server.g.config.IdleTimeout
	if c.firstCaller == nil {
		return cmp.Or(asked, listedOnlyTimeout)
	}
	return asked
}

func (c *connection) unused() bool {
	return len(c.calls) == 0 && isClosed(c.settled) && !c.instance.subscribed()
}
