package hosts

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/mcpprep/mcpprep/internal/base/disk"
	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/base/rawjson"
	"github.com/mcpprep/mcpprep/internal/base/strictjson"
)

const (
	gatewayName     = "gateway"
	socketExtension = ".sock"
	// maxSocketPath is macOS's limit, which is a little under Linux's.
	maxSocketPath = 103

	reasonUnknownGateway = "unknown-gateway"
	listHint             = "`mcpprep runtime status` lists the running gateways and their targets."
)

// gatewayTarget is the target that the gateway connector takes.
type gatewayTarget struct {
	ID string `json:"id"`
	// Server is needed for the scope server.
	Server string `json:"server,omitempty"`
}

// Gateways finds a home's running gateways, each of which listens on a socket there.
type Gateways struct {
	dir string
}

// NewGateways returns the gateways of home, which need not exist.
func NewGateways(home string) Gateways { return Gateways{filepath.Join(home, "gateways")} }

// List returns the status of every running gateway. One that doesn't answer has an Error.
func (g Gateways) List(ctx context.Context) ([]Status, error) {
	return g.each(ctx, AskStatus)
}

// ReloadAll reloads every running gateway. One that fails has an Error.
func (g Gateways) ReloadAll(ctx context.Context) ([]Status, error) {
	return g.each(ctx, Reload)
}

func (g Gateways) each(ctx context.Context, ask func(context.Context, Connector, Request) (Status, error)) ([]Status, error) {
	ids, err := g.ids()
	statuses := make([]Status, len(ids))
	var asking sync.WaitGroup
	for i, id := range ids {
		asking.Go(func() {
			target, _ := json.Marshal(gatewayTarget{ID: id})
			status, err := ask(ctx, g.connector(), Request{Target: target})
			status.Target, status.Error = target, fault.From(err)
			statuses[i] = status.normalize()
		})
	}
	asking.Wait()
	return slices.DeleteFunc(statuses, func(status Status) bool {
		return status.Error != nil && status.Error.Reason == reasonUnknownGateway
	}), err
}

func (g Gateways) ids() (ids []string, err error) {
	files, err := os.ReadDir(g.dir)
	for _, file := range files {
		if id, ok := strings.CutSuffix(file.Name(), socketExtension); ok {
			ids = append(ids, id)
		}
	}
	return ids, disk.IgnoreMissing(err)
}

func (g Gateways) connector() Connector { return gatewayConnector{wire{gatewayName, g.exchange}} }

type gatewayConnector struct{ wire }

// Capabilities without a target are those of a gateway of this release.
func (c gatewayConnector) Capabilities(ctx context.Context, request Request) (Capabilities, error) {
	if len(rawjson.Decode[map[string]any](request.Target)) == 0 {
		return gatewayCapabilities(), nil
	}
	return c.wire.Capabilities(ctx, request)
}

// A gateway's process belongs to its client, so only that can restart it.
func gatewayCapabilities() Capabilities {
	return Capabilities{Scopes: []Scope{ScopeServer, ScopeSession}, Reload: true}
}

func (g Gateways) exchange(ctx context.Context, request message) ([]byte, error) {
	target, err := targetOf(request.Request)
	if err != nil {
		return nil, unsent{err}
	}
	conn, err := g.dial(ctx, target.ID)
	if err != nil {
		return nil, unsent{err}
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	if err := json.NewEncoder(conn).Encode(request); err != nil {
		return nil, err
	}
	answer, err := io.ReadAll(io.LimitReader(conn, maxAnswerBytes))
	if err != nil || len(answer) == 0 {
		return nil, fault.New(fault.Failed, "connector-failed", "the gateway %s ended without an answer", target.ID).WithHint(listHint)
	}
	return answer, nil
}

func targetOf(request Request) (target gatewayTarget, err error) {
	if err := strictjson.Decode("the target", request.Target, &target); err != nil {
		return target, err
	}
	if target.ID == "" || strings.Trim(target.ID, "0123456789abcdef") != "" {
		return target, fault.New(fault.Invalid, "invalid-target", `the target needs a gateway's id, as in {"id":"5f0c21aa"}`).WithHint(listHint)
	}
	return target, strictjson.Decode("the options", request.Options, &struct{}{})
}

func (g Gateways) dial(ctx context.Context, id string) (conn net.Conn, err error) {
	err = g.withSocket(id, func(path string) error {
		conn, err = new(net.Dialer).DialContext(ctx, "unix", path)
		return err
	})
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ECONNREFUSED) {
		return nil, fault.New(fault.NotFound, reasonUnknownGateway, "no gateway %s is running", id).WithHint(listHint)
	}
	return conn, err
}

func (g Gateways) socket(id string) string { return filepath.Join(g.dir, id+socketExtension) }

// withSocket calls use with a path to a gateway's socket that the kernel takes, however deep the home lies.
func (g Gateways) withSocket(id string, use func(path string) error) error {
	if len(g.socket(id)) <= maxSocketPath {
		return use(g.socket(id))
	}
	shortcut, err := os.MkdirTemp("/tmp", "mcpprep-") // $TMPDIR may be as deep
	if err != nil {
		return err
	}
	defer os.RemoveAll(shortcut)
	near := Gateways{filepath.Join(shortcut, "gateways")}
	if err := os.Symlink(g.dir, near.dir); err != nil {
		return err
	}
	return use(near.socket(id))
}
