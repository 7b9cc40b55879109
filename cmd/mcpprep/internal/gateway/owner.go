package gateway

import (
	"context"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

// Before revision 2026-07-28, a server doesn't say which call a question or a
// log line belongs to. This file works out when that is certain all the same.

// callKey marks the context in which a call is sent. A server that asks in its result is answered in that context.
type callKey struct{}

// introduce notes whom the server works for. It expects mu to be held.
func (c *call) introduce() {
	if !c.works {
		return
	}
	connection := c.connection
	c.client.called[connection.server.name] = connection.gone
	if connection.firstCaller == nil {
		connection.firstCaller = c.client
	} else if connection.firstCaller != c.client {
		connection.manyCallers = true
	}
}

// questionOwner returns the client that a question is for, and the call that it comes with, if any.
func (c *connection) questionOwner(ctx context.Context, method string) (*client, *call, error) {
	if asking, named := ctx.Value(callKey{}).(*call); named {
		return asking.client, asking, nil
	}
	latest := c.latestCall()
	switch sole := c.instance.soleClient(); {
	case sole != nil:
		return sole, latest, nil
	case method == listRoots:
		return nil, nil, nil // the server would keep one client's roots for all
	case latest == nil:
		return nil, nil, unowned("no call is in flight", "")
	case c.manyCallers: // a question may follow its call's answer, at any distance
		return nil, nil, unowned("several clients have called this shared server", "; without --share, each has a process of its own")
	}
	return latest.client, latest, nil
}

func unowned(why, advice string) error {
	return &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: why + ", so the gateway can't tell which to ask" + advice}
}

// logOwner returns the client that a log line is for, or nil. A line may tell of any earlier call.
func (c *connection) logOwner() *client {
	if sole := c.instance.soleClient(); sole != nil || c.manyCallers {
		return sole
	}
	return c.firstCaller
}

// latestCall returns the newest call that can cause a question or a log message.
func (c *connection) latestCall() (latest *call) {
	for _, call := range c.calls {
		if call.works && (latest == nil || call.id > latest.id) {
			latest = call
		}
	}
	return latest
}
