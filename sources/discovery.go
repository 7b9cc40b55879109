package sources

import (
	"archive/zip"
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/base/text"
	"github.com/mcpprep/mcpprep/internal/catalog"
	"github.com/mcpprep/mcpprep/internal/server"
	"github.com/mcpprep/mcpprep/sources/internal/formats"
)

const (
	discoverySchema = "mcpprep/discovery-1"
	maxCandidates   = 256
	maxProblems     = 256
	narrowHint      = "Point at one directory or file; in a repository, with URL#REF:PATH."
)

// Discovery is what one look at a source found. The same bytes from the same place give the same discovery.
type Discovery struct {
	Schema string `json:"schema"`
	// Digest names the artifact that holds the rest of this document. A pack's discovery has none.
	Digest     string      `json:"digest,omitempty"`
	Source     Provenance  `json:"source"`
	Candidates []Candidate `json:"candidates"`
	Problems   []Problem   `json:"problems"`
}

// NewDiscovery returns one that has found nothing yet.
func NewDiscovery(source Provenance) Discovery {
	return Discovery{Schema: discoverySchema, Source: source, Candidates: []Candidate{}, Problems: []Problem{}}
}

// Provenance says where a discovery's bytes came from.
type Provenance struct {
	Spec string `json:"spec"`
	// URL is a URL without credentials, or a path on this machine.
	URL    string `json:"url"`
	Ref    string `json:"ref,omitempty"`
	Commit string `json:"commit,omitempty"`
	// Path is the directory or file that was searched, within the source.
	Path string `json:"path,omitempty"`
	// Digest names the artifact that holds the captured bytes.
	Digest string `json:"digest,omitempty"`
	// Access is how the source was reached. What is imported from it is updated the same way.
	Access catalog.Access `json:"access,omitzero"`
}

// Candidate is one way to get a server from a source.
type Candidate struct {
	// ID is Path, with #label added where the file holds several candidates.
	ID string `json:"id"`
	// Name is the name it gets in the catalog, and Title the one that its file gives it.
	Name        string            `json:"name"`
	Title       string            `json:"title"`
	Version     string            `json:"version,omitempty"`
	Description string            `json:"description,omitempty"`
	Path        string            `json:"path"`
	Definition  server.Definition `json:"definition"`
	// Command is the program that a bundle starts, as its manifest names it.
	Command string `json:"command,omitempty"`
	// Download is the URL of a bundle, fetched when the candidate is selected.
	Download string `json:"download,omitempty"`
	// Registry is where its package is published, unless that is the ecosystem's public one.
	Registry server.Registry `json:"registry,omitzero"`
	// Unsupported says why it can't be installed.
	Unsupported string `json:"unsupported,omitempty"`
	// Notes say what the definition leaves out or assumes.
	Notes []string `json:"notes,omitempty"`
	// Guessed marks a published package that the source doesn't vouch for. It is never chosen for the user.
	Guessed bool `json:"guessed,omitempty"`
	// Doubtful marks a program that shows no sign of being an MCP server.
	Doubtful bool `json:"doubtful,omitempty"`
	// StandIn marks what a checkout's server.json lists: something published, and not the checkout's own code.
	StandIn bool `json:"stand_in,omitempty"`
	// Described marks the checkout's own code for a package that its server.json lists.
	Described bool `json:"described,omitempty"`
}

// Problem is a file that couldn't be read or captured.
type Problem struct {
	Path    string `json:"path"`
	Message string `json:"message"`
}

// Type returns the type of the candidate's recipe, or the kind of a remote server.
func (c Candidate) Type() string {
	if c.Definition.Installation != nil {
		return c.Definition.Installation.Type
	}
	return string(c.Definition.Kind)
}

// Summary says in a line what was found, and how to refer to it.
func (d Discovery) Summary() string {
	return fmt.Sprintf("%s, %s: %s", text.Count(len(d.Candidates), "candidate"), text.Count(len(d.Problems), "problem"), cmp.Or(d.Digest, d.Source.Digest))
}

