package data

import (
	"io/fs"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// clone makes a file that shares source's blocks, if the disk can.
func clone(source *os.File, to string) bool {
	return unix.Fclonefileat(int(source.Fd()), unix.AT_FDCWD, to, 0) == nil
}

// startWriting has no call there, and a clone leaves little to write.
func startWriting(*os.File) {}

func inodeTime(info fs.FileInfo) time.Time {
	return time.Unix(info.Sys().(*syscall.Stat_t).Ctimespec.Unix())
}
