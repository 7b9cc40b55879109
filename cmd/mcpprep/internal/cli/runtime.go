package cli

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/mcpprep/mcpprep"
	"github.com/mcpprep/mcpprep/internal/base/fault"
)

func runtimeCommand() *cli.Command {
	return &cli.Command{
		Name:  "runtime",
		Usage: "see what running hosts have loaded; reconnect or reload them",
		Subcommands: []*cli.Command{
			{Name: "status", Usage: "show a host's connections; without a target, every gateway's", Flags: hostFlags(), Action: onHost(runtimeStatus)},
			{Name: "capabilities", Usage: "show the scopes that a host supports", Flags: hostFlags(), Action: onHost(runtimeCapabilities)},
			{Name: "reload", Usage: "move a host to the current generations; without a target, every gateway", Flags: hostFlags(), Action: onHost(runtimeReload)},
			{
				Name:  "reconnect",
				Usage: "start a host's servers afresh, from the generations that it has",
				Description: `mcpprep runtime reconnect --target '{"id":"5f0c21aa","server":"memory"}' --scope server \
  --operation-id first --expected-selection-digest sha256:...`,
				Flags: append(hostFlags(),
					&cli.StringFlag{Name: "operation-id", Usage: "send at most once under `ID`"},
					&cli.StringFlag{Name: "expected-selection-digest", Usage: "send nothing unless the host's selection has `DIGEST`"}),
				Action: onHost(runtimeReconnect),
			},
			{Name: "operation", Usage: "show a reconnect's receipt", ArgsUsage: "ID", Action: takesOne("ID", runtimeOperation)},
		},
	}
}

func hostFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "connector", Value: "gateway", Usage: "reach the host through `CONNECTOR`: gateway or exec:PATH"},
		&cli.StringFlag{Name: "target", Usage: "the host, as `JSON`, @PATH or @-"},
		&cli.StringFlag{Name: "options", Usage: "the connector's options, as `JSON`, @PATH or @-"},
		&cli.StringFlag{Name: "scope", Usage: "touch no more than `SCOPE`: server, session or process"},
		&cli.DurationFlag{Name: "timeout", Usage: "stop waiting after `DURATION`, with exit status 4", DefaultText: "10s to ask, 2m to change"},
	}
}

// hostCall is a command line that names a host.
type hostCall struct {
	*call
	connector mcpprep.Connector
	request   mcpprep.RuntimeRequest
}

func onHost(do func(context.Context, hostCall) error) cli.ActionFunc {
	return takesNone(func(c *call) (err error) {
		h := hostCall{call: c, request: mcpprep.RuntimeRequest{
			Scope:                   mcpprep.RuntimeScope(c.String("scope")),
			OperationID:             c.String("operation-id"),
			ExpectedSelectionDigest: c.String("expected-selection-digest"),
		}}
		if h.request.Target, err = c.jsonFlag("target"); err != nil {
			return err
		}
		if h.request.Options, err = c.jsonFlag("options"); err != nil {
			return err
		}
		if h.connector, err = c.manager.Connector(c.String("connector")); err != nil {
			return err
		}
		ctx, stop := c.interruptible()
		defer stop()
		ctx, cancel := c.withTimeout(ctx)
		defer cancel()
		return do(ctx, h)
	})
}

func (h hostCall) namesNoGateway() bool {
	return h.String("connector") == "gateway" && !h.IsSet("target") && !h.IsSet("options")
}

func runtimeCapabilities(ctx context.Context, h hostCall) error {
	capabilities, err := h.manager.RuntimeCapabilities(ctx, h.connector, h.request)
	return h.answer(capabilities, err, func() {
		for _, scope := range capabilities.Scopes {
			h.say("reconnect --scope %s", scope)
		}
		if capabilities.Reload {
			h.say("reload")
		}
	})
}

func runtimeStatus(ctx context.Context, h hostCall) error {
	if !h.namesNoGateway() {
		return h.showHost(h.manager.RuntimeStatus(ctx, h.connector, h.request))
	}
	if _, err := h.manager.RuntimeCapabilities(ctx, h.connector, h.request); err != nil {
		return err
	}
	return h.showGateways(h.manager.Gateways(ctx))
}

func runtimeReload(ctx context.Context, h hostCall) error {
	if !h.namesNoGateway() || h.IsSet("scope") { // every gateway is wider than any scope
		return h.showHost(h.manager.Reload(ctx, h.connector, h.request))
	}
	gateways, err := h.manager.ReloadGateways(ctx)
	if err := h.showGateways(gateways, err); err != nil {
		return err
	}
	for _, status := range gateways {
		if status.Error != nil {
			return statusFor(status.Error.Code)
		}
	}
	return nil
}

func (h hostCall) showGateways(gateways []mcpprep.RuntimeStatus, err error) error {
	return h.answer(listed("gateways", gateways), err, func() {
		if len(gateways) == 0 {
			h.say("No gateway is running.")
		}
		for i, status := range gateways {
			if i > 0 {
				h.say("")
			}
			h.describeHost(status)
		}
	})
}

func (h hostCall) showHost(status mcpprep.RuntimeStatus, err error) error {
	return h.answer(status, err, func() { h.describeHost(status) })
}

func (h hostCall) describeHost(status mcpprep.RuntimeStatus) {
	if status.Target != nil {
		h.say("Target:    %s", status.Target)
	}
	if status.Error != nil {
		explain(h.stdout, "Error:     ", status.Error)
		return
	}
	if status.PID != 0 {
		h.say("Process:   %d", status.PID)
	}
	if status.Project != "" {
		h.say("Project:   %s", status.Project)
	}
	h.say("Selection: %s", cmp.Or(status.SelectionDigest, "unknown"))
	var rows [][]string
	outdated := status.PreparedDigest != "" && status.PreparedDigest != status.SelectionDigest
	for _, connection := range status.Connections {
		notes := slices.Clone(connection.Warnings)
		if connection.Error != nil {
			headline, _, _ := strings.Cut(connection.Error.Message, "\n")
			notes = append(notes, headline)
		}
		if connection.Outdated {
			notes, outdated = append(notes, "outdated"), true
		}
		rows = append(rows, []string{connection.Name, string(connection.State), connection.Version, strings.Join(notes, "; ")})
	}
	h.tableOr("It has no servers.", "NAME STATE VERSION NOTES", rows)
	if outdated {
		h.say("What is prepared has changed since. Move to it with: mcpprep runtime reload")
	}
}

func runtimeReconnect(ctx context.Context, h hostCall) error {
	return h.showReceipt(h.manager.Reconnect(ctx, h.connector, h.request))
}

func runtimeOperation(c *call, id string) error {
	return c.showReceipt(c.manager.Operation(id))
}

// showReceipt always prints a receipt that exists, whatever the exit status.
func (c *call) showReceipt(receipt mcpprep.Receipt, err error) error {
	document := struct {
		mcpprep.Receipt
		Error *mcpprep.Error `json:"error"`
	}{receipt, fault.From(receipt.Err())}
	err = c.answer(document, err, func() {
		c.say("%s: %s", receipt.OperationID, receipt.Status)
		if document.Error != nil {
			explain(c.stderr, "mcpprep: ", document.Error)
		}
	})
	if err == nil && document.Error != nil {
		return statusFor(document.Error.Code)
	}
	return err
}
