package generations

import (
	"os"

	"golang.org/x/sys/unix"
)

// syncTree makes thousands of small files durable in one call.
func syncTree(dir string) error {
	handle, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer handle.Close()
	return os.NewSyscallError("syncfs", unix.Syncfs(int(handle.Fd())))
}
