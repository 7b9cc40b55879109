//go:build !linux

package confine

import (
	"fmt"
	"os"
	"slices"
	"syscall"

	"github.com/mcpprep/mcpprep/internal/base/process"
)

const sandboxExec = "/usr/bin/sandbox-exec"

func canMount() bool { return false }

// Check says why this system can't enforce the policy, if it can't.
func (p Policy) Check() error {
	if p.IsZero() {
		return nil
	}
	if _, err := os.Stat(sandboxExec); err != nil {
		return fmt.Errorf("confining needs Linux, or macOS's sandbox-exec (%w)", err)
	}
	return nil
}

// Gaps lists what the policy means to deny and this system can't.
func (p Policy) Gaps() []string {
	if !p.Files {
		return nil
	}
	return []string{"its Seatbelt profile has never been tried on a Mac"}
}

// Exec replaces this process with a program under the policy. It returns only an error.
func (p Policy) Exec(argv, env []string) error {
	if err := p.Check(); err != nil {
		return err
	}
	if !p.IsZero() {
		argv = slices.Concat([]string{sandboxExec}, p.SeatbeltArgs(), argv)
	}
	return syscall.Exec(argv[0], argv, env)
}

// StartTied is process.StartTied under the policy.
func (p Policy) StartTied(command process.Command, files []*os.File) (*process.Tied, error) {
	command, err := p.Wrap(command)
	if err != nil {
		return nil, err
	}
	return process.StartTied(command, files)
}
