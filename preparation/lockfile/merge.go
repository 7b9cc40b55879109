package lockfile

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpprep/mcpprep/internal/base/digest"
	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/base/text"
	"github.com/mcpprep/mcpprep/internal/server"
)

// merge joins the sides of a conflicted file, a whole server at a time. One that
// both sides changed is an error, unless it is among those that the caller will replace.
func merge(ctx context.Context, project string, replaced []string) (merged File, notes []string, err error) {
	texts, err := readSides(ctx, project)
	if err != nil {
		return File{}, nil, err
	}
	var files [3]File
	knowsBase := texts[base] != nil
	for side, data := range texts {
		files[side], err = parse(Path(project), data)
		if err != nil && side != base {
			return File{}, nil, fault.New(fault.Invalid, "invalid-lock-file", "a side of the merge conflict can't be read: %w", err).
				WithHint("Take one side, then run mcpprep lock NAME for the servers of the other.")
		}
		if err != nil && len(data) > 0 { // zdiff3's markers don't give it whole, and after a criss-cross merge it has its own.
			files[base], knowsBase = New(), false
		}
	}
	merged = New()
	var disputed, doubtful []string
	for _, name := range server.SortedSet(slices.Concat(files[ours].Names(), files[theirs].Names())) {
		same := func(a, b int) bool { return digest.JSON(files[a].Servers[name]) == digest.JSON(files[b].Servers[name]) }
		side := ours
		switch {
		case same(ours, theirs) || same(theirs, base):
		case same(ours, base):
			side = theirs
		case !slices.Contains(replaced, name):
			disputed = append(disputed, name)
		case !files[ours].has(name):
			side = theirs
		}
		if files[side].has(name) {
			merged.Servers[name] = files[side].Servers[name]
		}
		if !knowsBase && files[ours].has(name) != files[theirs].has(name) && !slices.Contains(replaced, name) {
			doubtful = append(doubtful, name)
		}
	}
	if len(disputed) > 0 {
		return File{}, nil, dispute(disputed, replaced, files)
	}
	if len(doubtful) > 0 {
		notes = append(notes, fmt.Sprintf("Only one side has %s, and git no longer knows which side changed. If one was removed: mcpprep lock --remove NAME",
			strings.Join(doubtful, ", ")))
	}
	return merged, notes, nil
}

func dispute(names, replaced []string, files [3]File) error {
	described := slices.Clone(names)
	var choices string
	for i, name := range names {
		release := func(side int) string {
			if files[side].has(name) {
				return text.Line(files[side].Servers[name].Definition.Release(), 80)
			}
			return "removed"
		}
		if a, b := release(ours), release(theirs); a == b || a == "" || b == "" {
			continue
		}
		described[i] += " (ours " + release(ours) + ", theirs " + release(theirs) + ")"
		for _, side := range []int{ours, theirs} {
			if !files[side].has(name) {
				choices += "\nOr, to drop " + name + ": mcpprep lock --remove " + name
			} else if command := files[side].Servers[name].prepareCommand(name); command != "" {
				choices += "\nFor " + release(side) + ", first: " + command
			}
		}
	}
	return fault.New(fault.Conflict, "lock-conflict", "both sides of the merge changed %s", strings.Join(described, " and ")).
		WithHint("Prepare what it should be, and this merges the rest: mcpprep lock %s%s", strings.Join(slices.Concat(replaced, names), " "), choices)
}
