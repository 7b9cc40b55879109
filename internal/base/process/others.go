package process

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// Other is a process that holds none of this program's locks, as a server that someone started by hand.
type Other struct {
	PID int

	program string
	args    []string
	// paths are texts in which a directory may be named: its environment, and what else the system tells.
	paths []string
}

// Name is that of its program.
func (o Other) Name() string { return filepath.Base(o.args[0]) }

// Others is what was running at one moment.
type Others []Other

// ListOthers leaves out this program, and what its guardians watch over.
func ListOthers() Others {
	all, guardians := listAll(), map[int]bool{}
	for _, other := range all {
		guardians[other.PID] = len(other.args) > 1 && other.args[1] == guardianMarker
	}
	self, _ := os.Executable()
	return slices.DeleteFunc(all, func(other Other) bool {
		session, gone := unix.Getsid(other.PID)
		return gone == unix.ESRCH || guardians[session] || other.PID == os.Getpid() || self != "" && other.program == self
	})
}

// WithOpenFiles adds what each has open, where the system tells. That takes longer than all the rest.
func (all Others) WithOpenFiles() Others {
	for i, other := range all {
		all[i].paths = append(other.paths, openFiles(other.PID)...)
	}
	return all
}

// Using returns one that was given a directory, or runs from it.
func (all Others) Using(dirs ...string) (Other, bool) {
	for _, dir := range dirs {
		resolved, err := filepath.EvalSymlinks(dir)
		if err != nil {
			resolved = dir
		}
		namesIt := func(text string) bool { return names(text, dir) || resolved != dir && names(text, resolved) }
		for _, other := range all {
			// A shell's script names what its commands will use some time, and those are listed while they run.
			isShell := strings.HasSuffix(other.Name(), "sh")
			isGiven := func(arg string) bool { return namesIt(arg) && (!isShell || !strings.Contains(arg, " ")) }
			if namesIt(other.program) || slices.ContainsFunc(other.args, isGiven) || slices.ContainsFunc(other.paths, namesIt) {
				return other, true
			}
		}
	}
	return Other{}, false
}

// names reports whether a text has dir in it, and not only a longer name that starts so.
func names(text, dir string) bool {
	for {
		_, rest, found := strings.Cut(text, dir)
		if !found || rest == "" || strings.ContainsAny(rest[:1], `/:;,?"' `) {
			return found
		}
		text = rest
	}
}

// words leaves out where a shell stands and has stood, which all that it starts inherits.
func words(block []byte) []string {
	all := strings.FieldsFunc(string(block), func(r rune) bool { return r == 0 })
	return slices.DeleteFunc(all, func(word string) bool { return strings.HasPrefix(word, "PWD=") || strings.HasPrefix(word, "OLDPWD=") })
}
