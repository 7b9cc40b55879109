package clients

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/mcpprep/mcpprep/internal/base/digest"
	"github.com/mcpprep/mcpprep/internal/base/disk"
	"github.com/mcpprep/mcpprep/internal/server"
)

// Survey is what adopt finds in some files.
type Survey struct {
	// Servers are those to prepare, each once however many entries start it.
	Servers []Wanted

	findings []finding
	problems []Problem
	// ask is nil in a survey that may run nothing.
	ask shimQuestion
}

// Wanted is a server that one or more entries start.
type Wanted struct {
	Server
	// FromSource says that Spec is a repository, which is to supply the recipe.
	FromSource bool `json:"from_source,omitempty"`
	// IsNew is false for a name that the catalog has already.
	IsNew bool  `json:"is_new,omitempty"`
	Setup Setup `json:"setup,omitzero"`
	// OnDemand says that no entry has its client start the server unasked.
	OnDemand bool `json:"on_demand,omitempty"`

	// Project is the one whose entry it is, if any, and from which its name is looked up.
	Project  string `json:"-"`
	supplied Supplied
}

// A finding is one entry, and what is to become of it.
type finding struct {
	file    File
	entry   entry
	change  Change
	reading reading
	// scope is that of its server, once that is prepared.
	scope string
}

// Inspect reads the files and names each entry's server, reusing what the catalog
// has. It runs nothing and uses no network. A file with a problem yields no servers.
func Inspect(files []File, cataloged []Server) *Survey { return new(Survey).read(files, cataloged) }

// InspectAndAsk is Inspect, but asks an npx that is a version manager's shim for its version.
func InspectAndAsk(ctx context.Context, files []File, cataloged []Server) *Survey {
	return (&Survey{ask: askingOnce(ctx)}).read(files, cataloged)
}

func (s *Survey) read(files []File, cataloged []Server) *Survey {
	for _, file := range files {
		c, err := load(file)
		if err != nil {
			s.problems = append(s.problems, file.problems(err)...)
			continue
		}
		for _, e := range c.entries {
			if !e.isBuiltIn {
				s.findings = append(s.findings, s.inspect(c, e, cataloged))
			}
		}
	}
	return s
}

func (s *Survey) inspect(c *config, e entry, cataloged []Server) finding {
	f := finding{file: c.File, entry: e, change: c.change(e, "", Skipped)}
	l, isOurs := e.launcher()
	r, err := c.understand(e)
	if err == nil {
		err = r.validate()
	}
	f.reading = r
	if err == nil && r.shim != "" && s.ask != nil && !isOurs && !e.disabled {
		var runsAll bool
		if runsAll, err = s.ask(r.shim, c.surroundings(e)); runsAll {
			r = r.withAllScripts()
		}
	}
	switch {
	case isOurs:
		f.change.Action, f.change.Server, f.change.Reason = Unchanged, l.server(), "it starts mcpprep already"
	case e.disabled:
		f.change.Reason = "it is disabled"
	case err != nil:
		f.change.Reason = err.Error()
	default:
		wanted := s.want(c, e, r, cataloged)
		f.change.Server, f.change.Definition = wanted.Name, &wanted.Definition
		f.change.Action = Adopted
		if r.shim != "" && s.ask == nil {
			f.change.Reason = "its install scripts depend on the npm behind " + r.shim + ", which a dry run doesn't ask"
		}
		if wanted.FromSource {
			f.change.Reason = "it is built from " + wanted.Spec
		}
		if c.client.registry || c.client.keepsRemotes && r.definition.URL != "" {
			f.change.Action, f.change.Reason = Imported, "mcpprep doesn't rewrite this entry"
		}
	}
	return f
}

