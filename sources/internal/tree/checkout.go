package tree

import (
	"archive/zip"
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpprep/mcpprep/internal/base/disk"
	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/base/process"
)

// Checkout holds, by path, what git would store of each file that it doesn't ignore.
type Checkout map[string]stored

type stored struct {
	untracked, toLF bool
	// mode is set where git doesn't trust the file system's.
	mode fs.FileMode
}

// ReadCheckout asks git about a directory. It is empty outside a repository.
func ReadCheckout(ctx context.Context, dir string) (Checkout, error) {
	checkout := Checkout{}
	if !slices.ContainsFunc(disk.Upward(disk.Real(dir)), isWorktree) {
		return checkout, nil
	}
	return checkout, checkout.read(ctx, dir, "")
}

// isWorktree counts a .git that is a file too, as a submodule's or a linked worktree's is.
func isWorktree(dir string) bool {
	info, err := os.Stat(filepath.Join(dir, ".git"))
	return err == nil && (!info.IsDir() || disk.Exists(dir, ".git", "HEAD"))
}

// Tracks reports whether a file has been added to git.
func (c Checkout) Tracks(name string) bool {
	file, found := c[name]
	return found && !file.untracked
}

func (c Checkout) read(ctx context.Context, dir, prefix string) error {
	listing, err := process.Git(ctx, dir, "ls-files", "-z", "--stage", "--eol", "--cached", "--others", "--exclude-standard")
	if errors.Is(err, fs.ErrNotExist) {
		return fault.New(fault.Failed, "git-failed", "%s is in a repository, and git isn't on PATH to say which of its files count", dir).WithHint("Install git.")
	}
	if err != nil {
		return err
	}
	converts, trustsModes := isOn(ctx, dir, "core.autocrlf", "false"), isOn(ctx, dir, "core.filemode", "true")
	for record := range strings.SplitSeq(string(listing), "\x00") {
		// [MODE HASH STAGE tab] i/EOL w/EOL attr/RULE tab PATH
		staged, file := "", stored{untracked: strings.HasPrefix(record, "i/")}
		if !file.untracked {
			staged, record, _ = strings.Cut(record, "\t")
		}
		endings, name, _ := strings.Cut(record, "\t")
		switch mode, _, _ := strings.Cut(staged, " "); {
		case name == "" || name == "./" || mode == "160000" && !isWorktree(filepath.Join(dir, name)):
			continue
		case mode == "160000":
			if err := c.read(ctx, filepath.Join(dir, name), prefix+name+"/"); err != nil {
				return err
			}
			continue
		case !trustsModes && mode == "100755":
			file.mode = 0o755
		case !trustsModes:
			file.mode = 0o644
		}
		file.toLF = losesCRs(strings.Fields(endings), converts)
		c[prefix+name] = file
	}
	return nil
}

// losesCRs follows gitattributes(5): unless a file is declared text, one that was committed with CRs keeps them.
func losesCRs(endings []string, autocrlf bool) bool {
	has := func(words ...string) bool {
		return slices.ContainsFunc(endings, func(word string) bool { return slices.Contains(words, word) })
	}
	guesses := has("attr/text=auto") || autocrlf && has("attr/")
	return has("w/crlf", "w/mixed") && (has("attr/text") || guesses && !has("i/crlf", "i/mixed"))
}

func isOn(ctx context.Context, dir, setting, fallback string) bool {
	value, _ := process.Git(ctx, dir, "config", "--default", fallback, "--get", setting)
	return !slices.Contains([]string{"false", "no", "off", "0"}, strings.ToLower(strings.TrimSpace(string(value))))
}

// Cloned returns the files as a clone would have them once all changes are
// committed: with those that aren't tracked yet, or else with a list of them.
func (c Checkout) Cloned(files *Tree, withUntracked bool) (cloned *Tree, untracked []string, err error) {
	cloned = new(Tree)
	for _, file := range files.files {
		how, known := c[file.Path]
		switch {
		case !known:
			continue
		case how.untracked && !withUntracked:
			untracked = append(untracked, file.Path)
			continue
		case file.Mode.IsRegular():
			if file, err = how.apply(file); err != nil {
				return nil, nil, err
			}
		}
		if err := cloned.Add(file); err != nil {
			return nil, nil, err
		}
	}
	return cloned, untracked, nil
}

func (s stored) apply(file File) (File, error) {
	file.Mode = cmp.Or(s.mode, file.Mode)
	if !s.toLF {
		return file, nil
	}
	original := file
	convert := func() ([]byte, error) {
		var content bytes.Buffer
		err := original.copyTo(&content, nil)
		return bytes.ReplaceAll(content.Bytes(), []byte("\r\n"), []byte("\n")), err
	}
	// Converting twice keeps one file in memory rather than all.
	file.Open = func() (io.ReadCloser, error) {
		content, err := convert()
		return io.NopCloser(bytes.NewReader(content)), err
	}
	content, err := convert()
	file.Size = int64(len(content))
	return file, err
}

// FromArchive lists what Pack wrote.
func FromArchive(packed *zip.Reader) (*Tree, error) {
	listed := new(Tree)
	for _, entry := range packed.File {
		if err := listed.Add(File{Path: entry.Name, Mode: entry.Mode(), Size: int64(entry.UncompressedSize64), Open: entry.Open}); err != nil {
			return nil, err
		}
	}
	return listed, nil
}
