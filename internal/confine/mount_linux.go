package confine

import (
	"cmp"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"os/signal"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/mcpprep/mcpprep/internal/base/process"
)

// A Go program has threads, and so can't enter a user namespace. It starts itself in one, with this marker.
const mountMarker = "--mcpprep-mounting"

func init() { takeOver(mountMarker, Policy.mountAndExec) }

// canMount tries it, since Ubuntu lets a namespace be made and then refuses the mount.
var canMount = sync.OnceValue(func() bool {
	child, err := Policy{Instead: map[string]string{os.DevNull: os.DevNull}}.withOwnMounts([]string{""}, []string{})
	return err == nil && child.Run() == nil
})

func (p Policy) withOwnMounts(argv, env []string) (*exec.Cmd, error) {
	self, selfErr := process.Self()
	policy, err := json.Marshal(p)
	apart := &syscall.SysProcAttr{Unshareflags: unix.CLONE_NEWNS, Pdeathsig: syscall.SIGKILL}
	if uid, gid := os.Geteuid(), os.Getegid(); uid != 0 {
		apart.Cloneflags, apart.AmbientCaps = unix.CLONE_NEWUSER, []uintptr{unix.CAP_SYS_ADMIN}
		apart.UidMappings = []syscall.SysProcIDMap{{ContainerID: uid, HostID: uid, Size: 1}}
		apart.GidMappings = []syscall.SysProcIDMap{{ContainerID: gid, HostID: gid, Size: 1}}
	}
	return &exec.Cmd{Path: self, Args: append([]string{os.Args[0], mountMarker, string(policy)}, argv...), Env: env, SysProcAttr: apart}, cmp.Or(selfErr, err)
}

// standIn runs a program with mounts of its own, and ends as that does. It returns only an error.
func (p Policy) standIn(argv, env []string) error {
	child, err := p.withOwnMounts(argv, env)
	if err != nil {
		return err
	}
	child.Stdin, child.Stdout, child.Stderr = os.Stdin, os.Stdout, os.Stderr
	if err := child.Start(); err != nil {
		return err
	}
	signal.Ignore(syscall.SIGTERM) // it is sent to the whole group
	_, _ = os.Stdin.Close(), os.Stdout.Close()
	if err := child.Wait(); child.ProcessState == nil {
		return err
	}
	status := child.ProcessState.Sys().(syscall.WaitStatus)
	process.Exit(process.ExitError{Status: status.ExitStatus(), Signal: max(status.Signal(), 0)})
	return nil
}

// mountAndExec runs in the namespace. Without a program it only shows that it can mount.
func (p Policy) mountAndExec(argv, env []string) error {
	here, lost := os.Getwd()
	for path, shown := range p.Instead {
		if err := unix.Mount(shown, path, "", unix.MS_BIND, ""); err != nil && !errors.Is(err, unix.ENOENT) {
			return &os.PathError{Op: "mount", Path: path, Err: err}
		}
	}
	if argv[0] == "" {
		syscall.Exit(0)
	}
	if lost == nil {
		_ = os.Chdir(here) // or it would stay beneath a mount
	}
	if err := unix.Prctl(unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0); err != nil {
		return err
	}
	p.Instead = nil
	return p.Exec(argv, env)
}
