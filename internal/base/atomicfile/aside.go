package atomicfile

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"syscall"

	"github.com/mcpprep/mcpprep/internal/base/disk"
)

// Aside names where Swap holds a file for the moment in which it can't hold it in place.
func Aside(path string) string { return path + ".mcpprep-aside" }

// PutBack returns a file that was left aside to its place. If another has taken that, both stay and the error is ErrChanged.
func PutBack(path string) error {
	if _, err := os.Lstat(Aside(path)); err != nil {
		return nil //nolint:nilerr // whoever reads the file itself meets the same error
	}
	return placeNew(Aside(path), path)
}

// swapAside needs no exchange. It takes the file away, which no write can slip past, and gives its name only while that is free.
func swapAside(pending, path string, old, content []byte) error {
	dismiss, err := guard(path)
	if err != nil {
		return err
	}
	defer dismiss()
	switch err = os.Rename(path, Aside(path)); {
	case errors.Is(err, fs.ErrNotExist):
		return ErrChanged
	case err != nil:
		return err
	case !holds(Aside(path), old):
		err = ErrChanged
	case content != nil:
		err = placeNew(pending, path)
	}
	if err == nil {
		return os.Remove(Aside(path))
	}
	if failure := PutBack(path); failure != nil {
		return failure
	}
	return err
}

// guard starts a process that puts the file back if this one is killed while it is aside.
func guard(path string) (dismiss func(), err error) {
	command := exec.Command("/bin/sh", "-c", `read -r _; [ -e "$1" ] || exit; ln "$1" "$2" && rm -f "$1" || mv -n "$1" "$2"`, "sh", Aside(path), path)
	command.Env = []string{"PATH=/usr/bin:/bin:/run/current-system/sw/bin"}
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	lifeline, err := command.StdinPipe()
	if err != nil {
		return nil, err
	}
	return func() { _, _ = lifeline.Close(), command.Wait() }, command.Start()
}

// placeNew gives a file a name that must be free.
func placeNew(from, to string) error {
	err := os.Link(from, to)
	if err != nil && !errors.Is(err, fs.ErrExist) { // a file system without links
		err = copyNew(from, to)
	}
	switch {
	case errors.Is(err, fs.ErrExist) && !disk.SameFile(from, to): // NFS says so too when it repeats a link that worked
		return ErrChanged
	case err != nil && !errors.Is(err, fs.ErrExist):
		return err
	}
	return os.Remove(from)
}

func copyNew(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	info, err := source.Stat()
	if err != nil {
		return err
	}
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	if err = errors.Join(err, target.Sync(), target.Close()); err != nil {
		_ = os.Remove(to)
	}
	return err
}