// want finds the server that an entry starts among those wanted or cataloged, or
// else gives it a free name.
func (s *Survey) want(c *config, e entry, r reading, cataloged []Server) Wanted {
	wanted := Wanted{
		Server:     Server{Definition: r.definition, Spec: r.spec(), Scope: disk.Real(e.scope)},
		FromSource: r.repository != "", IsNew: true, OnDemand: e.onDemand, Setup: r.setup,
		Project: disk.Real(cmp.Or(e.scope, c.Project)),
	}
	wanted.supplied = c.fillIn(r, cmp.Or(e.scope, c.Project))
	for _, name := range e.forwarded {
		wanted.supplied.Env[name] = cmp.Or(wanted.supplied.Env[name], os.Getenv(name))
	}
	taken := map[string]bool{}
	for i, other := range s.Servers {
		taken[strings.ToLower(other.Name)] = true
		// A project's server that the user's own entry starts too is the user's.
		widens := other.IsNew && wanted.Project == ""
		if (widens || wanted.sees(other.Server)) && wanted.isServedBy(other) {
			if s.Servers[i].OnDemand = other.OnDemand && e.onDemand; widens {
				s.Servers[i].Scope = ""
			}
			return s.Servers[i]
		}
	}
	for _, server := range cataloged {
		// The user's own entry is started in every project, so no project may hide its name.
		if wanted.Project == "" || wanted.sees(server) {
			taken[strings.ToLower(server.Name)] = true
		}
		isHidden := server.Scope == "" && slices.ContainsFunc(cataloged, func(other Server) bool {
			return other.Name == server.Name && other.Scope != "" && other.Scope == wanted.Project
		})
		if known := (Wanted{Server: server}); wanted.IsNew && wanted.sees(server) && !isHidden && wanted.startsLike(known) {
			known.Project, known.supplied = wanted.Project, wanted.supplied
			if at := server.Definition.EnvClient; at != nil {
				known.supplied = Supplied{}
				if at, err := at.In(server.Scope); err == nil {
					known.supplied, _ = supply(at, "")
				}
			}
			if server.Moved != nil {
				if moved, isMoved := server.Moved(); isMoved {
					known.supplied = moved
				}
			}
			isNameFree := !slices.ContainsFunc(s.Servers, func(other Wanted) bool { return other.Name == server.Name })
			if isNameFree && wanted.isServedBy(known) {
				wanted = known
			}
		}
	}
	if wanted.IsNew {
		wanted.Name = freeName(e.name, c.Client, taken)
	}
	s.Servers = append(s.Servers, wanted)
	return wanted
}

func (w Wanted) sees(server Server) bool { return server.Scope == "" || server.Scope == w.Project }

// isServedBy reports whether one probe proves both. Entries with other secrets
// are other servers, which share an installation.
func (w Wanted) isServedBy(other Wanted) bool {
	sameValues := !slices.ContainsFunc(slices.Concat(w.Definition.EnvVars, w.Definition.OptionalEnvVars), func(name string) bool {
		return w.supplied.Env[name] != other.supplied.Env[name]
	})
	return w.startsLike(other) && sameValues && slices.Equal(w.supplied.Args, other.supplied.Args)
}

// startsLike compares definitions, leaving aside what preparing adds to one.
func (w Wanted) startsLike(other Wanted) bool {
	essence := func(d server.Definition) string {
		keepsArgs := d.EnvClient != nil && d.EnvClient.Args
		d.Installation, d.EnvClient, d.Health, d.StartupTimeoutSec, d.ToolTimeoutSec = nil, nil, nil, 0, 0
		d.Start, d.Tools, d.Confine = "", server.ToolFilter{}, nil
		// Whether a variable is optional only tells how its client passes it. isServedBy compares the values.
		d.EnvVars, d.OptionalEnvVars = server.SortedSet(slices.Concat(d.EnvVars, d.OptionalEnvVars)), nil
		return digest.JSON(d) + fmt.Sprint(keepsArgs)
	}
	return w.recipeIsMetBy(other) && essence(w.Definition) == essence(other.Definition) &&
		(w.Definition.Installation == nil || w.installsLike(other))
}

// recipeIsMetBy lets an entry that names no version take any, and one that names
// a tag or a range take what that was pinned to.
func (w Wanted) recipeIsMetBy(other Wanted) bool {
	mine, theirs := w.Definition.Installation, other.Definition.Installation
	switch {
	case mine == nil || theirs == nil:
		return mine == theirs && w.Definition.Command == other.Definition.Command
	case w.FromSource:
		return w.Spec == other.Spec && (mine.Bin == "" || mine.Bin == theirs.Bin)
	}
	floats := mine.Type == "oci" || strings.IndexAny(mine.Version, "0123456789") != 0
	return mine.Type == theirs.Type && mine.Package == theirs.Package && mine.Bin == theirs.Bin &&
		(mine.Version == "" || mine.Version == theirs.Version || floats && w.Spec == other.Spec)
}

// freeName keeps as much of an entry's name as the catalog allows.
func freeName(name, client string, taken map[string]bool) string {
	words := strings.FieldsFunc(name, isNotWordRune)
	base := cmp.Or(strings.Join(words, "-"), "server")
	fit := func(suffix string) string { return base[:min(len(base), 64-len(suffix))] + suffix }
	candidate := fit("")
	for n := 1; taken[strings.ToLower(candidate)]; n++ {
		if candidate = fit("-" + client); n > 1 {
			candidate = fit(fmt.Sprintf("-%s-%d", client, n))
		}
	}
	return candidate
}

// Wanted returns the server of that name, which must be one of s.Servers.
func (s *Survey) Wanted(name string) Wanted {
	return s.Servers[slices.IndexFunc(s.Servers, func(w Wanted) bool { return w.Name == name })]
}

// SetStart says when the servers that the entries want are to be started.
func (s *Survey) SetStart(start server.Start) {
	set := func(definition *server.Definition) {
		definition.Start = start
		*definition = definition.Normalize()
	}
	for i := range s.Servers {
		set(&s.Servers[i].Definition)
	}
	for _, found := range s.findings {
		if found.change.Definition != nil {
			set(found.change.Definition)
		}
	}
}
