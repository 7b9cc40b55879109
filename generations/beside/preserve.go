package beside

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/mcpprep/mcpprep/generations"
)

// An installation that a server has left is the snapshot of its files, until today's follow there.
// They are then preserved in its generation, under a mark that ties them to the snapshot of ${data}.
const (
	preservedDir   = "preserved"
	preservedIndex = "index.json"
)

// preserved lists the items, each of which is kept under its number. It is written last.
type preserved struct {
	Mark string   `json:"mark"`
	Keys []string `json:"keys"`
}

func (k Keeper) inPreserved(id, name string) string {
	return filepath.Join(k.Store.Root(id), preservedDir, name)
}

// Preserved reports whether an installation's files were preserved under a mark.
func (k Keeper) Preserved(id, mark string) bool {
	return mark != "" && read[preserved](k.inPreserved(id, preservedIndex)).Mark == mark
}

// Preserve keeps the files of an installation that is not current for Return, in place of any kept before.
// Past the limit it keeps none.
func (k Keeper) Preserve(ctx context.Context, id, mark string) error {
	lock, err := k.Lock(ctx)
	if err != nil {
		return err
	}
	defer lock.Close()
	if k.Preserved(id, mark) || k.Current() == id {
		return nil
	}
	t, err := look(k.Store, id)
	if err == nil {
		err = k.dropPreserved(id)
	}
	if err != nil || t.measure() != nil {
		return err
	}
	keys := t.keys()
	for n, key := range keys {
		if _, err := copyItem(t.file(key), k.inPreserved(id, strconv.Itoa(n))); err != nil {
			return err
		}
	}
	if len(keys) > 0 {
		if err := generations.SyncTree(k.Store.Root(id)); err != nil {
			return err
		}
	}
	return write(k.inPreserved(id, preservedIndex), preserved{mark, keys})
}

// restore puts the preserved files in the place of an installation's, which it sets aside. After a kill it starts over.
func (k Keeper) restore(report *Report, id string) error {
	t, err := look(k.Store, id)
	if err == nil {
		err = k.leave(report, id)
	}
	if err != nil {
		return err
	}
	sources := map[string]string{}
	for key := range t.items {
		if t.ships(key) == "" {
			sources[key] = k.inPreserved(id, "none") // to copy nothing is to delete
		}
	}
	for n, key := range read[preserved](k.inPreserved(id, preservedIndex)).Keys {
		sources[key] = k.inPreserved(id, strconv.Itoa(n))
	}
	for _, key := range slices.Sorted(maps.Keys(sources)) {
		if _, err := copyItem(sources[key], t.file(key)); err != nil {
			return err
		}
	}
	if err := generations.SyncTree(t.dir); err != nil {
		return err
	}
	return k.dropPreserved(id)
}

// dropPreserved takes the index first, so that it never lists what is gone.
func (k Keeper) dropPreserved(id string) error {
	if err := removeAll(k.inPreserved(id, preservedIndex)); err != nil {
		return err
	}
	return removeAll(k.inPreserved(id, ""))
}
