package upkeep

import (
	"context"
	"errors"
	"os"

	"github.com/mcpprep/mcpprep/generations/beside"
	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/base/filelock"
	"github.com/mcpprep/mcpprep/internal/launch"
	"github.com/mcpprep/mcpprep/internal/owners"
	"github.com/mcpprep/mcpprep/internal/server"
)

// Remove takes an entry out of the catalog, leaving its generations to clean-up.
// It returns the directory in which the server's data stays, if it does.
func Remove(ctx context.Context, s launch.Launcher, entry server.Entry, deleteData bool) (keptData string, err error) {
	if deleteData {
		return "", removeWithData(ctx, s, entry)
	}
	err = s.EditOwners(ctx, entry, func(record *owners.Record) error {
		record.Enter(entry)
		record.Live = ""
		return nil
	})
	if err == nil {
		err = takeOut(ctx, s, entry)
	}
	if places := s.PlacesOfData(entry); len(places) > 0 {
		return places[0], err
	}
	for _, id := range s.Installations(entry) {
		if paths, _ := beside.Unsaved(s.Store, id); len(paths) > 0 {
			keptData = s.Store.Dir(id)
		}
	}
	return keptData, err
}

func takeOut(ctx context.Context, s launch.Launcher, entry server.Entry) error {
	_, err := s.Catalog.Remove(ctx, entry.Scope, entry.Name)
	if err == nil {
		_ = os.RemoveAll(s.Home.Log(entry.Scope, entry.Name))
	}
	return err
}

// removeWithData takes the entry out last, so that the same command finishes what a kill has left.
func removeWithData(ctx context.Context, s launch.Launcher, entry server.Entry) error {
	held, err := s.LockData(ctx, entry)
	if err != nil {
		return err
	}
	defer held.Close()
	vacated, err := s.Vacate(ctx, entry, held)
	if err != nil {
		return err
	}
	defer vacated.Close()
	keeper := s.Keeper(entry)
	if err := keeper.Delete(s.Installations(entry)); errors.Is(err, filelock.ErrHeld) {
		return fault.New(fault.Busy, "server-running", "a server or a job is using %s's files", entry.Name).WithHint("Stop it, and try again.")
	} else if err != nil {
		return err
	}
	if err := held.Delete(); err != nil {
		return err
	}
	if err := takeOut(ctx, s, entry); err != nil {
		return err
	}
	return s.EditOwners(ctx, entry, func(record *owners.Record) error {
		record.Forget(keeper.Name)
		record.Live = ""
		return nil
	})
}
