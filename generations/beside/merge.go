package beside

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"

	"github.com/mcpprep/mcpprep/generations"
)

// merge brings what has changed in from, since its base, to the installation that is current or about to be.
type merge struct {
	Keeper
	report   *Report
	from, to *tree
	// Where both have changed an item, to's stays live unless fromWins. With postpone, nothing is done until from's server stops.
	fromWins, postpone bool
	// intact reports whether from still has all its code.
	intact func() bool
}

// verdict is what becomes of one item.
type verdict int

const (
	wait     verdict = iota
	agree            // nothing is copied
	bring            // from's takes the place of to's
	displace         // the same, once to's is set aside
	divert           // from's is set aside
)

func (m merge) judge(key string) verdict {
	theirs, ours, base := m.from.sum(key), m.to.sum(key), m.from.Base[key]
	switch {
	case theirs == base || theirs == ours:
		return agree
	case theirs == "":
		return m.judgeDeleted(key)
	case !fits(m.from, m.to, key):
		return divert
	case ours == "" && releaseChanged(m.from, m.to, key):
		return displace
	case ours == "" || ours == base:
		return bring
	case m.postpone:
		return wait
	case m.fromWins:
		return displace
	}
	return divert
}

// judgeDeleted passes a deletion on only if it is the server's, and takes nothing that has changed or was shipped.
func (m merge) judgeDeleted(key string) verdict {
	_, err := os.Lstat(m.from.file(key))
	switch reset := err == nil; {
	case m.to.sum(key) != m.from.Base[key]:
	case reset && generations.HoldsData(key), !reset && m.to.ships(key) == "" && m.intact():
		return bring
	}
	return agree
}

// fits reports whether an item can be put in place without harm to code.
func fits(from, to *tree, key string) bool {
	info, err := os.Lstat(to.file(key))
	blocked := errors.Is(err, syscall.ENOTDIR) || err == nil && info.IsDir()
	return !blocked && from.items[key] != generations.Unclear && (to.ships(key) == "" || generations.HoldsData(key))
}

func releaseChanged(from, to *tree, key string) bool {
	return to.ships(key) != "" && to.ships(key) != from.ships(key) && !to.awaits(key)
}

func (m merge) run(ctx context.Context) error {
	m.intact = sync.OnceValue(func() bool { return m.Store.LooksIntact(ctx, m.from.id) })
	keys := slices.AppendSeq(m.from.keys(), maps.Keys(m.from.Base))
	slices.Sort(keys)
	base, brought := map[string]string{}, []string{}
	for _, key := range slices.Compact(keys) {
		err := ctx.Err()
		switch base[key] = m.from.sum(key); m.judge(key) {
		case wait:
			base[key] = m.from.Base[key]
		case divert:
			base[key], err = m.report.setAside(m.from, key)
		case displace:
			_, err = m.report.setAside(m.to, key)
			fallthrough
		case bring:
			brought = append(brought, key)
		case agree:
		}
		if err != nil {
			return err
		}
	}
	if err := m.report.sync(); err != nil {
		return err
	}
	if err := m.bring(ctx, brought, base); err != nil {
		return err
	}
	maps.DeleteFunc(base, func(_, sum string) bool { return sum == "" })
	m.from.Base = base
	return m.saveBase()
}

// bring copies items, and notes in base what was copied: a running server may have changed them since they were judged.
func (m merge) bring(ctx context.Context, keys []string, base map[string]string) error {
	if len(keys) == 0 {
		return nil
	}
	others := slices.DeleteFunc(m.to.Arriving, func(key string) bool { _, found := slices.BinarySearch(keys, key); return found })
	m.to.Arriving = slices.Sorted(slices.Values(slices.Concat(others, keys)))
	if err := m.to.save(); err != nil {
		return err
	}
	if m.to.Base == nil {
		m.to.Base = map[string]string{}
	}
	for _, key := range keys {
		sum, err := copyItem(m.from.file(key), m.to.file(key))
		if err = errors.Join(err, ctx.Err()); err != nil {
			return err
		}
		if m.from.has(key) {
			base[key], m.to.Base[key] = sum, sum
			m.report.Followed++
		}
	}
	if err := generations.SyncTree(m.to.dir); err != nil {
		return err
	}
	m.to.Arriving = others
	return m.to.save()
}

// saveBase leaves no record in an installation that several names have shared, since each gets its copy.
func (m merge) saveBase() error {
	if m.from.Keeper != m.Name {
		return nil
	}
	return m.from.save()
}

// Clashes returns the files written in from that can't simply follow to a new installation.
func Clashes(store *generations.Store, from, to string) (paths []string) {
	old, err := look(store, from)
	if err != nil || len(old.items) == 0 {
		return nil
	}
	next, err := look(store, to)
	for _, key := range old.keys() {
		if err != nil || !fits(old, next, key) || !next.has(key) && releaseChanged(old, next, key) {
			paths = append(paths, old.path(key))
		}
	}
	return paths
}

// Rehearse fills a staged generation with what to would hold once the files of from had followed.
// Like any copy for a trial, it lacks the links that lead outside, and past the limit it is data.ErrTooLarge.
func Rehearse(ctx context.Context, store *generations.Store, from, to string, staged *generations.Lease) error {
	old, err := look(store, from)
	if err == nil {
		err = old.measure()
	}
	if err != nil {
		return err
	}
	next, err := look(store, to)
	if err == nil {
		err = store.Clone(ctx, to, staged, true)
	}
	for _, key := range old.keys() {
		if err == nil && fits(old, next, key) && !old.leadsOutside(key) {
			_, err = copyItem(old.file(key), filepath.Join(staged.Dir, next.path(key)))
		}
	}
	return err
}
