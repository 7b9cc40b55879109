package data

import (
	"encoding/json"
	"os"
	"path/filepath"
	"syscall"

	"github.com/mcpprep/mcpprep/internal/base/atomicfile"
	"github.com/mcpprep/mcpprep/internal/base/fault"
)

const (
	pendingFile  = "restoring.json"
	restoredFile = "restored.json"
)

// Restore is the note that a snapshot is to come back. It is written before the catalog switches, and
// counts only if that switch happens, so code and data have one commit point. Whoever finds it
// later settles it, and no server starts on the data before then.
type Restore struct {
	// From and To are revisions. After is the last sequence number in the name's history before the switch.
	From  string `json:"from"`
	To    string `json:"to"`
	After int64  `json:"after"`
	// Snapshot and Aside are names in their directories.
	Snapshot string `json:"snapshot"`
	Aside    string `json:"aside"`
}

// Intend writes the note, and returns where the data will be set aside. The caller has vacated it.
func (h *Held) Intend(restore Restore, snapshot Snapshot) (aside string, err error) {
	// A rename that can never work must fail before the switch.
	if here, there := device(h.Dir()), device(snapshot.Dir); exists(h.Dir()) && here != there {
		return "", fault.New(fault.Unsupported, "data-mounted", "%s is on a disk of its own, so it can't be set aside", h.Dir()).
			WithHint("Move its files away yourself, copy in those of %s, and roll back without --data.", snapshot.Dir)
	}
	aside = h.freeAside()
	restore.Snapshot, restore.Aside = filepath.Base(snapshot.Dir), filepath.Base(aside)
	return aside, atomicfile.WriteJSON(h.inSnapshots(pendingFile), restore)
}

func device(path string) any {
	var stat syscall.Stat_t
	_ = syscall.Lstat(path, &stat)
	return stat.Dev
}

// Pending returns the note that has not been settled.
func (p Place) Pending() (Restore, bool) { return readRestore(p.inSnapshots(pendingFile)) }

// Restored returns the last note that was carried out.
func (p Place) Restored() (Restore, bool) { return readRestore(p.inSnapshots(restoredFile)) }

func readRestore(path string) (restore Restore, found bool) {
	note, err := os.ReadFile(path)
	found = err == nil && json.Unmarshal(note, &restore) == nil
	return restore, found
}

// Abandon drops the pending note.
func (h *Held) Abandon() error {
	if err := removeAll(h.inSnapshots(pendingFile)); err != nil {
		return err
	}
	return atomicfile.SyncDir(h.inSnapshots(""))
}

// Finish carries out the pending note, from wherever an earlier try stopped.
func (h *Held) Finish(restore Restore) error {
	if snapshot := h.inSnapshots(restore.Snapshot); exists(snapshot) {
		aside := filepath.Join(h.root, asideDir, restore.Aside)
		if exists(aside) {
			aside = h.freeAside()
		}
		if !h.Empty() {
			if err := move(h.Dir(), aside); err != nil {
				return err
			}
		}
		_ = os.Remove(h.Dir()) // if it is empty
		if err := move(snapshot, h.Dir()); err != nil {
			return err
		}
	}
	return move(h.inSnapshots(pendingFile), h.inSnapshots(restoredFile))
}