// search reads the retained bytes rather than the source, which may have moved on.
func (d *Discovery) search(ctx context.Context, captured capture) error {
	archive, err := zip.OpenReader(captured.archive)
	if err != nil {
		return err
	}
	defer archive.Close()
	files, err := captured.manifests(&archive.Reader)
	if err != nil {
		return err
	}
	source := formats.Tree{Files: archive, Packed: captured.packed}
	if !captured.alone {
		source.Digest = captured.source.Digest
	}
	for _, file := range files {
		servers, err := formats.Read(source, file)
		if err != nil {
			d.addProblem(file, err.Error())
		}
		if len(d.Candidates)+len(servers) > maxCandidates {
			return fault.New(fault.Invalid, "too-many-candidates", "the source has more than %d candidates", maxCandidates).WithHint(narrowHint)
		}
		d.addCandidates(file, servers, !captured.alone && file != captured.source.Path)
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	d.describeOwnCode()
	d.accountFor(captured)
	d.refuseTokens()
	return nil
}

// refuseTokens keeps a token that a source spells out from the catalog. A telling
// name alone doesn't count here: its value is mostly a placeholder.
func (d *Discovery) refuseTokens() {
	for i := range d.Candidates {
		candidate := &d.Candidates[i]
		if field := candidate.Definition.FieldWithToken(); field != "" {
			candidate.Unsupported = fmt.Sprintf("its %q spells out a token, and a definition keeps only secrets' names", field)
			candidate.Definition = server.Definition{Kind: candidate.Definition.Kind, Installation: candidate.Definition.Installation}
		}
	}
}

// manifests lists the files to read.
func (c capture) manifests(archive *zip.Reader) ([]string, error) {
	if c.packed {
		return []string{bundleManifest}, nil
	}
	focus := c.source.Path
	var files []string
	found := focus == ""
	for _, entry := range archive.File {
		name := path.Clean(entry.Name)
		if name == focus {
			return []string{focus}, nil
		}
		if !within(focus, name) {
			continue
		}
		found = true
		if entry.Mode().IsRegular() && formats.Recognizes(name) && !isDependency(strings.TrimPrefix(name, focus)) {
			files = append(files, name)
		}
	}
	if !found {
		return nil, fault.New(fault.NotFound, "unknown-path", "%s has no %s", c.source.URL, focus).WithHint("Check the path, and the ref that it is in.")
	}
	return files, nil
}

func within(dir, name string) bool { return dir == "" || strings.HasPrefix(name, dir+"/") }

func isDependency(name string) bool {
	folders := []string{"node_modules", "bower_components", ".yarn", ".pnpm-store", "vendor", "site-packages", ".venv", "venv", ".tox"}
	return slices.ContainsFunc(strings.Split(name, "/"), func(folder string) bool { return slices.Contains(folders, folder) })
}

func (d *Discovery) addCandidates(file string, servers []formats.Server, inCheckout bool) {
	labels := map[string]int{}
	for _, server := range servers {
		candidate := Candidate{
			ID: file, Path: file, Name: packageName(server.Name), Title: server.Name,
			Version: server.Version, Description: text.Line(server.Description, 500),
			Definition: server.Definition, Command: server.Command, Download: server.Download,
			Unsupported: server.Unsupported, Notes: server.Notes, Guessed: server.Guessed, Doubtful: server.Doubtful,
			Registry: server.Registry, StandIn: server.Listed && inCheckout,
		}
		candidate.Name = cmp.Or(trimAffixes(server.Program), candidate.Name)
		if len(servers) > 1 {
			candidate.ID += "#" + server.Label
		}
		if labels[server.Label]++; labels[server.Label] > 1 {
			candidate.ID += fmt.Sprintf("-%d", labels[server.Label])
		}
		d.Candidates = append(d.Candidates, candidate)
	}
}

// addOnly adds the candidate of a spec that names a server outright, so that there is no file to read.
func (d *Discovery) addOnly(spec Spec, definition server.Definition) {
	candidate := Candidate{Name: spec.DefaultName(), Title: cmp.Or(spec.Package, spec.Location), Version: spec.Version, Definition: definition}
	candidate.ID = candidate.Type()
	d.Source.URL, d.Candidates = spec.Location, []Candidate{candidate}
}

func (d *Discovery) addProblem(file, message string) {
	switch {
	case len(d.Problems) < maxProblems:
		d.Problems = append(d.Problems, Problem{Path: file, Message: text.Line(message, 500)})
	case len(d.Problems) == maxProblems:
		d.Problems = append(d.Problems, Problem{Message: fmt.Sprintf("only the first %d problems are listed", maxProblems)})
	}
}

// accountFor tells the candidates that are built from the capture what it lacks.
func (d *Discovery) accountFor(captured capture) {
	for _, link := range captured.escaping {
		if within(captured.source.Path, link) {
			d.addProblem(link, "the link "+link+" leaves the source's root, so it was not captured")
		}
	}
	for i := range d.Candidates {
		candidate := &d.Candidates[i]
		if captured.note != "" {
			candidate.Notes = append(candidate.Notes, captured.note)
		}
		recipe := candidate.Definition.Installation
		if recipe == nil || recipe.Source != captured.source.Digest {
			continue
		}
		inPackage := func(name string) bool { return within(recipe.Path, name) }
		if at := slices.IndexFunc(captured.escaping, inPackage); at >= 0 {
			candidate.Unsupported = "its link " + captured.escaping[at] + " leaves the source's root"
		}
		if at := slices.IndexFunc(captured.submodules, inPackage); at >= 0 {
			candidate.Notes = append(candidate.Notes, "submodules such as "+captured.submodules[at]+" are not captured")
		}
	}
}
