// Package packing is the pack command: it chooses servers, and writes their definitions and installations into one file.
package packing

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/mcpprep/mcpprep/generations/manifest"
	"github.com/mcpprep/mcpprep/generations/pack"
	"github.com/mcpprep/mcpprep/installations"
	"github.com/mcpprep/mcpprep/internal/base/atomicfile"
	"github.com/mcpprep/mcpprep/internal/base/digest"
	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/base/text"
	"github.com/mcpprep/mcpprep/internal/launch"
	"github.com/mcpprep/mcpprep/internal/server"
	"github.com/mcpprep/mcpprep/preparation/lockfile"
	"github.com/mcpprep/mcpprep/sources"
)

// Request says what to write into a pack.
type Request struct {
	// Names are packed as they are prepared now. None means the project's locked servers or, without a lock file, every enabled one.
	Names  []string
	Output string
}

// Packed describes a pack that was written.
type Packed struct {
	Path string `json:"path"`
	// Digest is that of the whole file.
	Digest  string   `json:"digest"`
	Size    int64    `json:"size"`
	Servers []string `json:"servers"`
	// Warnings say what stayed behind.
	Warnings []string `json:"warnings,omitempty"`
}

// contents is what goes into a pack.
type contents struct {
	lockfile.File
	// programs has each server's installation, by name.
	programs map[string]manifest.Program
	// private has the files of each server's source that stay behind.
	private map[string][]string
}

func newContents(file lockfile.File) contents {
	return contents{file, map[string]manifest.Program{}, map[string][]string{}}
}

// Pack replaces the output file whole, or not at all.
func Pack(ctx context.Context, l launch.Launcher, request Request, project string) (Packed, error) {
	path, err := outputPath(request.Output)
	if err != nil {
		return Packed{}, err
	}
	chosen, err := choose(ctx, l, request.Names, project)
	if err != nil {
		return Packed{}, err
	}
	packed := Packed{Path: path, Servers: chosen.Names()}
	err = atomicfile.Create(filepath.Dir(path), 0o644, func(file *os.File) (string, error) {
		return filepath.Base(path), chosen.write(ctx, pack.NewWriter(file, l.Store), &packed)
	})
	return packed, err
}

func outputPath(output string) (string, error) {
	if output == "" || output == "-" {
		return "", fault.New(fault.Invalid, "usage", "a pack needs a file to be written to").WithHint("Add --output servers%s", pack.Extension)
	}
	if target, err := filepath.EvalSymlinks(output); err == nil {
		output = target
	}
	info, err := os.Lstat(output)
	if _, noDir := os.Stat(filepath.Dir(output)); errors.Is(noDir, fs.ErrNotExist) || err == nil && !info.Mode().IsRegular() {
		return "", fault.New(fault.Invalid, "usage", "%s is no place for a file", output).WithHint("Give --output a file's name, in a directory that exists.")
	}
	return filepath.Abs(output)
}

func choose(ctx context.Context, l launch.Launcher, names []string, project string) (contents, error) {
	if len(names) == 0 && project != "" {
		if file, err := lockfile.Read(project); err == nil {
			return asLocked(ctx, l, file, project)
		} else if !fault.HasReason(err, "no-lock-file") {
			return contents{}, err
		}
	}
	var err error
	if len(names) == 0 {
		names, err = l.Catalog.Preparable(ctx, project)
	}
	if err != nil {
		return contents{}, err
	}
	chosen := newContents(lockfile.New())
	for _, name := range server.SortedSet(names) {
		plan, err := l.Runnable(ctx, name, project, launch.Resolved{})
		if err != nil {
			return contents{}, err
		}
		name = plan.Entry.Name
		if chosen.Servers[name], err = lockfile.ForPack(l, plan, project); err != nil {
			return contents{}, err
		}
		chosen.programs[name] = plan.Manifest.Program
		if chosen.private[name], err = (sources.Finder{Store: l.Store}).Private(ctx, plan.Entry); err != nil {
			return contents{}, err
		}
	}
	return chosen, nil
}

// asLocked takes the file's own definitions, and refuses an installation that sync --from would.
func asLocked(ctx context.Context, l launch.Launcher, file lockfile.File, project string) (contents, error) {
	chosen := newContents(file)
	if err := file.CheckShareable(); err != nil {
		return chosen, err
	}
	for _, name := range file.Names() {
		locked := file.Servers[name]
		if !installations.Travels(locked.Definition.Installation) {
			continue
		}
		entry, err := l.Catalog.Lookup(ctx, project, name)
		if err != nil && !fault.Is(err, fault.NotFound) {
			return chosen, err
		}
		if err == nil {
			chosen.programs[name] = l.ProgramOf(ctx, entry)
		}
		if !builtFrom(l, chosen.programs[name], locked) {
			return chosen, fault.New(fault.NotPrepared, "not-synced", "%s is not prepared as %s has it", name, lockfile.Name).
				WithHint("Run mcpprep sync, or record what is prepared with mcpprep lock.")
		}
		if chosen.private[name], err = (sources.Finder{Store: l.Store}).Private(ctx, entry); err != nil {
			return chosen, err
		}
	}
	return chosen, nil
}

func builtFrom(l launch.Launcher, program manifest.Program, locked lockfile.Server) bool {
	record, err := l.Manifests.Installation(program.Generation)
	if err != nil || !pack.SameRecipe(record.Recipe, *locked.Definition.Normalize().Installation) {
		return false
	}
	var own lockfile.Server
	if artifact, err := l.Store.Artifact(program.Lock); err == nil {
		lock, _ := os.ReadFile(artifact.Path)
		_ = own.SetDependencies(lock) // If that fails, they differ.
	}
	return lockDigest(own) == lockDigest(locked)
}

// lockDigest names a server's dependency lock as sync retains it.
func lockDigest(locked lockfile.Server) string {
	if lock, _ := locked.DependencyLock(); lock != nil {
		return digest.Bytes(lock)
	}
	return ""
}

func (c contents) write(ctx context.Context, w *pack.Writer, packed *Packed) error {
	if len(c.Servers) == 0 {
		return fault.New(fault.NotFound, "unknown-server", "there is no server to pack").WithHint("Prepare one first: mcpprep prepare SPEC")
	}
	for _, name := range c.Names() {
		definition := c.Servers[name].Definition
		if !installations.Travels(definition.Installation) {
			if !definition.IsRemote() {
				packed.Warnings = append(packed.Warnings, name+" has no files of its own, so the pack holds only its definition")
			}
			continue
		}
		withheld, err := w.Add(ctx, name, c.programs[name].Generation, lockDigest(c.Servers[name]), c.private[name]...)
		if err != nil {
			problem := fault.From(err)
			problem.Message = name + " can't be packed: " + problem.Message
			return problem
		}
		if len(withheld) > 0 {
			packed.Warnings = append(packed.Warnings, name+" goes without "+text.Line(strings.Join(withheld, ", "), 200)+", which may hold data, a secret or a registry's address")
		}
	}
	definitions, err := c.Bytes()
	if err == nil {
		packed.Digest, packed.Size, err = w.Close(definitions)
	}
	return err
}
