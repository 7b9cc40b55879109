package build

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/mcpprep/mcpprep/generations"
	"github.com/mcpprep/mcpprep/installations/internal/tool"
	"github.com/mcpprep/mcpprep/internal/base/archive"
	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/base/process"
	"github.com/mcpprep/mcpprep/internal/base/text"
	"github.com/mcpprep/mcpprep/internal/confine"
	"github.com/mcpprep/mcpprep/internal/server"
)

// Build is one directory being filled.
type Build struct {
	Installer *Installer
	Recipe    server.Recipe
	Runtime   server.Runtime
	Dir       string
	// PathDirs hold the installed programs, for setup commands to find.
	PathDirs  []string
	Installed Installed
	// Box, unless nil, is where every tool goes that may run the package's code.
	Box *tool.Box
	// Unpacked means that Dir came from a pack, and that only retained artifacts may complete it.
	Unpacked bool
}

// Installed is what installing found out, to be kept with the generation.
type Installed struct {
	// Lock is the digest of the artifact that gives the whole dependency tree.
	// It is empty where the recipe's source or version already fixes that.
	Lock string `json:"lock,omitempty"`
	// Artifacts lists every artifact needed to install this again, Lock included.
	Artifacts []string `json:"artifacts,omitempty"`
	// Native is set if the installation won't work with a runtime of another ABI.
	Native bool `json:"native,omitempty"`
	// Trimmed is set if a compiled program holds no path of the machine that built it.
	Trimmed bool `json:"trimmed,omitempty"`
	// SkippedScripts names the packages whose install scripts were not run.
	SkippedScripts []string `json:"skipped_scripts,omitempty"`
	Warnings       []string `json:"warnings,omitempty"`
}

// Warn records what the user should know about this installation.
func (b *Build) Warn(format string, args ...any) {
	b.Installed.Warnings = append(b.Installed.Warnings, text.Line(fmt.Sprintf(format, args...), 400))
}

// Needs records an artifact without which this can't be installed again.
func (b *Build) Needs(sum string) {
	if !slices.Contains(b.Installed.Artifacts, sum) {
		b.Installed.Artifacts = append(b.Installed.Artifacts, sum)
	}
}

// Retain stores content as an artifact that this installation needs, and returns its digest.
func (b *Build) Retain(content io.Reader) (string, error) {
	artifact, err := b.Installer.Store.Retain(content)
	if err == nil {
		b.Needs(artifact.Digest)
	}
	return artifact.Digest, err
}

// RetainLock stores the lock that installing resolved.
func (b *Build) RetainLock(lock []byte) (err error) {
	b.Installed.Lock, err = b.Retain(bytes.NewReader(lock))
	return err
}

// GivenLock reads the lock that the recipe names.
func (b *Build) GivenLock() ([]byte, error) {
	artifact, err := b.Installer.Store.Artifact(b.Recipe.Lock)
	if err != nil {
		return nil, err
	}
	b.Installed.Lock = artifact.Digest
	b.Needs(artifact.Digest)
	return text.ReadFile(artifact.Path, MaxLock)
}

// InvalidLock says that a recipe's lock is not one for its package.
func InvalidLock(recipe server.Recipe) error {
	return fault.New(fault.Failed, "invalid-lock", "artifact %s is not a lock for %s", recipe.Lock, recipe.Label()).
		WithHint("Clear the installation's lock, so that its dependencies are resolved anew.")
}

// UnpackSource extracts the part of the recipe's source that lies in the directory under.
func (b *Build) UnpackSource(under string) error {
	source, err := b.Installer.OpenSource(b.Recipe)
	if err != nil {
		return err
	}
	defer source.Close()
	b.Needs(b.Recipe.Source)
	return source.Unpack(under, b.Dir)
}

// Setup runs the recipe's setup commands, if scripts are allowed.
func (b *Build) Setup(ctx context.Context) error {
	if len(b.Recipe.Setup) > 0 && !b.Recipe.AllowScripts {
		b.Installed.SkippedScripts = append(b.Installed.SkippedScripts, "setup")
		b.Warn("the setup commands were skipped, because scripts are not allowed (--allow-scripts)")
		return nil
	}
	for _, argv := range b.Recipe.Setup {
		command := b.Installer.Tool(argv[0], b.Dir).In(b.Box)
		command.Env = process.PrependPath(command.Env, slices.Concat(b.PathDirs, b.Runtime.PathDirs())...)
		// A shell expands the variable itself, which keeps the path out of its syntax.
		command.Env = process.Setenv(command.Env, "installation", b.Dir)
		args := slices.Clone(argv[1:])
		if argv[0] != "/bin/sh" {
			fill := strings.NewReplacer("${installation}", b.Dir)
			command.Path = fill.Replace(command.Path)
			for n := range args {
				args[n] = fill.Replace(args[n])
			}
		}
		if err := command.Run(ctx, args...); err != nil {
			return tool.Explain(err, "the setup of "+b.Recipe.Label()+" failed", tool.Symptom{
				Reason: "setup-failed", Hint: "Correct the installation's setup commands."})
		}
	}
	return nil
}

// NoProject says that a recipe's source lacks the file that makes it a project.
func NoProject(recipe server.Recipe, file string) error {
	return fault.New(fault.Failed, "no-project", "the source has no %s", filepath.Join(recipe.Path, file)).
		WithHint("Check the installation's path; mcpprep discover SOURCE lists what a source holds.")
}

// TrustHint is the way out of an error that arose because scripts are not allowed.
const TrustHint = "If you trust it, prepare it with --allow-scripts."

// Installer is what every ecosystem works with.
type Installer struct {
	// Store holds the artifacts that recipes name and that installing retains.
	Store *generations.Store
	// Log receives each command and its output, with secrets masked. It may be nil.
	Log io.Writer
	// Timeout bounds each call. Zero means 30 minutes.
	Timeout time.Duration
	// LookupWith is the runtime that Lookup and Pin use, if not the one on PATH.
	// It matters to Python, where it decides which releases can be had.
	LookupWith server.Runtime
	// Registry is where packages come from. Zero leaves that to the installer's own settings.
	Registry server.Registry
	// KeepAgeLimit means that the user didn't choose the recipe's Before, so an earlier limit in npm's settings stands.
	KeepAgeLimit bool
	// Previous is the directory of the installation that this one replaces, if any.
	Previous string
	// Quarantine, unless zero, is all that a package's code may do besides filling its directory.
	Quarantine confine.Policy
}

// Release is one published version of a package.
type Release struct {
	Version string `json:"version"`
	// Published is zero where the registry or its client doesn't say.
	Published time.Time `json:"published,omitzero"`
	// Withheld is a later version that the user's own settings for the installer don't allow yet.
	Withheld string `json:"withheld,omitempty"`
}

// Limit is how long one call may take.
func (i *Installer) Limit() time.Duration { return cmp.Or(i.Timeout, 30*time.Minute) }

// Tool returns a program that runs in dir, in this process's environment, and writes to the log.
func (i *Installer) Tool(path, dir string) tool.Tool {
	return tool.Tool{Path: path, Env: os.Environ(), Dir: dir, Log: cmp.Or(i.Log, io.Discard)}
}

// OpenSource opens the artifact that a recipe names as its source.
func (i *Installer) OpenSource(recipe server.Recipe) (archive.Archive, error) {
	artifact, err := i.Store.Artifact(recipe.Source)
	if err != nil {
		return archive.Archive{}, err
	}
	return archive.Open(artifact.Path)
}
