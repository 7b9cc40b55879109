package confine

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/mcpprep/mcpprep/internal/base/process"
)

func TestMain(m *testing.M) {
	if len(os.Args) == 2 && os.Args[1] == "sockets" {
		for _, family := range []int{unix.AF_INET, unix.AF_UNIX, unix.AF_NETLINK} {
			_, err := unix.Socket(family, unix.SOCK_DGRAM, 0)
			fmt.Print(err, ";")
		}
		return
	}
	if len(os.Args) == 3 && os.Args[1] == "truncate" {
		if os.Truncate(os.Args[2], 0) != nil {
			os.Exit(1)
		}
		return
	}
	m.Run()
}

func TestNoNetworkReachesGrandchildrenAndNobodyElse(t *testing.T) {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		policy Policy
		want   string
	}{{Policy{NoNetwork: true}, "permission denied;<nil>;<nil>;"}, {Policy{}, "<nil>;<nil>;<nil>;"}} {
		command, err := c.policy.Wrap(process.Command{Path: "sh", Args: []string{"-c", `"$0" sockets; true`, self}, Env: os.Environ()})
		if err != nil || c.policy.Check() != nil {
			t.Fatal(err, c.policy.Check())
		}
		if got, err := process.Output(t.Context(), command, 1000); err != nil || string(got) != c.want {
			t.Errorf("under %+v: %q (%v), want %q", c.policy, got, err, c.want)
		}
	}
}

// The script's parent is this test, whose one limited thread must be no way into it.
func TestATiedChildIsHeldAndItsParentIsNeitherHeldNorOpen(t *testing.T) {
	const script = `try() { if (eval "$2") >/dev/null 2>&1; then printf '%s ' "$1"; fi; }
		try read 'cat given/file'; try write 'echo >own/file'; try change 'echo >given/file'; try peek 'cat other/file'
		for thread in /proc/$PPID/task/*; do try parent "cat $thread/environ"; done`
	for _, abi := range []int{1, 2, 3, 5, 6, 0} {
		dir := t.TempDir()
		for _, name := range []string{"given", "own", "other"} {
			if err := errors.Join(os.Mkdir(dir+"/"+name, 0o700), os.WriteFile(dir+"/"+name+"/file", nil, 0o600)); err != nil {
				t.Fatal(err)
			}
		}
		policy := System()
		policy.Read, policy.Write, policy.MaxABI = append(policy.Read, dir+"/given/file"), append(policy.Write, dir+"/own", dir+"/missing"), abi
		out, err := os.Create(dir + "/out")
		if err != nil {
			t.Fatal(err)
		}
		child, err := policy.StartTied(process.Command{Path: "sh", Args: []string{"-c", script}, Env: os.Environ(), Dir: dir}, []*os.File{nil, out, out})
		if err != nil {
			t.Fatal(err)
		}
		err = errors.Join(child.Wait(), out.Close())
		if got, readErr := os.ReadFile(out.Name()); string(got) != "read write " {
			t.Errorf("at ABI %d it could: %s (%v, %v)", abi, got, err, readErr)
		}
	}
}

func TestAHomeInTheSystemIsLeftOut(t *testing.T) {
	read := System("/usr/share").Read
	if !slices.Contains(read, "/usr/bin") || slices.ContainsFunc(read, func(dir string) bool { return Covers(dir, "/usr/share/doc") }) {
		t.Errorf("it reads %v", read)
	}
}

func TestAFrozenDirectoryCanOnlyBeRead(t *testing.T) {
	const script = `try() { if (eval "$2") >/dev/null 2>&1; then printf '%s ' "$1"; fi; }
		try read 'cat data/file'; try beside 'echo >other/file'; try write 'echo >>link/file'; try make 'mkdir data/new'
		try empty '"$0" truncate data/file'; try delete 'rm data/file'; try move 'mv data moved'`
	self, _ := os.Executable()
	for _, abi := range []int{1, 0} {
		dir := t.TempDir()
		policy := Policy{Frozen: []string{dir + "/link"}, MaxABI: abi}
		command, err := policy.Wrap(process.Command{Path: "sh", Args: []string{"-c", script, self}, Env: os.Environ(), Dir: dir})
		err = errors.Join(err, os.Mkdir(dir+"/data", 0o700), os.Mkdir(dir+"/other", 0o700), os.Symlink("data", dir+"/link"), os.WriteFile(dir+"/data/file", nil, 0o600))
		if got, runErr := process.Output(t.Context(), command, 1000); err != nil || string(got) != "read beside " {
			t.Errorf("at ABI %d it could: %s (%v, %v)", abi, got, err, runErr)
		}
	}
}
