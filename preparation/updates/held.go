package updates

import (
	"context"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpprep/mcpprep/preparation"
	"github.com/mcpprep/mcpprep/preparation/probe"
	"github.com/mcpprep/mcpprep/sources/catalog"
)

const (
	// Every status reads what is held, so it has to stay small.
	maxDiffBytes = 64 << 10
	maxHeldFiles = 20
)

// Approve accepts a server's held update. If none is held, it pins the tools
// that the server lists now, which a remote one can change at any time.
func (j Job) Approve(ctx context.Context, name string) preparation.Outcome {
	servers, err := Select(ctx, j.Catalog, Request{Names: []string{name}}, j.Setting.Project)
	if err != nil {
		return failed(catalog.Entry{Name: name}, err)
	}
	server, shown := servers[0], servers[0].Tracking.Held
	if shown == nil {
		return j.repin(ctx, server.Entry)
	}
	// If the candidate has to be built again, it must still be what the user was shown.
	return j.prepareOrHold(ctx, j.task(server.Entry, shown.Definition, catalog.CauseApprove), func(candidate *preparation.Candidate) catalog.HoldReason {
		if candidate.Manifest().Proof.ToolsDigest != shown.ToolsDigest {
			return catalog.ToolsChanged
		}
		return ""
	})
}

func (j Job) repin(ctx context.Context, entry catalog.Entry) preparation.Outcome {
	task := j.task(entry, entry.Definition, catalog.CausePrepare)
	_, before := j.Plan(ctx, entry, task.Project)
	task.Reprobe = true
	outcome := j.Prepare(ctx, task, j.Observer)
	same := outcome.Generation == before.Generation && outcome.Difference.Empty()
	if outcome.Error == nil && before.Status == preparation.Prepared && same {
		outcome.Changed, outcome.Summary = false, "nothing is held, and it lists the pinned tools"
	}
	return outcome
}

func held(candidate *preparation.Candidate, reason catalog.HoldReason) *catalog.Held {
	definition := candidate.Entry.Definition
	return &catalog.Held{
		Version: definition.Release(), Definition: definition, Reason: reason,
		ToolsDigest: candidate.Manifest().Proof.ToolsDigest,
		Changes:     changes(candidate),
		Files:       candidate.UserData[:min(len(candidate.UserData), maxHeldFiles)],
	}
}

// changes spells the difference out, since nobody can approve a description without reading it.
func changes(candidate *preparation.Candidate) []catalog.ToolChange {
	var all []catalog.ToolChange
	for _, name := range candidate.Difference.Added {
		all = append(all, catalog.ToolChange{Action: "added", Name: name})
	}
	for _, name := range candidate.Difference.Removed {
		all = append(all, catalog.ToolChange{Action: "removed", Name: name})
	}
	for _, change := range candidate.Difference.Changed {
		all = append(all, catalog.ToolChange{Action: "changed", Name: change.Name, Detail: strings.Join(change.Fields, ", ")})
	}
	before, after, _ := candidate.Tools()
	was, is, room := byName(before), byName(after), maxDiffBytes
	for i, change := range all {
		if change.Action == "removed" {
			continue
		}
		old, current := was[change.Name], is[change.Name]
		if len(old)+len(current) <= maxDiffBytes && room > 0 {
			all[i].Diff = diff(old, current)
			room -= len(all[i].Diff)
		}
	}
	return all
}

func byName(tools []probe.Tool) map[string][]byte {
	raw := make(map[string][]byte, len(tools))
	for _, tool := range tools {
		raw[tool.Name] = tool.Raw
	}
	return raw
}

// diff returns the lines that differ between two tools' JSON, with one line of context.
func diff(before, after []byte) string {
	old, current := indented(before), indented(after)
	unified, _ := udiff.ToUnifiedDiff("", "", old, udiff.Lines(old, current), 1)
	var out strings.Builder
	for _, hunk := range unified.Hunks {
		for _, line := range hunk.Lines {
			out.WriteString(map[udiff.OpKind]string{udiff.Delete: "-", udiff.Insert: "+", udiff.Equal: " "}[line.Kind] + line.Content)
		}
	}
	return out.String()
}

func indented(raw []byte) string {
	value := jsontext.Value(raw).Clone()
	if value.Canonicalize(jsontext.CanonicalizeRawInts(false)) != nil || value.Indent(jsontext.WithIndent("  ")) != nil {
		return string(raw)
	}
	return string(value) + "\n"
}
