// Package step is what the steps of one goal share: their log, their warnings, and what they hold until the goal ends.
package step

import (
	"context"
	"slices"
	"strings"

	"github.com/mcpprep/mcpprep/generations"
	"github.com/mcpprep/mcpprep/internal/base/text"
	"github.com/mcpprep/mcpprep/internal/launch"
)

// Work is the common ground of one goal's steps. They return what they make, so it keeps only what they hold and say.
type Work struct {
	launch.Launcher
	Observer Observer
	// Name is the server's.
	Name              string
	Timings, Warnings []string

	cleanups []func()
}

// Warn adds the warnings that are new.
func (w *Work) Warn(warnings ...string) {
	for _, warning := range warnings {
		if !slices.Contains(w.Warnings, warning) {
			w.Warnings = append(w.Warnings, warning)
		}
	}
}

// Defer has Release let go of a lock or a lease.
func (w *Work) Defer(cleanup func()) { w.cleanups = append(w.cleanups, cleanup) }

// Release ends the work.
func (w *Work) Release() {
	for _, cleanup := range slices.Backward(w.cleanups) {
		cleanup()
	}
}

// Stage makes a new generation, and holds it.
func (w *Work) Stage(ctx context.Context, label string) (*generations.Lease, error) {
	staged, err := w.Store.Stage(ctx, strings.TrimSuffix(w.Name+"-"+text.Line(label, 32), "-"))
	if err == nil {
		w.Defer(staged.Release)
	}
	return staged, err
}

// Lease keeps a generation from being collected.
func (w *Work) Lease(ctx context.Context, id string) error {
	lease, err := w.Store.Lease(ctx, id)
	if err == nil {
		w.Defer(lease.Release)
	}
	return err
}

// LeaseIntact is Lease, and reports whether the generation is whole.
func (w *Work) LeaseIntact(ctx context.Context, id string) bool {
	return w.Lease(ctx, id) == nil && w.Store.LooksIntact(ctx, id)
}
