package worktree

import (
	"cmp"
	"crypto/sha1"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/go-git/go-git/v5/plumbing/format/config"

	"github.com/mcpprep/mcpprep/internal/base/disk"
	"github.com/mcpprep/mcpprep/internal/base/gitignore"
	"github.com/mcpprep/mcpprep/internal/base/text"
)

// maxGitFile bounds an ignore or configuration file.
const maxGitFile = 16 << 20

// repository is what decides which files git sees below one root.
type repository struct {
	root     string // ends in "/"
	head     string
	tracked  *pathSet
	excludes *gitignore.Rules
}

func (r *repository) tracks(path string) bool {
	return r != nil && r.tracked.has(path[len(r.root):])
}

// openRepository returns the repository whose root is dir, which ends in "/", or nil.
func openRepository(dir, userExcludes string) (*repository, error) {
	gitDir := dir + ".git"
	if target, linked := strings.CutPrefix(readLine(gitDir), "gitdir: "); linked {
		gitDir = from(dir, target)
	}
	head := readLine(filepath.Join(gitDir, "HEAD"))
	if head == "" {
		return nil, nil
	}
	common := from(gitDir, readLine(filepath.Join(gitDir, "commondir")))
	settings := readConfig(filepath.Join(common, "config"), filepath.Join(gitDir, "config.worktree"))

	hashSize := sha1.Size
	if settings.Section("extensions").Option("objectformat") == "sha256" {
		hashSize = sha256.Size
	}
	tracked, err := trackedPaths(gitDir, hashSize)
	if err != nil {
		return nil, err
	}
	var excludes *gitignore.Rules
	excludes = excludes.With(dir, readText(from(dir, excludesFile(settings, userExcludes))))
	excludes = excludes.With(dir, readText(filepath.Join(common, "info", "exclude")))
	return &repository{root: dir, head: head, tracked: tracked, excludes: excludes}, nil
}

// UserExcludes returns the path of the user's own ignore file, which need not exist.
func UserExcludes() string {
	home, err := os.UserHomeDir()
	if err != nil {
		return ""
	}
	dir := filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config")), "git")
	files := []string{filepath.Join(dir, "config"), filepath.Join(home, ".gitconfig")}
	if only := os.Getenv("GIT_CONFIG_GLOBAL"); only != "" {
		files = []string{only}
	}
	return excludesFile(readConfig(files...), filepath.Join(dir, "ignore"))
}

// excludesFile returns core.excludesFile, or otherwise if that is unset. Set to nothing, it means no file.
func excludesFile(settings *config.Config, otherwise string) string {
	core := settings.Section("core")
	if !core.HasOption("excludesfile") {
		return otherwise
	}
	return disk.ExpandHome(core.Option("excludesfile"))
}

// readConfig merges configuration files, the last winning.
func readConfig(paths ...string) *config.Config {
	settings := config.New()
	for _, path := range paths {
		// What was read before a line that the decoder refuses still holds.
		_ = config.NewDecoder(strings.NewReader(readText(path))).Decode(settings)
	}
	return settings
}

func from(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

// readIgnoreFile returns a directory's .gitignore. Git follows no link to one.
func readIgnoreFile(dir string) string {
	if info, err := os.Lstat(dir + ".gitignore"); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	return readText(dir + ".gitignore")
}

func readLine(path string) string { return strings.TrimSpace(readText(path)) }

// readText returns one of git's optional files, or nothing if it can't be read.
// A missed ignore file errs on the safe side: more files count.
func readText(path string) string {
	file, err := openRegular(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxGitFile+1))
	if err != nil || len(data) > maxGitFile {
		return ""
	}
	return string(text.WithoutMark(data))
}

// openRegular opens a file without ever waiting on a named pipe.
func openRegular(path string) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		_ = file.Close()
		return nil, fmt.Errorf("%s is not a regular file", path)
	}
	return file, nil
}
