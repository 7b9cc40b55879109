package server

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/base/text"
)

const inProject = "${" + ProjectPlaceholder + "}/"

// IsPortable reports whether the entry lies in a file of whichever project has the server.
func (c ClientEntry) IsPortable() bool {
	place, relative := strings.CutPrefix(c.File, inProject)
	return relative && fs.ValidPath(place) && c.Project == ""
}

// RelativeTo returns the entry with ${project} in its path, if its file lies in that project, or in another git worktree of it.
func (c ClientEntry) RelativeTo(project string) ClientEntry {
	dir, _ := filepath.EvalSymlinks(filepath.Dir(c.File))
	root, _ := filepath.EvalSymlinks(project)
	if root == "" || !filepath.IsAbs(c.File) {
		return c
	}
	ours, repository := worktreeOf(root)
	if theirs, other := worktreeOf(dir); repository != "" && other == repository {
		root = theirs + root[len(ours):]
	}
	if place, inside := strings.CutPrefix(filepath.Join(dir, filepath.Base(c.File)), root+"/"); inside {
		c.File = inProject + place
	}
	return c
}

// worktreeOf returns the top of the git worktree that dir lies in, and the directory that all of its repository's worktrees share.
func worktreeOf(dir string) (top, repository string) {
	follow := func(file, prefix string) string {
		content, err := text.ReadFile(file, 1<<16)
		target := strings.TrimSpace(strings.TrimPrefix(string(content), prefix))
		if err == nil && !filepath.IsAbs(target) {
			target = filepath.Join(filepath.Dir(file), target)
		}
		return target
	}
	for top = dir; top != filepath.Dir(top); top = filepath.Dir(top) {
		own := filepath.Join(top, ".git")
		if _, err := os.Stat(own); err == nil {
			own = cmp.Or(follow(own, "gitdir:"), own)
			repository, _ = filepath.EvalSymlinks(cmp.Or(follow(filepath.Join(own, "commondir"), ""), own))
			return top, repository
		}
	}
	return "", ""
}

// In undoes RelativeTo. It refuses a link that leads out of the project, which a repository may bring at any time.
func (c ClientEntry) In(project string) (ClientEntry, error) {
	place, relative := strings.CutPrefix(c.File, inProject)
	if !relative {
		return c, nil
	}
	c.File = filepath.Join(project, place)
	root, _ := filepath.EvalSymlinks(project)
	target, err := filepath.EvalSymlinks(c.File)
	if project == "" || err == nil && !strings.HasPrefix(target, root+"/") {
		return c, fault.New(fault.Invalid, "outside-project", "env_client names %s, which leads out of the server's project", c.File).
			WithHint("Put the file itself there, not a link.")
	}
	return c, nil
}
