// Package beside makes the files that a server writes beside its code follow it from one installation to the next.
//
// Every installation has one keeper, and one of a keeper's installations is current: it has
// the live files. Each of the others records a base, the files as they were handed on, so that
// whatever differs from it is a write that has yet to follow. Files are copied and never moved,
// nothing is replaced under a running server, and where two sides have changed both are kept.
package beside

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/mcpprep/mcpprep/generations"
	"github.com/mcpprep/mcpprep/internal/base/atomicfile"
	"github.com/mcpprep/mcpprep/internal/base/filelock"
	"github.com/mcpprep/mcpprep/internal/base/process"
)

// Keeper is one server, as the owner of installations.
type Keeper struct {
	Store *generations.Store
	// Name is that of its data directory, and DataRoot is where files are set aside.
	Name, DataRoot string
}

// whereabouts is all that a start reads.
type whereabouts struct {
	Current string `json:"current"`
	// Left lists the installations in which a server may have written since, the latest first.
	Left []string `json:"left,omitempty"`
}

// record lies in each generation that has a keeper.
type record struct {
	Keeper string `json:"keeper"`
	// Fresh means that no server has run there but in a probe, so that nothing there is anyone's data.
	Fresh bool `json:"fresh,omitempty"`
	// Base has the sum of each item that another installation has had too.
	Base map[string]string `json:"base,omitempty"`
	// Arriving lists, sorted, the items that are being copied here. After a kill they are worth nothing.
	Arriving []string `json:"arriving,omitempty"`
}

const recordFile = "keeper.json"

func (k Keeper) path() string { return filepath.Join(k.Store.Home(), "keepers", k.Name+".json") }

// read gives zero for a file that is missing or damaged. Every written file then counts as the only copy.
func read[T any](path string) (value T) {
	if data, err := os.ReadFile(path); err != nil || json.Unmarshal(data, &value) != nil {
		return *new(T)
	}
	return value
}

func write(path string, value any) error {
	data, err := json.Marshal(value)
	if was, _ := os.ReadFile(path); err != nil || slices.Equal(was, data) {
		return err
	}
	return atomicfile.Write(path, data, 0o600)
}

func recordOf(store *generations.Store, id string) record {
	return read[record](filepath.Join(store.Root(id), recordFile))
}

// KeeperOf returns the name of an installation's keeper, or "" if it has none yet.
func KeeperOf(store *generations.Store, id string) string { return recordOf(store, id).Keeper }

// Take makes an installation that has no keeper this one's. It reports whether it is this one's then.
func (k Keeper) Take(ctx context.Context, id string, fresh bool) (bool, error) {
	lock, err := k.Store.Lock(ctx, "keeper of "+id)
	if err != nil {
		return false, err
	}
	defer lock.Close()
	if keeper := KeeperOf(k.Store, id); keeper != "" {
		return keeper == k.Name, nil
	}
	if err := generations.Unseal(k.Store.Dir(id), generations.HoldsData); err != nil {
		return false, err
	}
	return true, write(filepath.Join(k.Store.Root(id), recordFile), record{Keeper: k.Name, Fresh: fresh})
}

func (k Keeper) edit(id string, change func(*record)) error {
	r := recordOf(k.Store, id)
	if r.Keeper != k.Name {
		return nil
	}
	change(&r)
	return write(filepath.Join(k.Store.Root(id), recordFile), r)
}

// Current returns the installation that has the live files, or "".
func (k Keeper) Current() string { return read[whereabouts](k.path()).Current }

// Installations returns those that are this keeper's.
func (k Keeper) Installations() (ids []string) {
	entries, _ := os.ReadDir(filepath.Dir(k.Store.Root("any")))
	for _, entry := range entries {
		if KeeperOf(k.Store, entry.Name()) == k.Name && k.Store.Complete(entry.Name()) {
			ids = append(ids, entry.Name())
		}
	}
	return ids
}

// Unsaved returns the files of which a generation has the live copy, or the only one.
func Unsaved(store *generations.Store, id string) ([]string, error) {
	t, err := look(store, id)
	if err != nil {
		return nil, err
	}
	current := Keeper{Store: store, Name: t.Keeper}.Current()
	if current == id || !store.Complete(current) {
		t.Base = nil
	}
	var paths []string
	for _, key := range t.keys() {
		if t.Base[key] == "" || t.sum(key) != t.Base[key] {
			paths = append(paths, t.path(key))
		}
	}
	return paths, nil
}

// Lock keeps others from moving this keeper's files until the file is closed.
func (k Keeper) Lock(ctx context.Context) (*os.File, error) {
	return k.Store.Lock(ctx, "data beside "+k.Name)
}

// seize keeps servers from starting in an installation, unless one runs there. A lease can't tell, since jobs take it too.
func (k Keeper) seize(id string, others process.Others) (release func(), running bool) {
	lock, err := filelock.Seize(k.Store.Root(id))
	_, running = others.Using(k.Store.Root(id))
	return func() { _ = lock.Close() }, running || errors.Is(err, filelock.ErrHeld)
}

// Delete removes those of the installations in which something was written, and what was set aside.
// While one is in use it removes nothing, and gives filelock.ErrHeld.
func (k Keeper) Delete(ids []string) error {
	var claims []*generations.Claim
	for _, id := range ids {
		if !Holds(k.Store, id) {
			continue
		}
		claim, err := k.Store.Claim(id)
		if err != nil {
			return fmt.Errorf("generation %s: %w", id, err)
		}
		defer claim.Release()
		claims = append(claims, claim)
	}
	for _, claim := range claims {
		if err := claim.Remove(); err != nil {
			return err
		}
	}
	for _, id := range ids {
		if err := k.dropPreserved(id); err != nil {
			return err
		}
	}
	return errors.Join(removeAll(k.asideDir()), removeAll(k.path()))
}

// Holds reports whether a server has written anything in an installation, or there is no telling.
func Holds(store *generations.Store, id string) bool {
	t, err := look(store, id)
	return store.Complete(id) && (err != nil || len(t.items) > 0)
}

// TooLarge reports whether what a server has written in an installation is past the limit of its data.
func TooLarge(store *generations.Store, id string) bool {
	t, err := look(store, id)
	return err == nil && t.measure() != nil
}
