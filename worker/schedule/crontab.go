package schedule

import (
	"context"
	"errors"
	"io/fs"
	"strings"
	"time"

	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/base/process"
)

const (
	programTimeout = 30 * time.Second
	maxOutput      = 16 << 20
)

// installedLine returns the home's line in the crontab, or "" if there is none.
func installedLine(ctx context.Context, home string) (string, error) {
	table, err := read(ctx)
	for line := range strings.Lines(table) {
		if belongsTo(home, line) {
			return strings.TrimSpace(line), nil
		}
	}
	return "", err
}

// belongsTo leaves a line that the user has commented out to the user.
func belongsTo(home, line string) bool {
	line = strings.TrimSpace(line)
	return strings.HasSuffix(line, marker(home)) && !strings.HasPrefix(line, "#")
}

func replace(ctx context.Context, home, ours string) (changed bool, err error) {
	before, err := read(ctx)
	if err != nil {
		return false, err
	}
	var after strings.Builder
	for line := range strings.Lines(before) {
		if belongsTo(home, line) {
			line, ours = ours, ""
		}
		after.WriteString(line)
	}
	if after.WriteString(ours); after.String() == before {
		return false, nil
	}
	var stderr process.Tail
	if _, err := run(ctx, process.Command{Path: "crontab", Args: []string{"-"}, Stdin: strings.NewReader(after.String()), Stderr: &stderr}); err != nil {
		return false, explain("write", err, &stderr)
	}
	return true, nil
}

// read returns the crontab, each line ended. Only crontab's own word that there is
// none counts as empty: taking another failure for that would erase the user's lines.
func read(ctx context.Context) (string, error) {
	var stderr process.Tail
	table, err := run(ctx, process.Command{Path: "crontab", Args: []string{"-l"}, Stderr: &stderr})
	switch said := stderr.String(); {
	case err == nil && table != "":
		return strings.TrimSuffix(table, "\n") + "\n", nil
	case err == nil, strings.Contains(said, "no crontab"):
		return "", nil
	case strings.Contains(said, "can't open") && strings.Contains(said, "No such file"): // BusyBox
		return "", nil
	}
	return "", explain("read", err, &stderr)
}

// run returns what a scheduler's program prints.
func run(ctx context.Context, command process.Command) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, programTimeout)
	defer cancel()
	out, err := process.Output(ctx, command, maxOutput)
	return string(out), err
}

func explain(verb string, err error, stderr *process.Tail) error {
	if errors.Is(err, fs.ErrNotExist) {
		return fault.New(fault.Unsupported, "no-crontab", "there is no crontab program on PATH").
			WithHint("Install cron, or give another scheduler the command that mcpprep schedule show prints.")
	}
	return fault.New(fault.Failed, "crontab-failed", "could not %s the crontab (%w)%s", verb, err, stderr.Quote()).
		WithHint("The crontab is as it was. Check that crontab -l works for you.")
}
