package mcpprep

import (
	"context"
	"encoding/json"
	"io"

	"github.com/mcpprep/mcpprep/internal/launch"
	"github.com/mcpprep/mcpprep/internal/mcpconn"
	"github.com/mcpprep/mcpprep/internal/mcpconn/oauth"
	"github.com/mcpprep/mcpprep/internal/server"
	"github.com/mcpprep/mcpprep/internal/upkeep"
)

// RunOptions adjusts a start.
type RunOptions struct {
	Project Project
	// Args go after the definition's own.
	Args []string
	// Revision, Generation and IndexGeneration, from a State, hold the start to what that state described.
	Revision, Generation, IndexGeneration string
	// Exec replaces this process with the server: no relay, and so no log, tool filter or start on demand.
	Exec bool
}

// Run gives this process, its stdio and its signals over to the server, and exits as that does, so
// it returns only an error. For a remote server it returns when the client goes, or ctx ends.
func (m *Manager) Run(ctx context.Context, name string, options RunOptions) error {
	resolved := launch.Resolved{Revision: options.Revision, Generation: options.Generation, IndexGeneration: options.IndexGeneration}
	plan, err := m.runnable(ctx, name, options.Project, resolved)
	if err != nil {
		return err
	}
	return m.service.Run(ctx, plan, options.Args, options.Exec)
}

// Tools returns the tools that a server listed in its probe, without starting it.
func (m *Manager) Tools(ctx context.Context, name string, project Project) ([]Tool, error) {
	plan, err := m.runnable(ctx, name, project, launch.Resolved{})
	if err != nil {
		return nil, err
	}
	report, err := m.service.Approved(plan)
	return report.Tools, err
}

// Tool returns one of Tools.
func (m *Manager) Tool(ctx context.Context, name, tool string, project Project) (Tool, error) {
	plan, err := m.runnable(ctx, name, project, launch.Resolved{})
	if err != nil {
		return Tool{}, err
	}
	return m.service.Tool(plan, tool)
}

// Call starts a server, calls one tool with a JSON object of arguments, or nil,
// and stops it. It returns the MCP result as the server sent it, which may say isError.
func (m *Manager) Call(ctx context.Context, name, tool string, arguments json.RawMessage, project Project) (json.RawMessage, error) {
	return m.CallWith(ctx, name, tool, arguments, CallOptions{Project: project})
}

// CallOptions adjusts CallWith.
type CallOptions struct {
	Project Project
	// Stderr, if set, gets what the server prints besides messages, with its secrets masked.
	Stderr io.Writer
}

// CallWith is Call with every option.
func (m *Manager) CallWith(ctx context.Context, name, tool string, arguments json.RawMessage, options CallOptions) (json.RawMessage, error) {
	plan, err := m.runnable(ctx, name, options.Project, launch.Resolved{})
	if err != nil {
		return nil, err
	}
	return m.service.Call(ctx, plan, tool, arguments, options.Stderr)
}

// CallHint returns what may explain a failed Call, such as install scripts that were skipped, or "".
func (m *Manager) CallHint(ctx context.Context, name string, project Project) string {
	plan, err := m.runnable(ctx, name, project, launch.Resolved{})
	if err != nil {
		return ""
	}
	return m.service.CallHint(plan)
}

func (m *Manager) runnable(ctx context.Context, name string, project Project, resolved launch.Resolved) (launch.Plan, error) {
	dir, err := m.service.FindProject(project)
	if err != nil {
		return launch.Plan{}, err
	}
	return m.service.Runnable(ctx, name, dir, resolved)
}

// Readme returns the installed package's README, else its homepage, else the server's own instructions.
func (m *Manager) Readme(ctx context.Context, name string, project Project) (Readme, error) {
	plan, err := m.runnable(ctx, name, project, launch.Resolved{})
	if err != nil {
		return Readme{}, err
	}
	return m.service.Readme(plan)
}

type (
	// Offered is a server fixed to its generations, for a program that starts it later and more than once.
	Offered = launch.Served
	// Connection is a session with an offered server.
	Connection = launch.Connection
	// SessionOptions says what to do with what a server sends unasked.
	SessionOptions = mcpconn.Options
	// Session is what a Connection can do with its server.
	Session = mcpconn.Session
	// SessionInfo is what a server said of itself in its handshake.
	SessionInfo = mcpconn.Info
)

