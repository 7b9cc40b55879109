package schedule

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/mcpprep/mcpprep/internal/base/atomicfile"
	"github.com/mcpprep/mcpprep/internal/base/disk"
	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/base/process"
)

func label(home string) string { return "mcpprep.refresh." + homeID(home) }

// loginDomain is where launchd loads a user's agents at each login.
func loginDomain() string { return fmt.Sprintf("gui/%d", os.Getuid()) }

func service(home string) string { return loginDomain() + "/" + label(home) }

// readAgent returns where the home's agent belongs, and what is there.
func readAgent(home string) (path, plist string, err error) {
	user, err := os.UserHomeDir()
	if err != nil {
		return "", "", err
	}
	path = filepath.Join(user, "Library", "LaunchAgents", label(home)+".plist")
	data, err := os.ReadFile(path)
	return path, strings.TrimSpace(string(data)), disk.IgnoreMissing(err)
}

// installedAgent falls back on a crontab line, which is a schedule all the same.
func installedAgent(ctx context.Context, home string) (string, error) {
	if _, plist, err := readAgent(home); plist != "" || err != nil {
		return plist, err
	}
	line, _ := installedLine(ctx, home) // a user who may not use cron has no line
	return line, nil
}

func installAgent(ctx context.Context, home, plist string) (changed bool, err error) {
	path, before, err := readAgent(home)
	if err != nil {
		return false, err
	}
	if changed = before != plist || launchctl(ctx, "print", service(home)) != nil; changed {
		if err := atomicfile.Write(path, []byte(plist+"\n"), 0o644); err != nil {
			return false, err
		}
		_ = launchctl(ctx, "bootout", service(home)) // it fails if the agent isn't loaded
		if err := launchctl(ctx, "bootstrap", loginDomain(), path); err != nil {
			return true, fault.New(fault.Failed, "launchd-failed", "launchd did not load %s: %w", path, err).
				WithHint("The file is in place for your next login at the screen. Or run mcpprep schedule install again there.")
		}
	}
	hadLine, err := dropLine(ctx, home)
	return changed || hadLine, err
}

func removeAgent(ctx context.Context, home string) (changed bool, err error) {
	path, plist, err := readAgent(home)
	if err != nil {
		return false, err
	}
	wasLoaded := launchctl(ctx, "bootout", service(home)) == nil
	if err := disk.IgnoreMissing(os.Remove(path)); err != nil {
		return wasLoaded, err
	}
	hadLine, err := dropLine(ctx, home)
	return wasLoaded || plist != "" || hadLine, err
}

// dropLine takes out the home's crontab line, so that it has one schedule at most.
func dropLine(ctx context.Context, home string) (bool, error) {
	if line, _ := installedLine(ctx, home); line == "" {
		return false, nil
	}
	return replace(ctx, home, "")
}

func launchctl(ctx context.Context, args ...string) error {
	var stderr process.Tail
	if _, err := run(ctx, process.Command{Path: "launchctl", Args: args, Stderr: &stderr}); err != nil {
		return fmt.Errorf("%w%s", err, stderr.Quote())
	}
	return nil
}
