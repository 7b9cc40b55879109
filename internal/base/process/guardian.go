package process

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"
)

const (
	guardianMarker = "--mcpprep-guardian"
	lifelineFD     = 3 // closes when the child should stop, or its owner has died
	reportFD       = 4 // carries "errno wait-status" back
	grace          = time.Second
	engineGrace    = 5 * time.Second
)

// Taking over in init lets any program that links this package be its own
// guardian, and skips the start-up work of the packages that come later.
func init() {
	if len(os.Args) > 2 && os.Args[1] == guardianMarker {
		errno, status := guard(os.Args[2:])
		fmt.Fprintln(os.NewFile(reportFD, "report"), int(errno), uint32(status))
		syscall.Exit(0)
	}
}

func guard(argv []string) (syscall.Errno, syscall.WaitStatus) {
	syscall.CloseOnExec(lifelineFD)
	syscall.CloseOnExec(reportFD)
	exits, stop := make(chan os.Signal, 1), make(chan os.Signal, 1)
	signal.Notify(exits, syscall.SIGCHLD)
	signal.Notify(stop, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	go func() {
		_, _ = io.Copy(io.Discard, os.NewFile(lifelineFD, "lifeline"))
		stop <- syscall.SIGTERM
	}()

	adoptOrphans()
	pid, err := syscall.ForkExec(argv[0], argv, &syscall.ProcAttr{Env: os.Environ(), Files: []uintptr{0, 1, 2}, Sys: childAttributes()})
	if err != nil {
		errno := syscall.EINVAL
		errors.As(err, &errno)
		return errno, 0
	}
	// The owner must see end of file when the child closes these.
	_, _, _ = os.Stdin.Close(), os.Stdout.Close(), os.Stderr.Close()

	status, stopped := await(pid, exits, stop)
	// A podman that is stopped leaves it to a process of its own to remove the container.
	if stopped && filepath.Base(argv[0]) == "podman" {
		awaitOrphans(exits, engineGrace)
	}
	killDescendants(pid)
	return 0, status
}

// await returns the child's status, stopping it first if told to.
func await(child int, exits, stop <-chan os.Signal) (status syscall.WaitStatus, stopped bool) {
	var overdue <-chan time.Time
	for {
		select {
		case <-exits:
			if status, exited := reap(child); exited {
				return status, stop == nil
			}
		case <-stop:
			stop, overdue = nil, time.After(grace)
			_ = syscall.Kill(-child, syscall.SIGTERM)
		case <-overdue:
			_ = syscall.Kill(child, syscall.SIGKILL)
		}
	}
}

// awaitOrphans returns once all have exited, or the time is up.
func awaitOrphans(exits <-chan os.Signal, limit time.Duration) {
	for overdue := time.After(limit); ; {
		pid, err := syscall.Wait4(-1, nil, syscall.WNOHANG, nil)
		if errors.Is(err, syscall.ECHILD) {
			return
		}
		if pid != 0 {
			continue
		}
		select {
		case <-exits:
		case <-overdue:
			return
		}
	}
}

// reap collects whoever has exited, adopted orphans included, until it meets child.
func reap(child int) (status syscall.WaitStatus, exited bool) {
	for {
		pid, err := syscall.Wait4(-1, &status, syscall.WNOHANG, nil)
		if pid == child || (pid <= 0 && !errors.Is(err, syscall.EINTR)) {
			return status, pid == child
		}
	}
}

// killDescendants kills one layer of orphans at a time; each death hands us the next.
func killDescendants(group int) {
	_ = syscall.Kill(-group, syscall.SIGKILL)
	for {
		pid, err := syscall.Wait4(-1, nil, syscall.WNOHANG, nil)
		if errors.Is(err, syscall.ECHILD) {
			return
		}
		if pid != 0 {
			continue
		}
		killed := false
		for _, orphan := range children() {
			killed = syscall.Kill(orphan, syscall.SIGKILL) == nil || killed
		}
		if !killed {
			return
		}
		_, _ = syscall.Wait4(-1, nil, 0, nil)
	}
}
