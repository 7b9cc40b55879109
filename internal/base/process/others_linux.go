package process

import (
	"io/fs"
	"os"
	"strconv"
)

func listAll() (all Others) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		dir := "/proc/" + entry.Name()
		line, _ := os.ReadFile(dir + "/cmdline")
		other := Other{PID: pid, args: words(line)}
		if len(other.args) == 0 { // a thread of the kernel's, or one that has ended
			continue
		}
		env, _ := os.ReadFile(dir + "/environ")
		other.paths = words(env)
		other.program, _ = os.Readlink(dir + "/exe")
		// A server reads from its client. A person's shell may stand in a directory without using it.
		if input, err := os.Stat(dir + "/fd/0"); err == nil && input.Mode()&(fs.ModeNamedPipe|fs.ModeSocket) != 0 {
			cwd, _ := os.Readlink(dir + "/cwd")
			other.paths = append(other.paths, cwd)
		}
		all = append(all, other)
	}
	return all
}

func openFiles(pid int) (paths []string) {
	dir := "/proc/" + strconv.Itoa(pid) + "/fd/"
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if path, err := os.Readlink(dir + entry.Name()); err == nil {
			paths = append(paths, path)
		}
	}
	return paths
}
