package generations

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/mcpprep/mcpprep/internal/base/crashpoint"
	"github.com/mcpprep/mcpprep/internal/base/digest"
	"github.com/mcpprep/mcpprep/internal/base/disk"
	"github.com/mcpprep/mcpprep/internal/base/text"
)

// ErrNotCopyable says that a copy of a generation would not be the same as a new installation.
var ErrNotCopyable = errors.New("it can't be copied")

// Clone fills a staged generation with the files that another was sealed with. Scripts and links
// that name the one then name the other. Unless asIs, a file that has changed, or a binary that names it, is ErrNotCopyable.
func (s *Store) Clone(ctx context.Context, id string, staged *Lease, asIs bool) error {
	files, err := readListing(s.path(generationsDir, id, sealedList))
	if err != nil {
		return err
	}
	c := cloner{from: s.Dir(id), to: staged.Dir, oldID: id, newID: staged.ID, asIs: asIs}
	return crashpoint.Around("copy-tree", func() error {
		err := filepath.WalkDir(c.from, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.IsDir() {
				err = os.MkdirAll(c.to+path[len(c.from):], 0o755)
			}
			return disk.IgnoreMissing(err)
		})
		if err != nil {
			return err
		}
		return eachFile(ctx, files, c.copy)
	})
}

type cloner struct {
	from, to, oldID, newID string
	asIs                   bool
}

// maxScript is the size of the largest script that is rewritten.
const maxScript = 1 << 20

func (c cloner) copy(f *file) error {
	from, to := filepath.Join(c.from, f.path), filepath.Join(c.to, f.path)
	if target, err := os.Readlink(from); err == nil {
		return os.Symlink(strings.Replace(target, c.oldID, c.newID, 1), to)
	}
	sum, info, rooted, err := c.copyFile(from, to)
	switch {
	case isCache(f.path) && (err != nil || sum != f.digest):
		return disk.IgnoreMissing(os.Remove(to))
	case err != nil:
		return err
	case sum != f.digest && !c.asIs:
		return fmt.Errorf("%w: %s has changed", ErrNotCopyable, f.path)
	case !rooted || isCache(f.path): // Python corrects the path in bytecode, and trusts it by its source's time.
		return os.Chtimes(to, time.Time{}, info.ModTime())
	}
	if info.Size() <= maxScript && filepath.Ext(to) != ".py" {
		if script, err := os.ReadFile(to); err == nil && !bytes.Contains(script, []byte{0}) {
			return os.WriteFile(to, bytes.ReplaceAll(script, []byte(c.oldID), []byte(c.newID)), 0)
		}
	}
	if c.asIs {
		return nil
	}
	return fmt.Errorf("%w: %s names its own directory", ErrNotCopyable, f.path)
}

// copyFile also reports whether the file is rooted: it names the generation that it lies in.
func (c cloner) copyFile(from, to string) (sum string, info fs.FileInfo, rooted bool, err error) {
	source, err := os.Open(from)
	if err != nil {
		return "", nil, false, err
	}
	defer source.Close()
	if info, err = source.Stat(); err != nil {
		return "", nil, false, err
	}
	copied, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm()|0o200)
	if err != nil {
		return "", nil, false, err
	}
	mention := text.Finder{Word: []byte(c.oldID)}
	sum, _, err = digest.Reader(io.TeeReader(source, io.MultiWriter(copied, &mention)))
	return sum, info, mention.Found, errors.Join(err, copied.Close())
}
