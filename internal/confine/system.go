package confine

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpprep/mcpprep/internal/base/disk"
)

// resolver is often a link into /run.
const resolver = "/etc/resolv.conf"

var systemPaths = []string{
	"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/opt", "/etc", "/proc", "/sys",
	"/nix/store", "/gnu/store", "/snap", "/home/linuxbrew/.linuxbrew",
	"/dev/urandom", "/dev/random", "/dev/zero", resolver,
}

// System returns the policy under which a program can use the system and nothing of anyone's own.
// private names directories to leave out should they lie in the system's, as a home in /opt does.
func System(private ...string) Policy {
	policy := Policy{Files: true, Write: []string{os.DevNull}, NoSockets: true}
	private = allWithoutLinks(private)
	for _, path := range systemPaths {
		// A rule for a link is one for its target, and /opt is a link on some systems.
		if target := disk.Real(path); holdsAny(target, private) {
			path = target
		}
		policy.Read = append(policy.Read, around(path, private)...)
	}
	return policy
}

func holdsAny(dir string, paths []string) bool {
	return slices.ContainsFunc(paths, func(path string) bool { return Covers(dir, path) })
}

// around returns the paths that make up dir without the private ones, since rules can only allow.
func around(dir string, private []string) (paths []string) {
	if !holdsAny(dir, private) {
		return []string{dir}
	}
	if slices.Contains(private, dir) {
		return nil
	}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		// A link needs no rule, and a rule for it would be one for its target.
		if entry.Type()&os.ModeSymlink == 0 {
			paths = append(paths, around(filepath.Join(dir, entry.Name()), private)...)
		}
	}
	return paths
}

// Covers reports whether a clean, absolute path is dir or lies beneath it.
func Covers(dir, path string) bool {
	rest, found := strings.CutPrefix(path, dir)
	return found && dir != "" && (rest == "" || rest[0] == '/' || dir == "/")
}
