package confine

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

var rewriteProfiles = flag.Bool("rewrite-profiles", false, "write testdata/*.sb anew")

func TestSeatbeltProfiles(t *testing.T) {
	read, write := []string{"/Users/ada/code", `/Users/ada/a") (allow default) ("`}, []string{"/Users/ada/data"}
	for name, policy := range map[string]Policy{
		"confined":     {Files: true, Read: read, Write: write, NoSockets: true},
		"no-network":   {Files: true, Read: read, Write: write, NoSockets: true, NoNetwork: true},
		"with-sockets": {Files: true, Read: read, Write: write},
		"data-trial":   {NoNetwork: true, Frozen: write},
	} {
		args, file := policy.SeatbeltArgs(), filepath.Join("testdata", name+".sb")
		got := args[len(args)-1]
		if strings.Contains(got, "/Users") {
			t.Errorf("%s: a path is part of the profile's text", name)
		}
		got = "; " + strings.Join(args[:len(args)-1], " ") + "\n" + got
		if *rewriteProfiles {
			if err := os.WriteFile(file, []byte(got), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		if want, err := os.ReadFile(file); err != nil || got != string(want) {
			t.Errorf("%s differs (%v):\n%s", file, err, got)
		}
	}
}

func TestSeatbeltIsGivenRealPaths(t *testing.T) {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err == nil {
		err = os.Symlink(dir, dir+"/link")
	}
	if err != nil {
		t.Fatal(err)
	}
	if got := (Policy{Files: true, Write: []string{dir + "/link"}}).SeatbeltArgs()[1]; got != "WRITE0="+dir {
		t.Errorf("got %s, want %s", got, dir)
	}
}
