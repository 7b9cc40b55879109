package clients

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpprep/mcpprep/internal/base/disk"
	"github.com/mcpprep/mcpprep/internal/base/fault"
)

// File is one config file of one client. It need not exist.
type File struct {
	Client string `json:"client"`
	Path   string `json:"path"`
	// Project is set for a project's file, which a team shares.
	Project string `json:"project,omitempty"`
}

// Choice says which files are meant.
type Choice struct {
	// Client is a client's id. Without it, every client that has a file is meant.
	Client string
	// Config names a user-level file that is not in the usual place.
	Config string
	// Project chooses that directory's files instead of the user's.
	Project string
	// Nearby is the project for a client that has no user-level file.
	Nearby string
}

// Files returns the chosen files that exist. A client that is named and has
// none gets the place where its file would be.
func (choice Choice) Files() ([]File, error) {
	if choice.Config != "" {
		return choice.named()
	}
	if choice.Client == "" {
		var files []File
		for _, c := range table() {
			files = append(files, existing(c.files(choice.Project))...)
		}
		return files, nil
	}
	c, err := lookUp(choice.Client)
	if err != nil {
		return nil, err
	}
	places := c.files(choice.Project)
	if len(c.user) == 0 && choice.Project == "" {
		places = c.files(choice.Nearby)
	}
	if len(places) == 0 {
		return nil, fault.New(fault.Unsupported, "no-config-file", "%s has no config file at that level", c.id).
			WithHint("Add or leave out --project, or name the file with --config.")
	}
	if files := existing(places); len(files) > 0 {
		return files, nil
	}
	return places[:1], nil
}

// Overlooked lists the nearby project's files that the choice leaves out, and that
// have entries which don't start mcpprep.
func (choice Choice) Overlooked() []File {
	if choice.Project != "" || choice.Config != "" || choice.Nearby == "" {
		return nil
	}
	chosen, _ := choice.Files()
	nearby, _ := Choice{Client: choice.Client, Project: choice.Nearby}.Files()
	return slices.DeleteFunc(nearby, func(file File) bool {
		c, err := load(file)
		return err != nil || slices.ContainsFunc(chosen, func(other File) bool { return followLinks(other.Path) == followLinks(file.Path) }) ||
			!slices.ContainsFunc(c.entries, func(e entry) bool { _, isOurs := e.launcher(); return !isOurs })
	})
}

func (choice Choice) named() ([]File, error) {
	if choice.Project != "" {
		return nil, fault.New(fault.Invalid, "conflicting-flags", "--config names a user-level file, and --project a project's").
			WithHint("Give one of the two.")
	}
	path, err := filepath.Abs(choice.Config)
	if err != nil {
		return nil, err
	}
	id := cmp.Or(choice.Client, recognize(path))
	if id == "" {
		return nil, fault.New(fault.Invalid, "unknown-client", "the name of %s doesn't say whose file it is", path).
			WithHint("Name its client too, one of: %s.", strings.Join(IDs(), ", "))
	}
	c, err := lookUp(id)
	return []File{{Client: c.id, Path: path}}, err
}

// recognize names the client with the longest path that ends like this one.
func recognize(path string) string {
	var id, longest string
	for _, c := range table() {
		endings := slices.Clone(c.project)
		for _, place := range append(c.user, c.renamed) {
			_, ending, _ := strings.Cut(place, "/")
			endings = append(endings, ending)
		}
		for _, ending := range endings {
			if len(ending) > len(longest) && strings.HasSuffix(path, "/"+ending) {
				id, longest = c.id, ending
			}
		}
	}
	return id
}

// files lists where the client's files may be, for a project or else the user.
func (c client) files(project string) []File {
	var files []File
	if project != "" {
		for _, place := range c.project {
			files = append(files, File{Client: c.id, Path: filepath.Join(project, place), Project: project})
		}
		return files
	}
	var mover string
	for _, place := range c.moved {
		variable, _, _ := strings.Cut(place, "/")
		if path := resolvePlace(place); path != "" && (mover == "" || mover == variable) {
			mover, files = variable, append(files, File{Client: c.id, Path: path})
		}
	}
	if len(files) > 0 {
		return files
	}
	if path := resolvePlace(c.renamed); path != "" && disk.Exists(filepath.Dir(path)) {
		files = append(files, File{Client: c.id, Path: path})
	}
	for _, place := range c.user {
		if path := resolvePlace(place); path != "" {
			files = append(files, File{Client: c.id, Path: path})
		}
	}
	return files
}

// projectOf names the project whose file this is, judging by its path, or returns "".
func (c client) projectOf(path string) string {
	if slices.Contains(c.files(""), File{Client: c.id, Path: path}) {
		return ""
	}
	var project string
	for _, place := range c.project {
		// Of opencode.json and .opencode/opencode.json, the longer is meant.
		if dir, found := strings.CutSuffix(path, "/"+place); found && (project == "" || len(dir) < len(project)) {
			project = dir
		}
	}
	if project == resolvePlace("~") {
		return ""
	}
	return project
}

// resolvePlace fills in the directory that a place starts with, or returns "".
func resolvePlace(place string) string {
	start, rest, _ := strings.Cut(place, "/")
	var dir string
	switch start {
	case "~":
		dir, _ = os.UserHomeDir()
	case "$APP":
		dir, _ = os.UserConfigDir()
	case "$XDG":
		if dir = os.Getenv("XDG_CONFIG_HOME"); !filepath.IsAbs(dir) {
			dir = resolvePlace("~/.config")
		}
	case "$LMSTUDIO":
		dir = lmStudioHome()
	default:
		dir = os.ExpandEnv(start)
	}
	if dir == "" {
		return ""
	}
	path, _ := filepath.Abs(filepath.Join(dir, rest))
	return path
}

// lmStudioHome returns where LM Studio says it is, or else where its early releases were, if it is still there.
func lmStudioHome() string {
	if pointer, err := os.ReadFile(resolvePlace("~/.lmstudio-home-pointer")); err == nil {
		return strings.TrimSpace(string(pointer))
	}
	if early := resolvePlace("~/.cache/lm-studio"); disk.Exists(early) {
		return early
	}
	return ""
}

func existing(files []File) []File {
	return slices.DeleteFunc(slices.Clone(files), func(file File) bool { return !disk.Exists(file.Path) && !disk.Exists(file.aside()) })
}
