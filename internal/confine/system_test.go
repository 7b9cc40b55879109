package confine

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/mcpprep/mcpprep/internal/base/disk"
)

func TestSystemLeavesOutAHomeBehindALink(t *testing.T) {
	root := disk.Real(t.TempDir())
	at := func(path string) string { return filepath.Join(root, path) }
	if err := errors.Join(os.MkdirAll(at("var/opt/user"), 0o700), os.Mkdir(at("var/opt/tool"), 0o700), os.Symlink("var/opt", at("opt"))); err != nil {
		t.Fatal(err)
	}
	defer func(paths []string) { systemPaths = paths }(systemPaths)
	for _, system := range []string{"opt", "var/opt"} {
		for _, home := range []string{"opt/user", "var/opt/user"} {
			systemPaths = []string{at(system)}
			if read := System(at(home)).Read; !slices.Equal(read, []string{at("var/opt/tool")}) {
				t.Errorf("with %s in %s, it may read %q", home, system, read)
			}
		}
	}
}
