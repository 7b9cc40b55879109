package preparation

import (
	"slices"
	"strings"

	"github.com/mcpprep/mcpprep/generations/manifest"
	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/base/text"
	"github.com/mcpprep/mcpprep/internal/catalog"
	"github.com/mcpprep/mcpprep/internal/clients"
	"github.com/mcpprep/mcpprep/internal/server"
)

// Gate stands between a passing probe and the switch. Its zero value lets everything through.
type Gate struct {
	// Hold, if set, is why the name keeps its definition in any case.
	Hold string
	// Review holds a change that a person should see first.
	Review bool
	// Shown, if set, digests the tools that a person saw. Any others are held.
	Shown string
	// Only, unless nil, fails tools whose digest starts with none of these. It is for a
	// definition that is in use, where publishing a manifest would pin them.
	Only []string
	// Locked, unless nil, has each tool's digest by name. Other tools fail, or with AcceptOthers earn a warning.
	Locked       map[string]string
	AcceptOthers bool
	// AllScripts fails an installation that left out install scripts.
	AllScripts bool
}

// change is how a build differs from what is in use.
type change struct {
	built
	// before holds the tools in use, where they differ.
	before []server.Tool
	tools  []server.ToolChange
	// userData lists what the server wrote into the installation and a switch would have to keep in two versions.
	userData []string
}

func (w *work) compare(b built) (change, error) {
	c := change{built: b, userData: w.data.Clashes(b.Build)}
	if only := w.goal.Gate.Only; only != nil && !slices.ContainsFunc(only, func(start string) bool { return strings.HasPrefix(b.Manifest.Proof.ToolsDigest, start) }) {
		return c, fault.New(fault.Conflict, "tools-changed", "%s now lists tools that you may not have seen", b.Entry.Name).
			WithHint("See them, and how to accept them: mcpprep status %s --check", b.Entry.Name)
	}
	if was, is := b.InUse.Proof, b.Manifest.Proof; was != nil && is != nil && was.ToolsDigest != is.ToolsDigest {
		_, before, err := w.Manifests.ReadWithReport(b.InUse.Key)
		if err != nil {
			return c, err
		}
		c.before, c.tools = before.Tools, server.Compare(before.Tools, b.report.Tools)
	}
	return c, nil
}

// awaitsPerson returns why a change must wait for approval, or "".
func (g Gate) awaitsPerson(c change) catalog.HoldReason {
	switch {
	case g.Shown != "" && c.Manifest.Proof.ToolsDigest != g.Shown:
		return catalog.ToolsChanged
	case !g.Review:
		return ""
	case c.InUse.Proof == nil || c.Manifest.Proof == nil:
		return catalog.ToolsUnknown
	case len(c.tools) > 0:
		return catalog.ToolsChanged
	case len(c.userData) > 0:
		return catalog.UserData
	}
	return ""
}

// Every status reads what is held, so it has to stay small.
const maxHeldFiles = 20

func (c change) held(reason catalog.HoldReason) *catalog.Held {
	definition := c.Entry.Definition
	waiting := &catalog.Held{
		Version: definition.Release(), Definition: definition, Reason: reason,
		ToolsDigest: c.Manifest.Proof.ToolsDigest, Files: c.userData[:min(len(c.userData), maxHeldFiles)],
	}
	if len(c.tools) > 0 || reason == catalog.ToolsUnknown {
		waiting.Changes = server.Changes(c.before, c.report.Tools)
	}
	return waiting
}

func (g Gate) lockedTools() (tools []server.Tool) {
	for name, sum := range g.Locked {
		tools = append(tools, server.Tool{Name: name, Digest: sum})
	}
	return tools
}

func (g Gate) differsFromLock(published manifest.Manifest) bool {
	return g.Locked != nil && published.Proof != nil && published.Proof.ToolsDigest != server.ToolsDigest(g.lockedTools())
}

func (w *work) checkLockedTools(b built) error {
	gate := w.goal.Gate
	if !gate.differsFromLock(b.Manifest) {
		return nil
	}
	var names []string
	for _, change := range server.Compare(gate.lockedTools(), b.report.Tools) {
		names = append(names, change.Name)
	}
	listed := text.Line(strings.Join(names, ", "), 200)
	if gate.AcceptOthers {
		w.Warn("its tools differ from the locked ones (" + listed + "); record them with: mcpprep lock " + b.Entry.Name)
		return nil
	}
	accept := "mcpprep sync --accept-tools"
	if w.goal.Pack != nil {
		accept = "run the same command with --accept-tools"
	}
	return fault.New(fault.Conflict, "tools-changed", "its tools differ from the locked ones: %s", listed).
		WithHint("If that is expected here: %s", accept)
}

func scriptsWerePicked(skipped []string) error {
	if len(skipped) == 0 {
		return nil
	}
	return fault.New(fault.Unsupported, clients.PickedScripts, "its runner decides which install scripts run (%s), and a recipe runs all or none",
		text.Line(strings.Join(skipped, ", "), 120)).WithHint("Prepare it yourself, with or without --allow-scripts, and connect it.")
}
