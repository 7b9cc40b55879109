package generations

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpprep/mcpprep/internal/base/disk"
	"github.com/mcpprep/mcpprep/internal/server"
)

// Origin says how a file that differs from the sealed tree came to be.
type Origin int

const (
	// Added is a file that the installation didn't have.
	Added Origin = iota
	// Probed is one that the first probe added, and that hasn't changed since.
	Probed
	// SavedOver is a data file that the package shipped, with other content now.
	SavedOver
	// Unclear is a shipped file that has changed, and may be data or damage.
	Unclear
)

// Contents is what a generation was sealed with, and what has been written there since.
type Contents struct {
	// Shipped has each sealed file's digest, by its path.
	Shipped map[string]string
	// Written leaves out changed code, which is damage. So too caches and links into the home, which mean nothing elsewhere.
	Written map[string]Origin
}

// Contents looks at a generation, which a server may be writing to. It trusts a shipped file's size and time.
func (s *Store) Contents(id string) (Contents, error) {
	dir := s.Dir(id)
	sealed, err := readListing(s.path(generationsDir, id, sealedList))
	if err != nil {
		return Contents{}, err
	}
	probed, err := readListing(s.path(generationsDir, id, probedList))
	if disk.IgnoreMissing(err) != nil {
		return Contents{}, err
	}
	c := Contents{Shipped: make(map[string]string, len(sealed)), Written: map[string]Origin{}}
	for _, f := range sealed {
		if c.Shipped[f.path] = f.digest; isCode(f.path) || isCache(f.path) || !f.overwritten(dir) {
			continue
		}
		if c.Written[f.path] = Unclear; s.savedOver(id, f.path) {
			c.Written[f.path] = SavedOver
		}
	}
	err = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return disk.IgnoreMissing(err)
		}
		if name := path[len(dir)+1:]; c.Shipped[name] == "" && !isCache(name) && s.isPortable(path, entry) {
			c.Written[name] = Added
		}
		return nil
	})
	for _, f := range probed {
		if _, there := c.Written[f.path]; there && f.matches(dir) {
			c.Written[f.path] = Probed
		}
	}
	return c, err
}

func (f *file) overwritten(dir string) bool {
	info, err := os.Lstat(filepath.Join(dir, f.path))
	return err == nil && info.Mode().IsRegular() && (info.Size() != f.size || info.ModTime().UnixNano() != f.changed && !f.matches(dir))
}

func (s *Store) isPortable(path string, entry fs.DirEntry) bool {
	if entry.Type() == fs.ModeSymlink {
		target, err := os.Readlink(path)
		// Each release of the memory server gets its own link to the graph, wherever the data is.
		isOurs := strings.HasPrefix(target, s.home+"/") || filepath.IsAbs(target) && filepath.Base(target) == server.MemoryFile
		return err == nil && !isOurs
	}
	return entry.Type().IsRegular() && !strings.HasPrefix(entry.Name(), ".pending") // a copy that was killed
}

var (
	codeEndings = strings.Fields(".js .cjs .mjs .jsx .ts .cts .mts .tsx .map .wasm .node .py .pyc .pyi .pth .so .dylib .sh")
	dataEndings = strings.Fields(".json .jsonl .ndjson .db .sqlite .sqlite3 .duckdb .csv .tsv .yaml .yml .toml .ini .env .txt .log")
	// installerFiles look like data, but say how code is loaded.
	installerFiles = strings.Fields("package.json package-lock.json .package-lock.json manifest.json pyproject.toml pyvenv.cfg")
)

func isCode(path string) bool {
	dir, name := filepath.Split(path)
	return slices.Contains(codeEndings, filepath.Ext(name)) || slices.Contains(installerFiles, name) ||
		strings.Contains(dir, ".dist-info/") || slices.Contains([]string{"bin", ".bin"}, filepath.Base(dir))
}

// HoldsData reports whether a shipped file, by its name, is one that its server may save over.
func HoldsData(path string) bool {
	return slices.Contains(dataEndings, strings.ToLower(filepath.Ext(path))) && !isCode(path)
}

// maxCheckedJSON bounds what is read into memory to tell saved JSON from broken JSON.
const maxCheckedJSON = 16 << 20

// savedOver reports whether a shipped file that has changed is data, and so no damage.
func (s *Store) savedOver(id, path string) bool {
	full := filepath.Join(s.Dir(id), path)
	info, err := os.Lstat(full)
	if err != nil || !info.Mode().IsRegular() || !HoldsData(path) || !s.isInstallation(id) {
		return false
	}
	if filepath.Ext(path) != ".json" || info.Size() > maxCheckedJSON {
		return true
	}
	content, err := os.ReadFile(full)
	first, _, _ := strings.Cut(string(content), "\n") // some keep a value on each line
	return err == nil && (json.Valid(content) || json.Valid([]byte(first)))
}

// isInstallation tells one from an index, where any change is damage: its server gets a copy.
func (s *Store) isInstallation(id string) bool {
	var details struct{ Recipe json.RawMessage }
	generation, err := s.Read(id)
	return errors.Join(err, json.Unmarshal(generation.Details, &details)) == nil && details.Recipe != nil
}

// Unseal lets a server save over the chosen files.
func Unseal(dir string, chosen func(path string) bool) error {
	return filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || !chosen(path) {
			return disk.IgnoreMissing(err)
		}
		info, err := entry.Info()
		if err == nil {
			err = os.Chmod(path, info.Mode().Perm()|0o200)
		}
		return disk.IgnoreMissing(err)
	})
}
