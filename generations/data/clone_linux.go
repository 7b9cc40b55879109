package data

import (
	"io/fs"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// clone leaves it to io.Copy, whose copy_file_range(2) shares blocks where the disk can.
func clone(*os.File, string) bool { return false }

// startWriting sets the disk to work while the rest is copied. It promises nothing: a sync follows.
func startWriting(file *os.File) {
	_ = unix.SyncFileRange(int(file.Fd()), 0, 0, unix.SYNC_FILE_RANGE_WRITE)
}

func inodeTime(info fs.FileInfo) time.Time {
	return time.Unix(info.Sys().(*syscall.Stat_t).Ctim.Unix())
}
