package process

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/mcpprep/mcpprep/internal/base/fault"
)

const maxGitBytes = 256 << 20

// Git runs a git command that only reads, on the repository that holds dir.
func Git(ctx context.Context, dir string, args ...string) ([]byte, error) {
	// In a hook, these would stand for the hook's repository and directory.
	env := slices.DeleteFunc(os.Environ(), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return slices.Contains([]string{"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "LC_ALL"}, name)
	})
	var said Tail
	command := Command{Path: "git", Args: append([]string{"-c", "core.fsmonitor=false"}, args...), Env: append(env, "LC_ALL=C"), Dir: dir, Stderr: &said}
	output, err := Output(ctx, command, maxGitBytes)
	if _, refused := errors.AsType[*ExitError](err); refused {
		return nil, fault.New(fault.Failed, "git-failed", "git can't read %s%s", dir, said.Quote()).WithHint("Make git status work there, then try again.")
	}
	return output, err
}
