package mcpprep

import (
	"context"

	"github.com/mcpprep/mcpprep/preparation/live"
)

type (
	// Connector reaches one kind of host: a running program that holds connections to servers.
	Connector = live.Connector
	// Reloader is a Connector whose hosts can move to the current catalog and generations.
	Reloader = live.Reloader
	// RuntimeRequest names a host and what is asked of it.
	RuntimeRequest = live.Request
	// RuntimeScope says how much a reconnect may disturb: server, session or process.
	RuntimeScope = live.Scope
	// RuntimeCapabilities says what a host can do.
	RuntimeCapabilities = live.Capabilities
	// RuntimeStatus is what a host has loaded.
	RuntimeStatus = live.Status
	// RuntimeConnection is one server, as its host sees it.
	RuntimeConnection = live.Connection
	// ReconnectResult is a host's answer to a reconnect.
	ReconnectResult = live.Result
	// Receipt is the lasting record of one reconnect.
	Receipt = live.Receipt
)

// The states of a RuntimeConnection.
const (
	Connected         = live.Connected
	Connecting        = live.Connecting
	ConnectionFailed  = live.Broken
	Disconnected      = live.Disconnected
	ConnectionUnknown = live.Unknown
)

// Connector returns a built-in connector: "gateway", or "exec:PATH".
func (m *Manager) Connector(name string) (Connector, error) { return live.Open(m.config.Home, name) }

// RuntimeCapabilities asks a host what it can do.
func (m *Manager) RuntimeCapabilities(ctx context.Context, connector Connector, request RuntimeRequest) (RuntimeCapabilities, error) {
	return live.AskCapabilities(ctx, connector, request)
}

// RuntimeStatus asks a host what it has loaded.
func (m *Manager) RuntimeStatus(ctx context.Context, connector Connector, request RuntimeRequest) (RuntimeStatus, error) {
	return live.AskStatus(ctx, connector, request)
}

// Reconnect has a host reconnect, keeping its selection and generations, at most
// once for each operation id. With an error, nothing was sent; with a receipt, see its Err.
func (m *Manager) Reconnect(ctx context.Context, connector Connector, request RuntimeRequest) (Receipt, error) {
	return live.NewOperations(m.config.Home).Reconnect(ctx, connector, request)
}

// Operation returns the receipt of an earlier Reconnect.
func (m *Manager) Operation(id string) (Receipt, error) {
	return live.NewOperations(m.config.Home).Receipt(id)
}

// Reload moves a host to the current catalog and generations.
func (m *Manager) Reload(ctx context.Context, connector Connector, request RuntimeRequest) (RuntimeStatus, error) {
	return live.Reload(ctx, connector, request)
}

// Gateways returns the status of each gateway that runs from this home. One that doesn't answer has an Error.
func (m *Manager) Gateways(ctx context.Context) ([]RuntimeStatus, error) {
	return live.NewGateways(m.config.Home).List(ctx)
}

// ReloadGateways reloads each gateway that runs from this home. One that fails has an Error.
func (m *Manager) ReloadGateways(ctx context.Context) ([]RuntimeStatus, error) {
	return live.NewGateways(m.config.Home).ReloadAll(ctx)
}

// AnnounceGateway lets the gateway connector reach a gateway in this process, until withdraw is called.
func (m *Manager) AnnounceGateway(ctx context.Context, gateway live.Gateway) (withdraw func(), err error) {
	return live.NewGateways(m.config.Home).Announce(ctx, gateway)
}
