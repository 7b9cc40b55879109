package process

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"
)

func TestOthersAreSeenByWhatTheyWereGiven(t *testing.T) {
	const waits = "echo; read line"
	for _, c := range []struct {
		name            string
		start           func(dir string, shell *exec.Cmd)
		seen, linuxOnly bool
	}{
		{"argument", func(dir string, shell *exec.Cmd) { shell.Args = append(shell.Args, "--db=sqlite://"+dir+"/a.db") }, true, false},
		{"environment", func(dir string, shell *exec.Cmd) { shell.Env = []string{"PLACES=" + dir + "-2:" + dir} }, true, true},
		{"directory", func(dir string, shell *exec.Cmd) { shell.Dir, shell.Env = dir, []string{} }, true, true},
		{"open file", func(dir string, shell *exec.Cmd) { shell.Args[2] = "exec 3>'" + dir + "/file'; " + waits }, true, true},
		{"longer name", func(dir string, shell *exec.Cmd) { shell.Args = append(shell.Args, dir+"-2") }, false, false},
		{"a shell's trail", func(dir string, shell *exec.Cmd) { shell.Env = []string{"PWD=" + dir, "OLDPWD=" + dir} }, false, false},
		{"script", func(dir string, shell *exec.Cmd) { shell.Args[2] += " && ls '" + dir + "'" }, false, false},
	} {
		if c.linuxOnly && runtime.GOOS != "linux" {
			continue
		}
		dir, shell := filepath.Join(t.TempDir(), "notes"), exec.Command("sh", "-c", waits)
		c.start(dir, shell)
		in, _ := shell.StdinPipe()
		out, _ := shell.StdoutPipe()
		if os.Mkdir(dir, 0o700) != nil || shell.Start() != nil {
			t.Fatal("no shell")
		}
		_, _ = bufio.NewReader(out).ReadString('\n')
		if other, seen := ListOthers().WithOpenFiles().Using(dir); seen != c.seen || seen && other.PID != shell.Process.Pid {
			t.Errorf("%s: seen is %v, as process %d", c.name, seen, other.PID)
		}
		_, _ = in.Close(), shell.Wait()
	}
}
