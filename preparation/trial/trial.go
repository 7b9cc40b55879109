// Package trial probes a release on a copy of a server's data. The network is cut,
// since the copy may hold a token that works once, or mail that waits to be sent.
// The real data is shielded, since the copy may hold its path.
package trial

import (
	"cmp"
	"context"
	"errors"
	"io"
	"path/filepath"
	"slices"

	"github.com/mcpprep/mcpprep/generations/data"
	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/confine"
	"github.com/mcpprep/mcpprep/internal/launch"
	"github.com/mcpprep/mcpprep/internal/server"
	"github.com/mcpprep/mcpprep/preparation/probe"
)

// Trial is of one release.
type Trial struct {
	Launcher launch.Launcher
	Data     *data.Held
	Plan     launch.Plan
	// Inputs may be nil. What can't be read then gets a stand-in.
	Inputs *launch.Inputs
	Log    io.Writer
	// Kept says that the copy will become a snapshot, and so is worth writing to the disk meanwhile.
	Kept bool
}

// Verdict is how a trial ended. With neither Failure nor Untried, the release started.
type Verdict struct {
	// Failure is how it failed on the data.
	Failure *fault.Error
	// Untried says why the trial shows nothing.
	Untried string
	// Omitted is what the copy lacked.
	Omitted []string
}

// Started reports whether the release passed its probe on the data.
func (v Verdict) Started() bool { return v.Failure == nil && v.Untried == "" }

// Run tries the release on today's data. A failure counts only if the release starts on empty data without a network.
func (t Trial) Run(ctx context.Context) (Verdict, error) {
	if t.Inputs == nil {
		t.Inputs = t.Launcher.StandIns(ctx, t.Plan)
	}
	verdict, err := t.On(ctx, t.Data.Dir())
	if verdict.Failure != nil && t.start(ctx, "", isolation(t.copyOfData())) != nil {
		verdict.Failure, verdict.Untried = nil, "it doesn't start without a network, even on empty data"
	}
	return verdict, cmp.Or(err, context.Cause(ctx))
}

// On starts the release once, on a copy of a directory.
func (t Trial) On(ctx context.Context, source string) (Verdict, error) {
	if err := t.canIsolate(); err != nil {
		return Verdict{Untried: err.Error()}, nil
	}
	dir, omitted, err := t.Data.Lend(ctx, source)
	if data.Uncopyable(err) {
		return Verdict{Untried: err.Error()}, nil
	} else if err != nil {
		return Verdict{}, err
	}
	if t.Kept {
		defer t.Data.Flush()()
	}
	copies := t.copyOfData()
	if source == t.Data.Dir() {
		discard, err := t.lendBeside(ctx, copies)
		defer discard()
		if errors.Is(err, data.ErrTooLarge) {
			return Verdict{Untried: "beside its code, " + data.ErrTooLarge.Error()}, nil
		} else if err != nil {
			return Verdict{}, err
		}
	}
	if t.Inputs == nil {
		t.Inputs = t.Launcher.StandIns(ctx, t.Plan)
	}
	limits := isolation(copies)
	failure := t.start(ctx, dir, limits)
	if failure != nil && len(limits.Frozen) > 0 && confine.ShowsRefusal(failure.Message+failure.Output) {
		return Verdict{Untried: "it was refused something, and on this system a trial can only be kept from the real data by refusing it"}, context.Cause(ctx)
	}
	return Verdict{Failure: failure, Omitted: omitted}, context.Cause(ctx)
}

// copyOfData maps the real directory to its copy. More are added for files beside the code.
func (t Trial) copyOfData() map[string]string { return map[string]string{t.Data.Dir(): t.Data.Lent()} }

// lendBeside moves the plan to a copy of its installation, if files are to follow there, and notes what that stands for.
func (t *Trial) lendBeside(ctx context.Context, copies map[string]string) (discard func(), err error) {
	store, own := t.Launcher.Store, t.Plan.Manifest.Generation
	if live := t.Launcher.LiveBeside(ctx, t.Plan); live != "" {
		t.Plan, discard, err = t.Launcher.WithDataBeside(ctx, t.Plan, live)
		lent := store.Dir(t.Plan.Manifest.Generation)
		copies[store.Dir(own)], copies[store.Dir(live)] = lent, lent
		return discard, err
	}
	return func() {}, nil
}

func isolation(copies map[string]string) confine.Policy {
	limits := confine.Shield(copies)
	limits.NoNetwork = true
	return limits
}

func (t Trial) start(ctx context.Context, dir string, limits confine.Policy) *fault.Error {
	_, err := probe.PlanWith(ctx, t.Launcher, t.Plan, launch.Options{Data: dir, Confine: limits, Inputs: t.Inputs}, t.Log)
	return fault.From(err)
}

// InContainer reports whether a server is run by a container engine, which no limit on its command reaches.
func InContainer(definition server.Definition) bool {
	recipe := definition.Installation
	return recipe != nil && recipe.Type == "oci" || slices.Contains([]string{"docker", "podman", "nerdctl"}, filepath.Base(definition.Command))
}

func (t Trial) canIsolate() error {
	if InContainer(t.Plan.Entry.Definition) {
		return errors.New("a container's network is its engine's, and can't be cut")
	}
	return isolation(t.copyOfData()).Check()
}

// Problem words a failure on the data. subject names the release.
func Problem(subject string, failure *fault.Error) *fault.Error {
	return fault.New(fault.Failed, "fails-on-data", "%s starts on empty data, but not on a copy of yours: %s", subject, failure.Message)
}

// Check says whether the release in use fails on its data. It passes over a server that is running,
// whose lock files a second start could mind, and data that there is no room to copy.
func Check(ctx context.Context, launcher launch.Launcher, plan launch.Plan) error {
	place := launcher.Data(plan.Entry)
	if !launch.UsesData(plan.Entry.Definition) || place.Empty() || place.InUse() {
		return nil
	}
	held, err := launcher.LockData(ctx, plan.Entry)
	if err != nil {
		return nil
	}
	defer held.Close()
	verdict, _ := Trial{Launcher: launcher, Data: held, Plan: plan, Log: io.Discard}.Run(ctx)
	if verdict.Failure == nil {
		return nil
	}
	return Problem(plan.Entry.Name, verdict.Failure).
		WithHint("The copy had no network. If an update did this: mcpprep rollback %s. The data is in %s.", plan.Entry.Name, place.Dir())
}
