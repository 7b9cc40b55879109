package sources

import (
	"archive/zip"
	"context"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpprep/mcpprep/internal/base/atomicfile"
	"github.com/mcpprep/mcpprep/internal/base/gitignore"
	"github.com/mcpprep/mcpprep/internal/base/process"
	"github.com/mcpprep/mcpprep/internal/base/text"
	"github.com/mcpprep/mcpprep/internal/server"
	"github.com/mcpprep/mcpprep/sources/internal/tree"
)

// By the time that a capture travels, its directory may have gone or changed. So what git ignored in it is noted beside it.
const ignoredSuffix = ".ignored"

// noteIgnored notes nothing where git can't say, which stops only the capture's travel.
func (f Finder) noteIgnored(ctx context.Context, dir, sum string) error {
	checkout, unread := tree.ReadCheckout(ctx, dir)
	if unread != nil {
		return context.Cause(ctx)
	}
	archive, err := f.openCapture(sum)
	if err != nil {
		return err
	}
	defer archive.Close()
	noted, isNoted := f.notedIgnored(sum)
	if ignored := ignoredIn(ctx, dir, checkout, &archive.Reader, noted); !isNoted || !slices.Equal(ignored, noted) {
		return f.writeIgnored(sum, ignored)
	}
	return nil
}

// NoteReceived records that another home has sent a capture, and so has left its private files out.
func (f Finder) NoteReceived(sum string) error {
	if _, isNoted := f.notedIgnored(sum); isNoted {
		return nil
	}
	return f.writeIgnored(sum, nil)
}

func (f Finder) writeIgnored(sum string, ignored []string) error {
	artifact, err := f.Store.Artifact(sum)
	if err != nil {
		return err
	}
	return atomicfile.Write(artifact.Path+ignoredSuffix, []byte(strings.Join(ignored, "\x00")), 0o644)
}

func (f Finder) notedIgnored(sum string) (ignored []string, isNoted bool) {
	artifact, err := f.Store.Artifact(sum)
	if err != nil {
		return nil, false
	}
	note, err := os.ReadFile(artifact.Path + ignoredSuffix)
	return strings.FieldsFunc(string(note), func(r rune) bool { return r == 0 }), err == nil
}

// ignoredIn returns, sorted, the captured files that were ignored earlier or are now. Only adding one to git ends that.
func ignoredIn(ctx context.Context, dir string, checkout tree.Checkout, archive *zip.Reader, earlier []string) []string {
	ignored := slices.Concat(earlier, ignoredByGit(ctx, dir, checkout, archive.File), ignoredWithin(archive))
	return server.SortedSet(slices.DeleteFunc(ignored, checkout.Tracks))
}

// ignoredWithin goes by the captured .gitignore files, which also speak where git doesn't: outside a
// repository, in one that is nested, and in a directory that is ignored as a whole.
func ignoredWithin(archive *zip.Reader) (ignored []string) {
	type scope struct {
		rules     *gitignore.Rules
		isIgnored bool
	}
	linesIn := func(dir string) string {
		lines, _ := fs.ReadFile(archive, path.Join(dir, ".gitignore")) // Most have none.
		return string(text.WithoutMark(lines))
	}
	scopes := map[string]scope{".": {rules: new(gitignore.Rules).With("", linesIn("."))}}
	var enter func(dir string) scope
	enter = func(dir string) scope {
		if _, known := scopes[dir]; !known {
			outer := enter(path.Dir(dir))
			scopes[dir] = scope{outer.rules.With(dir+"/", linesIn(dir)), outer.isIgnored || outer.rules.Ignores(dir, true)}
		}
		return scopes[dir]
	}
	for _, file := range archive.File {
		if around := enter(path.Dir(file.Name)); around.isIgnored || around.rules.Ignores(file.Name, false) {
			ignored = append(ignored, file.Name)
		}
	}
	return ignored
}

func ignoredByGit(ctx context.Context, dir string, checkout tree.Checkout, files []*zip.File) (ignored []string) {
	if len(checkout) == 0 {
		return nil
	}
	var gone []string
	for _, file := range files {
		_, known := checkout[file.Name]
		for up := path.Dir(file.Name); !known && up != "."; up = path.Dir(up) {
			_, known = checkout[up+"/"] // Another repository is listed as a whole.
		}
		if known {
			continue
		}
		if _, err := os.Lstat(filepath.Join(dir, file.Name)); err == nil {
			ignored = append(ignored, file.Name)
		} else {
			gone = append(gone, "./"+file.Name)
		}
	}
	for some := range slices.Chunk(gone, 200) {
		// It fails if it ignores none.
		listing, _ := process.Git(ctx, dir, append([]string{"-c", "core.quotePath=false", "check-ignore", "--"}, some...)...)
		for line := range strings.Lines(string(listing)) {
			ignored = append(ignored, path.Clean(strings.TrimSuffix(line, "\n")))
		}
	}
	return ignored
}
