package beside

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/mcpprep/mcpprep/generations"
	"github.com/mcpprep/mcpprep/internal/base/atomicfile"
	"github.com/mcpprep/mcpprep/internal/base/text"
)

// Report says what became of a server's files.
type Report struct {
	// Followed counts those that were copied.
	Followed int
	// Aside is the directory that holds the versions that are not the live ones, if there are any.
	Aside string
	// Waiting means that some can't follow yet, because a server runs where they are going.
	Waiting bool
	// Unreadable is an installation too damaged to tell data from code.
	Unreadable string

	keeper Keeper
	// unseen means that nobody will read the report.
	unseen bool
	kept   []string
	// synced counts those of kept that are on the disk.
	synced int
}

// Warnings returns what a person should know.
func (r Report) Warnings() (warnings []string) {
	if len(r.kept) > 0 {
		warnings = append(warnings, fmt.Sprintf("there are two versions of %s beside its code, and both are kept; the one not in use is set aside, such as %s",
			text.Count(len(r.kept), "file"), r.kept[0]))
	}
	if r.Waiting {
		warnings = append(warnings, "it is running, so files that another release wrote beside its code will follow at the first start after it has stopped")
	}
	if r.Unreadable != "" {
		warnings = append(warnings, "its old installation is too damaged to tell data from code; whatever it wrote there stays in "+r.Unreadable)
	}
	return warnings
}

const unseenMark = "-at-start"

func (k Keeper) asideDir() string { return filepath.Join(k.DataRoot, "set-aside", "beside", k.Name) }

func (r *Report) setAside(t *tree, key string) (sum string, err error) {
	return r.keep(t.file(key), filepath.Join(t.id, t.path(key)))
}

func (r *Report) keep(file, as string) (sum string, err error) {
	name := time.Now().UTC().Format("20060102T150405Z-") + strings.ToLower(rand.Text()[:4])
	if r.unseen {
		name += unseenMark
	}
	r.Aside = cmp.Or(r.Aside, filepath.Join(r.keeper.asideDir(), name))
	r.kept = append(r.kept, filepath.Join(r.Aside, as))
	if err := atomicfile.MkdirAll(r.Aside); err != nil {
		return "", err
	}
	return copyItem(file, filepath.Join(r.Aside, as))
}

// sync comes before anything that was set aside is replaced, or counted as saved.
func (r *Report) sync() error {
	if r.synced == len(r.kept) {
		return nil
	}
	r.synced = len(r.kept)
	return generations.SyncTree(r.Aside)
}

// SetAside keeps a copy of a file that is about to be replaced, for Unseen to tell of.
func (k Keeper) SetAside(file string) error {
	report := Report{keeper: k, unseen: true}
	if _, err := report.keep(file, filepath.Base(file)); err != nil {
		return err
	}
	return report.sync()
}

// Unseen returns the directories that were set aside when no person was there to be told.
func (k Keeper) Unseen() (dirs []string) {
	entries, _ := os.ReadDir(k.asideDir())
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), unseenMark) {
			dirs = append(dirs, filepath.Join(k.asideDir(), entry.Name()))
		}
	}
	return dirs
}