// OfferOptions selects a profile's servers and the named ones, or without either all that the project sees.
type OfferOptions struct {
	Names   []string
	Profile string
	Project Project
}

// Offering is a selection of servers, as they stand in one project.
type Offering struct {
	Project string
	Servers []*Offered
}

// Offer fixes a selection to its current generations, as a gateway needs it. It starts and writes nothing.
func (m *Manager) Offer(ctx context.Context, options OfferOptions) (Offering, error) {
	dir, err := m.service.FindProject(options.Project)
	if err != nil {
		return Offering{}, err
	}
	servers, err := m.service.Serve(ctx, server.Selection{Names: options.Names, Profile: options.Profile}, dir)
	return Offering{Project: dir, Servers: servers}, err
}

// SelectionDigest covers the servers' names, revisions and generations, as the digest of Resolve does.
func SelectionDigest(servers []*Offered) string { return launch.SelectionDigest(servers) }

// LoginOptions adjusts a login.
type LoginOptions struct {
	Project Project
	// Visit is given the page on which the user must consent, to show or open.
	// It is required, and must not wait for the user.
	Visit func(page string)
	// Port is the loopback port that the browser comes back to. Zero takes a free one.
	Port int
	// Scopes replace those that the server suggests.
	Scopes []string
	// ClientID and ClientSecret name a client that was registered by hand, for
	// a server without dynamic registration.
	ClientID, ClientSecret string
	// ClientMetadataURL is a client ID metadata document, used where the server takes one in place of a registration.
	ClientMetadataURL string
}

// Login gets OAuth tokens for a remote server, given by name or URL, and stores
// them. It waits for the user's consent until ctx ends.
func (m *Manager) Login(ctx context.Context, server string, options LoginOptions) error {
	project, err := m.service.FindProject(options.Project)
	if err != nil {
		return err
	}
	return m.service.Login(ctx, server, project, oauth.Options{
		Visit: options.Visit, Port: options.Port, Scopes: options.Scopes, ClientID: options.ClientID, ClientSecret: options.ClientSecret,
		ClientMetadataURL: options.ClientMetadataURL,
	})
}

// Logout deletes the tokens of a remote server, given by name or URL, and reports whether there were any.
func (m *Manager) Logout(ctx context.Context, server string, project Project) (bool, error) {
	dir, err := m.service.FindProject(project)
	if err != nil {
		return false, err
	}
	return m.service.Logout(ctx, server, dir)
}

type (
	// Secret says where one of a server's variables comes from. It never holds the value.
	Secret = upkeep.Secret
	// SecretRequest sets one variable of one server, which need not be prepared yet.
	SecretRequest = upkeep.SecretRequest
	// ShellSecret is a required variable that only this process's environment has.
	ShellSecret = upkeep.ShellSecret
)

// SetSecret keeps a secret for one server, which gets it from its next start on.
func (m *Manager) SetSecret(ctx context.Context, request SecretRequest) (Secret, error) {
	return upkeep.SetSecret(ctx, m.service.Launcher, request)
}

// AllowSecrets gives a server's secrets to the change that a result's Withheld names, when it is made again.
func (m *Manager) AllowSecrets(ctx context.Context, name, change string, project Project) error {
	return upkeep.AllowSecrets(ctx, m.service.Launcher, name, change, project)
}

// Secrets lists what is kept under a name or, without one, under all.
func (m *Manager) Secrets(ctx context.Context, name string) ([]Secret, error) {
	return upkeep.Secrets(ctx, m.service.Launcher, name)
}

// RemoveSecret deletes a stored secret.
func (m *Manager) RemoveSecret(ctx context.Context, name, variable string, project Project) (Secret, error) {
	return upkeep.RemoveSecret(ctx, m.service.Launcher, name, variable, project)
}

// ShellSecrets finds what the named servers, or all, would lack under a desktop client or cron, though this process has it.
func (m *Manager) ShellSecrets(ctx context.Context, names []string, project Project) ([]ShellSecret, error) {
	dir, err := m.service.FindProject(project)
	if err != nil {
		return nil, err
	}
	return upkeep.ShellSecrets(ctx, m.service.Launcher, names, dir), nil
}
