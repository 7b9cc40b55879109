// Package install is the engine's first two steps. It chooses a goal's registry, version and runtime, and finds,
// copies or builds its installation. Package installations runs the ecosystems' tools for it.
package install

import (
	"os"
	"path/filepath"
	"time"

	"github.com/mcpprep/mcpprep/generations/pack"
	"github.com/mcpprep/mcpprep/internal/confine"
	"github.com/mcpprep/mcpprep/internal/server"
	"github.com/mcpprep/mcpprep/preparation/step"
)

// Order is what a goal asks of its installation. The fields are those of the goal.
type Order struct {
	Found, Wanted server.Entry
	Cause         server.Cause
	Lock, Runtime string
	Cutoff        time.Time
	Registry      server.Registry
	MoveTo        string
	StepTimeout   time.Duration
	Unattended    bool
	Pack          *pack.File
	PackOptional  bool
	// Rebuild passes over the installations that there are, unless the server has an index to build instead.
	Rebuild bool
}

// Builder carries out one order.
type Builder struct {
	*step.Work
	Order
	Origin Origin
	// Unproven is an installation that it built and no probe has passed yet.
	Unproven *Unproven

	packed *packed
}

// Unproven is a new installation, and what it displaced.
type Unproven struct{ ID, identity, displaced string }

// ForgetUnproven keeps later jobs from reusing an installation that passed no probe.
func (b *Builder) ForgetUnproven() {
	if failed := b.Unproven; failed != nil && b.Store.Recall(failed.identity) == failed.ID {
		b.Store.Forget(failed.identity)
		if failed.displaced != "" {
			_ = b.Store.Remember(failed.identity, failed.displaced)
		}
	}
	b.Unproven = nil
}

// quarantine returns what install scripts may do besides building.
func (b *Builder) quarantine() confine.Policy {
	if !b.Quarantine {
		return confine.Policy{}
	}
	user, _ := os.UserHomeDir()
	return confine.System(filepath.Clean(user), b.Home.Dir, b.Home.DataRoot)
}
