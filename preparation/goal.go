package preparation

import (
	"time"

	"github.com/mcpprep/mcpprep/generations/pack"
	"github.com/mcpprep/mcpprep/internal/catalog"
	"github.com/mcpprep/mcpprep/internal/indexes"
	"github.com/mcpprep/mcpprep/internal/server"
	"github.com/mcpprep/mcpprep/preparation/install"
)

// Goal asks that one name run one definition. It is plain data.
type Goal struct {
	// Found is the entry as it stood when the goal was made, or zero for a new name. The commit fails if it has changed since.
	Found server.Entry
	// Wanted holds the scope, name, definition and spec. Its recipe may still need pinning.
	Wanted server.Entry
	Cause  server.Cause
	Place
	Redo Redo
	Gate Gate

	// Lock, if set, is a dependency tree that was chosen elsewhere.
	Lock string
	// Pack, unless nil, is where a new installation comes from. With PackOptional, one that it lacks or that doesn't fit is installed as ever.
	Pack         *pack.File
	PackOptional bool
	// Cutoff, unless zero, keeps whatever was published after it out of a tree that is resolved now.
	Cutoff time.Time
	// RestoreData makes a rollback bring back the data that was kept at the switch.
	RestoreData bool
	// Runtime names the interpreter to use, now and later.
	Runtime string
	// Registry, unless zero, is where the packages come from, now and later. The installer's
	// settings fill in what it leaves open. MoveTo is the same for the server's own package: an address, or install.CurrentSettings.
	Registry server.Registry
	MoveTo   string
	// Access, unless zero, is a new way to reach the source.
	Access   catalog.Access
	Settings indexes.Settings
	// StepTimeout bounds each install or index step; zero means 30 minutes.
	StepTimeout time.Duration
	NoProbe     bool
	// Unattended means that no person set this process's PATH or chose its directory.
	Unattended bool

	// Notes begin the result's warnings.
	Notes []string
	// Retry is the command that asked for the goal, for hints to add to. It is zero where the name will do.
	Retry server.PrepareCommand
	// Sender says who wrote the definition, unless the person here did.
	Sender string
	// Again, if set, is the command line to run once a missing variable has its value.
	Again string
}

// Place is the project at hand. Unless the request named it, a changed definition indexes it only if it has no other.
type Place struct {
	Project string
	Named   bool
}

// Locate names the project in a command, if the request did.
func (p Place) Locate(command server.PrepareCommand) server.PrepareCommand {
	if p.Named {
		command.Project = p.Project
	}
	return command
}

// Redo says what to do again, of what has been done for the wanted definition.
type Redo int

const (
	// RedoDamaged looks at every installed file, and builds what is damaged or missing.
	RedoDamaged Redo = iota
	// RedoMissing trusts what is there.
	RedoMissing
	// RedoProbe probes a server that is ready, to approve its tools anew.
	RedoProbe
	// RedoBuild makes a new generation of the index or, without one, of the installation.
	RedoBuild
	// RedoAll is RedoBuild that keeps the indexer from seeing the previous index.
	RedoAll
	// RedoNothing only switches, to what was built before.
	RedoNothing
)

// changesSource reports whether the entry gets a new spec, or a new way to reach it. Neither changes its revision.
func (g Goal) changesSource() bool {
	return g.Wanted.Spec != "" && g.Wanted.Spec != g.Found.Spec || g.Access != (catalog.Access{}) || !g.Registry.IsZero() || g.MoveTo != ""
}

func (g Goal) order() install.Order {
	return install.Order{
		Found: g.Found, Wanted: g.Wanted, Cause: g.Cause, Lock: g.Lock, Runtime: g.Runtime, Cutoff: g.Cutoff, Registry: g.Registry, MoveTo: g.MoveTo,
		Pack: g.Pack, PackOptional: g.PackOptional,
		StepTimeout: g.StepTimeout, Unattended: g.Unattended, Rebuild: g.Redo == RedoBuild || g.Redo == RedoAll,
	}
}
