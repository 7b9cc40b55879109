package preparation

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/dev/testkit"
	"github.com/mcpprep/mcpprep/internal/home"
	"github.com/mcpprep/mcpprep/internal/launch"
	"github.com/mcpprep/mcpprep/internal/server"
	"github.com/mcpprep/mcpprep/jobs"
	"github.com/mcpprep/mcpprep/preparation/step"
)

type rig struct {
	*testing.T
	Engine
}

func newRig(t *testing.T) rig {
	testkit.Need(t, "node")
	dir := t.TempDir()
	r := rig{t, Engine{Launcher: launch.New(home.Home{Dir: dir, DataRoot: dir})}}
	t.Cleanup(func() { _ = r.Catalog.Close() })
	return r
}

// goal asks that the name a run the fixture with these options.
func (r rig) goal(options ...string) Goal {
	definition := server.Definition{Command: "node", Args: append([]string{testkit.Testdata("servers/fixture.js")}, options...)}
	return Goal{Found: r.entry(), Wanted: server.Entry{Name: "a", Definition: definition, Enabled: true}, Cause: server.CausePrepare}
}

func (r rig) entry() server.Entry {
	entry, _ := r.Catalog.Get(r.Context(), "", "a")
	return entry
}

// reach wants an outcome, and that the name has the goal's definition exactly if that says so.
func (r rig) reach(goal Goal, observer step.Observer, want jobs.Outcome) jobs.Result {
	r.Helper()
	revision := r.entry().Revision
	result := r.Reach(r.Context(), goal, observer)
	if want == jobs.OutcomePublished {
		revision = goal.Wanted.Definition.Revision()
	}
	if result.Outcome != want || r.entry().Revision != revision {
		r.Fatalf("want %s, got %+v with %v; the name runs %v", want, result, result.Error, r.entry().Definition.Args)
	}
	return result
}

type recorder struct {
	step.Unobserved
	steps, said []string
	veto        error
}

func (r *recorder) Begin(_, step string) { r.steps = append(r.steps, step) }
func (r *recorder) Said(_, line string)  { r.said = append(r.said, line) }
func (r *recorder) Confirm() error       { return r.veto }

func TestAGoalIsProbedAndThenPublished(t *testing.T) {
	r, seen := newRig(t), new(recorder)
	r.reach(r.goal("--stderr=hello"), seen, jobs.OutcomePublished)
	if !slices.Equal(seen.steps, []string{"probe", "publish"}) || !slices.Contains(seen.said, "hello") {
		t.Errorf("saw %+v", seen)
	}
	again := r.goal("--stderr=hello")
	if _, isIdle := r.Idle(t.Context(), again); isIdle {
		t.Error("a plain command was taken on trust")
	}
	r.reach(again, step.Unobserved{}, jobs.OutcomeUnchanged)
	again.Redo = RedoMissing
	if result, isIdle := r.Idle(t.Context(), again); !isIdle || result.Summary != "3 tools" {
		t.Errorf("got %+v", result)
	}
}

func TestAChangedCommandIndexesAgain(t *testing.T) {
	r, command, project := newRig(t), filepath.Join(t.TempDir(), "server"), t.TempDir()
	indexWith := func(tools string, want jobs.Outcome) string {
		script := "#!/bin/sh\n[ \"$1\" = build ] && exec touch \"$2/index\"\nexec node '" + testkit.Testdata("servers/fixture.js") + "' --tools=" + tools
		if err := os.WriteFile(command, []byte(script), 0o755); err != nil {
			t.Fatal(err)
		}
		goal := r.goal()
		goal.Project, goal.Wanted.Definition = project, server.Definition{
			Kind: server.Indexed, Command: command, Args: []string{"${index}"}, Index: &server.Index{Build: []string{"build", "${index}"}},
		}
		return r.reach(goal, step.Unobserved{}, want).Generation
	}
	first := indexWith("echo", jobs.OutcomePublished)
	if again := indexWith("echo", jobs.OutcomeUnchanged); again != first {
		t.Errorf("the same command went from index %s to %s", first, again)
	}
	if indexWith("echo,env", jobs.OutcomePublished) == first {
		t.Error("another command kept the old one's index")
	}
}

func TestWhatFailsLeavesTheNameAsItWas(t *testing.T) {
	r := newRig(t)
	outdated := r.goal("--version=2")
	r.reach(r.goal(), step.Unobserved{}, jobs.OutcomePublished)
	locked := r.goal("--version=3")
	locked.Gate.Locked = map[string]string{"echo": "sha256:other"}
	for reason, c := range map[string]struct {
		goal Goal
		veto error
	}{
		"probe-exited":  {goal: r.goal("--exit")},
		"name-taken":    {goal: outdated},
		"tools-changed": {goal: locked},
		"lost":          {goal: r.goal("--version=4"), veto: fault.New(fault.Failed, "lost", "another host has the job")},
	} {
		if result := r.reach(c.goal, &recorder{veto: c.veto}, jobs.OutcomeFailed); result.Error.Reason != reason {
			t.Errorf("want %s, got %s", reason, result.Error.Reason)
		}
	}
}

func TestTheGateHoldsOnlyWhatNobodySaw(t *testing.T) {
	r := newRig(t)
	r.reach(r.goal(), step.Unobserved{}, jobs.OutcomePublished)
	gated := func(gate Gate, options ...string) Goal {
		goal := r.goal(options...)
		goal.Gate = gate
		return goal
	}
	r.reach(gated(Gate{Review: true}, "--version=2"), step.Unobserved{}, jobs.OutcomePublished)
	r.reach(gated(Gate{Hold: "later"}, "--version=3"), step.Unobserved{}, jobs.OutcomeHeld)

	result := r.reach(gated(Gate{Review: true}, "--tools=echo,env"), step.Unobserved{}, jobs.OutcomeHeld)
	tracked, err := r.Catalog.Tracked(t.Context(), "", "a")
	if err != nil || tracked.Tracking.Held == nil || !slices.Equal(result.Changes, []server.ToolChange{{Action: "removed", Name: "version"}}) {
		t.Fatalf("%+v is held after %+v: %v", tracked.Tracking.Held, result, err)
	}
	shown := Gate{Shown: tracked.Tracking.Held.ToolsDigest}
	r.reach(gated(shown, "--tools=echo"), step.Unobserved{}, jobs.OutcomeHeld)
	r.reach(gated(shown, "--tools=echo,env"), step.Unobserved{}, jobs.OutcomePublished)
}

func TestNothingUnprovenReplacesWhatIsProven(t *testing.T) {
	r := newRig(t)
	r.reach(r.goal(), step.Unobserved{}, jobs.OutcomePublished)
	unproven := r.goal("--version=2")
	unproven.NoProbe = true
	r.reach(unproven, step.Unobserved{}, jobs.OutcomeHeld)
}

func TestGoingBackStartsNothing(t *testing.T) {
	r, seen := newRig(t), new(recorder)
	r.reach(r.goal(), step.Unobserved{}, jobs.OutcomePublished)
	first := r.entry()
	r.reach(r.goal("--version=2"), step.Unobserved{}, jobs.OutcomePublished)
	r.reach(Goal{Found: r.entry(), Wanted: first, Cause: server.CauseRollback, Redo: RedoNothing}, seen, jobs.OutcomePublished)
	if seen.steps != nil {
		t.Errorf("it took the steps %v", seen.steps)
	}
}
