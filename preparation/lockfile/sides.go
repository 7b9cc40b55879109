package lockfile

import (
	"context"
	"strings"

	"github.com/mcpprep/mcpprep/internal/base/process"
	"github.com/mcpprep/mcpprep/internal/base/text"
)

// The sides of a conflict, in the order of git's stages.
const (
	base = iota
	ours
	theirs
)

// sides holds a file's text on each side. The base is nil where it is unknown, and empty where there was no file.
type sides [3][]byte

// markers maps each conflict marker to the side that follows it. After the last, lines belong to all.
var markers = map[string]int{"<<<<<<<": ours, "|||||||": base, "=======": theirs, ">>>>>>>": allSides}

const allSides = -1

func marker(line string) (side int, isMarker bool) {
	side, isMarker = markers[line[:min(len(line), 7)]]
	return side, isMarker
}

func hasMarkers(data []byte) bool {
	for line := range strings.Lines(string(data)) {
		if _, isMarker := marker(line); isMarker {
			return true
		}
	}
	return false
}

// readSides asks git first: only the base tells a server that one side removed from one that the other added.
func readSides(ctx context.Context, project string) (sides, error) {
	git := func(args ...string) string {
		output, _ := process.Git(ctx, project, args...) // the markers remain
		return string(output)
	}
	const file = ":./" + Name
	for _, objects := range []func() [3]string{
		func() [3]string { return stages(git("ls-files", "--unmerged", "--", Name)) },
		func() [3]string { // The markers were committed.
			parents := strings.Fields(git("log", "-1", "--format=%P", "--", Name))
			if len(parents) != 2 || !hasMarkers([]byte(git("cat-file", "blob", "HEAD"+file))) {
				return [3]string{}
			}
			ancestor := strings.TrimSpace(git("merge-base", parents[0], parents[1]))
			if ancestor == "" {
				return [3]string{}
			}
			return [3]string{ancestor + file, parents[0] + file, parents[1] + file}
		},
		func() [3]string { // They were added.
			if !hasMarkers([]byte(git("cat-file", "blob", ":0"+file))) {
				return [3]string{}
			}
			return stages(git("ls-files", "--resolve-undo", "--", Name))
		},
	} {
		known := sides{base: {}}
		for side, object := range objects() {
			if object != "" {
				known[side] = []byte(git("cat-file", "blob", object))
			}
		}
		if len(known[ours]) > 0 && len(known[theirs]) > 0 || ctx.Err() != nil {
			return known, ctx.Err()
		}
	}
	data, err := text.ReadFile(Path(project), maxBytes)
	return splitAtMarkers(string(data)), err
}

// stages reads the lines "MODE OBJECT STAGE PATH" of git ls-files.
func stages(listing string) (objects [3]string) {
	for line := range strings.Lines(listing) {
		if fields := strings.Fields(line); len(fields) > 2 {
			if side := strings.Index("123", fields[2]); side >= 0 {
				objects[side] = fields[1]
			}
		}
	}
	return objects
}

func splitAtMarkers(marked string) (split sides) {
	within := allSides
	for line := range strings.Lines(marked) {
		if side, isMarker := marker(line); isMarker {
			within = side
			continue
		}
		for side := range split {
			if within == allSides || within == side {
				split[side] = append(split[side], line...)
			}
		}
	}
	if !strings.Contains(marked, "\n|||||||") {
		split[base] = nil
	}
	return split
}
