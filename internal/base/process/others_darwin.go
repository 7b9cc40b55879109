package process

import (
	"os"

	"golang.org/x/sys/unix"
)

func listAll() (all Others) {
	processes, _ := unix.SysctlKinfoProcSlice("kern.proc.uid", os.Geteuid())
	for _, process := range processes {
		// After a count of four bytes come the program, its arguments and its environment.
		block, _ := unix.SysctlRaw("kern.procargs2", int(process.Proc.P_pid))
		if texts := words(block[min(4, len(block)):]); len(texts) > 1 {
			all = append(all, Other{PID: int(process.Proc.P_pid), program: texts[0], args: texts[1:]})
		}
	}
	return all
}

// openFiles would need libproc, and so cgo.
func openFiles(int) []string { return nil }
