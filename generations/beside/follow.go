package beside

import (
	"context"
	"maps"
	"os"
	"slices"

	"github.com/mcpprep/mcpprep/internal/base/filelock"
	"github.com/mcpprep/mcpprep/internal/base/process"
)

// Start makes id current for a server that is about to start there, and brings what an older
// process has written since. The file marks the server as running until it is closed.
// With nothing to do, it costs one lock and one small read.
func (k Keeper) Start(ctx context.Context, id string) (*os.File, error) {
	running, err := filelock.Wait(ctx, k.Store.Root(id), filelock.Shared)
	if err != nil {
		return nil, err
	}
	at := read[whereabouts](k.path())
	if at.Current == id && len(at.Left) == 0 {
		return running, nil
	}
	if here := recordOf(k.Store, id); here.Keeper != k.Name || at.Current == "" && !here.Fresh {
		return running, nil
	}
	_ = running.Close()
	// Where not even a lock can be taken, the home is read-only and no write can go astray.
	if lock, err := k.Lock(ctx); err == nil {
		defer lock.Close()
		if err := k.settle(ctx, &Report{keeper: k, unseen: true}, read[whereabouts](k.path()), id); err != nil {
			return nil, err
		}
	}
	return filelock.Wait(ctx, k.Store.Root(id), filelock.Shared)
}

// Follow makes to current, and brings it whatever has yet to follow from any of the keeper's installations.
// inUse is the one that ran until now, or "". It is asked only where there is no record of it.
func (k Keeper) Follow(ctx context.Context, inUse, to string) (Report, error) {
	report := Report{keeper: k}
	lock, err := k.Lock(ctx)
	if err != nil {
		return report, err
	}
	defer lock.Close()
	at := read[whereabouts](k.path())
	if at.Current == "" || inUse != "" && KeeperOf(k.Store, inUse) == "" {
		at.Current = inUse
	}
	for _, id := range k.Installations() {
		if id == to || id == at.Current || slices.Contains(at.Left, id) {
			continue
		}
		if waiting, _ := Unsaved(k.Store, id); len(waiting) > 0 {
			at.Left = append(at.Left, id)
		}
	}
	err = k.settle(ctx, &report, at, to)
	return report, err
}

// settle can be killed anywhere: the whereabouts name every installation that it has yet to finish with.
func (k Keeper) settle(ctx context.Context, report *Report, at whereabouts, to string) error {
	others := process.ListOthers()
	release, busy := k.seize(to, others)
	defer release()
	from := at.Current
	behind := slices.DeleteFunc(at.Left, func(id string) bool { return id == to || id == from || !k.Store.Complete(id) })
	var left []string
	if from != to && k.Store.Complete(from) {
		release, running := k.seize(from, others)
		defer release()
		if err := k.handOver(ctx, report, from, to, busy); err != nil {
			return err
		}
		if (running || busy) && KeeperOf(k.Store, from) == k.Name {
			left = []string{from}
		}
	}
	if err := k.edit(to, func(r *record) { r.Fresh = false }); err != nil {
		return err
	}
	if len(behind) > 0 || busy {
		waiting := slices.Concat(left, behind)
		if err := write(k.path(), whereabouts{to, waiting}); err != nil || busy {
			report.Waiting = !report.unseen && slices.ContainsFunc(waiting, func(id string) bool {
				paths, _ := Unsaved(k.Store, id)
				return len(paths) > 0
			})
			return err
		}
	}
	for _, id := range behind {
		release, running := k.seize(id, others)
		defer release()
		if err := k.catchUp(ctx, report, id, to, running); err != nil {
			return err
		}
		if running {
			left = append(left, id)
		}
	}
	// From here on a server may write to what a killed copy left.
	if err := k.edit(to, func(r *record) { r.Arriving = nil }); err != nil {
		return err
	}
	return write(k.path(), whereabouts{to, left})
}

// handOver passes on the live files. If a server runs in to, it only notes what the two have in common.
func (k Keeper) handOver(ctx context.Context, report *Report, from, to string, busy bool) error {
	m, err := k.compare(report, from, to)
	if m.from == nil || err != nil {
		return err
	}
	m.fromWins, m.from.Base = true, maps.Clone(m.to.Base)
	maps.DeleteFunc(m.from.Base, func(key, _ string) bool { return !m.to.has(key) })
	if busy {
		return m.saveBase()
	}
	return m.run(ctx)
}

func (k Keeper) catchUp(ctx context.Context, report *Report, from, to string, running bool) error {
	m, err := k.compare(report, from, to)
	if m.from == nil || err != nil {
		return err
	}
	m.postpone = running
	return m.run(ctx)
}

// compare gives no trees for an installation so damaged that there is no telling what was written. Clean-up keeps it.
func (k Keeper) compare(report *Report, from, to string) (m merge, err error) {
	m.Keeper, m.report = k, report
	if m.from, err = look(k.Store, from); err != nil {
		report.Unreadable = k.Store.Dir(from)
		return merge{}, nil //nolint:nilerr // this may be its repair
	}
	if len(m.from.items)+len(m.from.Base)+len(recordOf(k.Store, to).Base) == 0 {
		return merge{}, nil
	}
	m.to, err = look(k.Store, to)
	return m, err
}

// Return makes to current with the files as it left them, which may be preserved under mark, and
// sets aside those in live, if that is not "". No server may be running.
func (k Keeper) Return(ctx context.Context, live, to, mark string) (Report, error) {
	report := Report{keeper: k}
	lock, err := k.Lock(ctx)
	if err != nil {
		return report, err
	}
	defer lock.Close()
	at := read[whereabouts](k.path())
	if KeeperOf(k.Store, to) != k.Name {
		return report, nil
	}
	if live != "" {
		err = k.leave(&report, live)
	}
	if err == nil && k.Preserved(to, mark) {
		err = k.restore(&report, to)
	}
	if err == nil {
		err = k.edit(to, func(r *record) { r.Fresh, r.Arriving = false, nil })
	}
	if err != nil {
		return report, err
	}
	at.Left = slices.DeleteFunc(at.Left, func(id string) bool { return id == to })
	return report, write(k.path(), whereabouts{to, at.Left})
}

func (k Keeper) leave(report *Report, id string) error {
	from, err := look(k.Store, id)
	if err != nil {
		return err
	}
	from.Base = map[string]string{}
	for _, key := range from.keys() {
		if from.Base[key], err = report.setAside(from, key); err != nil {
			return err
		}
	}
	if err := report.sync(); err != nil {
		return err
	}
	return merge{Keeper: k, from: from}.saveBase()
}
