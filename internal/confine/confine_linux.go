package confine

import (
	"os"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/mcpprep/mcpprep/internal/base/process"
)

// Check says why this system can't enforce the policy, if it can't.
func (p Policy) Check() error {
	if p.IsZero() {
		return nil
	}
	if p.holdsFiles() {
		if _, err := p.abi(); err != nil {
			return err
		}
	}
	return checkFilters()
}

// Exec replaces this process with a program under the policy. It returns only an error, and the goroutine stays limited.
func (p Policy) Exec(argv, env []string) error {
	if len(p.Instead) > 0 {
		return p.standIn(argv, env)
	}
	if !p.IsZero() {
		runtime.LockOSThread() // exec keeps the limits of the thread that calls it
		if err := p.restrictThread(); err != nil {
			return err
		}
	}
	return syscall.Exec(argv[0], argv, env)
}

// StartTied is process.StartTied under the policy. Unlike Wrap it doesn't start this program again: the child inherits one thread's limits.
func (p Policy) StartTied(command process.Command, files []*os.File) (*process.Tied, error) {
	if p.IsZero() {
		return process.StartTied(command, files)
	}
	// Landlock lets the child trace that thread, whose memory is the free threads' too.
	// A process that can't be dumped can be traced only with a capability that the child loses.
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return nil, err
	}
	return process.StartRestricted(command, files, p.restrictThread)
}

// restrictThread is the one place where a policy is applied.
func (p Policy) restrictThread() error {
	if err := p.Check(); err != nil {
		return err
	}
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	if p.holdsFiles() {
		if err := p.restrictFiles(); err != nil {
			return err
		}
	}
	if p.Files {
		if err := dropCapabilities(); err != nil {
			return err
		}
	}
	return p.filterCalls()
}

// dropCapabilities leaves root its way with the files that it is granted, and none of its ways around the kernel.
// Under no_new_privs, exec gives none back.
func dropCapabilities() error {
	const kept = 1<<unix.CAP_CHOWN | 1<<unix.CAP_DAC_OVERRIDE | 1<<unix.CAP_FOWNER | 1<<unix.CAP_NET_BIND_SERVICE
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	var held [2]unix.CapUserData
	if err := unix.Capget(&header, &held[0]); err != nil {
		return err
	}
	left := [2]unix.CapUserData{{Effective: held[0].Effective & kept, Permitted: held[0].Permitted & kept}}
	return unix.Capset(&header, &left[0])
}
