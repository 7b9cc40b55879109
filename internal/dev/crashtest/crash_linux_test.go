package crashtest

import (
	"context"
	"errors"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

const withCrashPoints = "-tags=urfave_cli_no_docs,crashpoints"

// lab runs trials, one at a time on each of its machines.
type lab []*machine

// try runs an operation under each mishap, and returns how many of those struck.
func (l lab) try(t *testing.T, op operation, mishaps []mishap) int {
	var next, struck atomic.Int64
	var group sync.WaitGroup
	for _, m := range l {
		group.Go(func() {
			for i := next.Add(1); int(i) <= len(mishaps); i = next.Add(1) {
				seen, err := m.trial(op, mishaps[i-1])
				if err != nil {
					t.Errorf("%s with %+v, after %v: %v", op.name, mishaps[i-1], seen.steps, err)
				}
				if seen.struck {
					struck.Add(1)
				}
			}
		})
	}
	group.Wait()
	return int(struck.Load())
}

func TestCrashes(t *testing.T) {
	l := lab{newMachine(t, withCrashPoints), newMachine(t, withCrashPoints)}
	steps := map[string]int{}
	for _, op := range operations {
		seen, err := l[0].suffer(op, mishap{})
		if version, _ := l[0].answer(); err != nil || !seen.acknowledged || version != op.after || len(seen.steps) == 0 {
			t.Fatalf("%s, left alone, gives %q and %+v: %v", op.name, version, seen, err)
		}
		steps[op.name] = len(seen.steps)
	}
	random := rand.New(rand.NewPCG(*seed, 0))
	for i, mode := range []string{"kill-before", "enospc", "eio", "random", "kill-after"} {
		for j, op := range operations {
			if !soak && (i+j)%3 != 0 {
				continue
			}
			t.Run(mode+"/"+op.name, func(t *testing.T) {
				if mode == "random" {
					l.killAtRandom(t, op, random)
				} else {
					l.strikeEachStep(t, op, mode, steps[op.name], random)
				}
			})
		}
	}
}

func (l lab) strikeEachStep(t *testing.T, op operation, mode string, steps int, random *rand.Rand) {
	mishaps := make([]mishap, steps)
	for i, step := range random.Perm(steps) {
		mishaps[i] = mishap{mode: mode, step: step + 1}
	}
	if !soak {
		mishaps = mishaps[:2]
	}
	struck := l.try(t, op, mishaps)
	t.Logf("struck at %d of %d steps", struck, steps)
	if struck < len(mishaps) {
		t.Errorf("%d steps were never reached", len(mishaps)-struck)
	}
}

// killAtRandom counts only the kills that found the command or its worker alive.
func (l lab) killAtRandom(t *testing.T, op operation, random *rand.Rand) {
	// It is timed just now, since under another load most instants would come too late, or none late enough.
	unharmed, err := l[0].suffer(op, mishap{})
	must(t, err)
	wanted, struck, tried := 2, 0, 0
	if soak {
		wanted = 1000 / len(operations)
	}
	for struck < wanted && tried < 50*wanted {
		mishaps := make([]mishap, wanted-struck)
		for i := range mishaps {
			mishaps[i].delay = 1 + time.Duration(random.Float64()*float64(unharmed.took))
		}
		struck, tried = struck+l.try(t, op, mishaps), tried+len(mishaps)
	}
	t.Logf("struck at %d of %d instants", struck, tried)
	if struck < wanted {
		t.Errorf("too few kills struck; want %d", wanted)
	}
}

func TestTheHarnessNoticesBrokenInvariants(t *testing.T) {
	m, rollback := newMachine(t, withCrashPoints), operations[0]
	for _, broken := range []struct{ script, want string }{
		{"for f in $(find home/manifests/servers -type f); do : >$f; done", "neither the old version nor the new"},
		{"rm home/jobs.db*; cp ../template/home/jobs.db* home", "not on record"},
		{"cp ../template/home/catalog.db home", "the job completed, but"},
		{"rm -r home/set-aside", "data is lost"},
		{": >" + clientConfig, "config is damaged"},
		{"rm -r home/locks home/recipes; : >home/locks; rm home/generations/*/files.sum", "needs repair"},
	} {
		seen, err := m.suffer(rollback, mishap{})
		sabotage := exec.Command("sh", "-ec", broken.script)
		sabotage.Dir, sabotage.Stderr = m.path(""), os.Stderr
		must(t, errors.Join(err, sabotage.Run()))
		if err := m.check(rollback, seen.acknowledged); err == nil || !strings.Contains(err.Error(), broken.want) {
			t.Errorf("after %q the harness says %v; want %q", broken.script, err, broken.want)
		}
	}
	ctx, stop := context.WithCancel(t.Context())
	stray := exec.CommandContext(ctx, "sleep", "600")
	stray.Dir = m.path("home")
	must(t, stray.Start())
	if m.awaitQuiet(0) == nil {
		t.Error("the harness missed a child that was left")
	}
	stop()
	_ = stray.Wait()
}
