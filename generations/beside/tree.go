package beside

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpprep/mcpprep/generations"
	"github.com/mcpprep/mcpprep/generations/data"
	"github.com/mcpprep/mcpprep/internal/base/digest"
)

// tree is one installation's written files. An item is a file, with SQLite's logs if it has any.
// Its key is its path, less the Python version that a virtual environment has in it.
type tree struct {
	record
	id, dir string
	python  string
	shipped map[string]string
	items   map[string]generations.Origin
	sums    map[string]string
}

// logs hold part of a database's content. Its -shm file holds none.
var logs = []string{"-wal", "-journal"}

const anyPython = "lib/python*/"

func look(store *generations.Store, id string) (*tree, error) {
	contents, err := store.Contents(id)
	if err != nil {
		return nil, err
	}
	t := &tree{
		record: recordOf(store, id), id: id, dir: store.Dir(id), python: anyPython,
		shipped: contents.Shipped, items: map[string]generations.Origin{}, sums: map[string]string{},
	}
	for path := range t.shipped {
		if before, _, found := strings.Cut(path, "/site-packages/"); found && strings.HasPrefix(filepath.Base(before), "python3") {
			t.python = "lib/" + filepath.Base(before) + "/"
			break
		}
	}
	used := false
	for path, origin := range contents.Written {
		item := t.itemOf(path)
		key := strings.Replace(item, t.python, anyPython, 1)
		if t.awaits(key) || item != path && (strings.HasSuffix(path, "-shm") || isEmpty(filepath.Join(t.dir, path))) {
			continue
		}
		t.items[key], used = max(t.items[key], origin), used || origin != generations.Probed
	}
	// What the probe made, such as a key, matters only together with something that was written later.
	if !used || t.Fresh {
		clear(t.items)
	}
	return t, nil
}

func (t *tree) itemOf(path string) string {
	for _, ending := range append([]string{"-shm"}, logs...) {
		if database, found := strings.CutSuffix(path, ending); found {
			if info, err := os.Lstat(filepath.Join(t.dir, database)); err == nil && !info.IsDir() {
				return database
			}
		}
	}
	return path
}

func (t *tree) keys() []string { return slices.Sorted(maps.Keys(t.items)) }

func (t *tree) path(key string) string { return strings.Replace(key, anyPython, t.python, 1) }

func (t *tree) file(key string) string { return filepath.Join(t.dir, t.path(key)) }

func (t *tree) has(key string) bool { _, written := t.items[key]; return written }

func (t *tree) leadsOutside(key string) bool {
	target, err := os.Readlink(t.file(key))
	return err == nil && (filepath.IsAbs(target) || !filepath.IsLocal(filepath.Join(filepath.Dir(key), target)))
}

func (t *tree) awaits(key string) bool {
	_, found := slices.BinarySearch(t.Arriving, key)
	return found
}

func (t *tree) ships(key string) string { return t.shipped[t.path(key)] }

func (t *tree) save() error { return write(filepath.Join(filepath.Dir(t.dir), recordFile), t.record) }

// measure gives data.ErrTooLarge past the limit of a server's data.
func (t *tree) measure() error {
	var size data.Extent
	for key := range t.items {
		for _, ending := range append([]string{""}, logs...) {
			if info, err := os.Lstat(t.file(key) + ending); err == nil && size.Add(info) != nil {
				return data.ErrTooLarge
			}
		}
	}
	return nil
}

// sum stands for an item's content, and is "" where nothing was written.
func (t *tree) sum(key string) string {
	if t.has(key) && t.sums[key] == "" {
		t.sums[key] = sumOf(t.file(key))
	}
	return t.sums[key]
}

func sumOf(item string) string {
	sum := fileSum(item)
	for _, ending := range logs {
		if !isEmpty(item + ending) {
			sum += ending + fileSum(item+ending)
		}
	}
	return sum
}

// fileSum of a file that can't be read matches no other's, so that it is never taken for copied.
func fileSum(path string) string {
	if target, err := os.Readlink(path); err == nil {
		return "link to " + target
	}
	sum, _, err := digest.File(path)
	if err != nil {
		return err.Error()
	}
	return sum
}

func isEmpty(path string) bool {
	info, err := os.Lstat(path)
	return err != nil || info.Size() == 0
}
