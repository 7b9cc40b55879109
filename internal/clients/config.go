package clients

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/base/rawjson"
	"github.com/mcpprep/mcpprep/internal/clients/internal/document"
)

const (
	maxConfigBytes = 64 << 20
	maxEntries     = 1000
)

var errTooManyEntries = fmt.Errorf("it is over the limit of %d entries", maxEntries)

// A config is a client's file as it was read.
type config struct {
	File
	client client
	// saved is the file's content, and nil if there is no file.
	saved []byte
	// doc takes the edits. A registry has none.
	doc *document.Document
	// section is where a new entry goes.
	section document.Path
	entries []entry
}

// unreadable lists what is wrong with a file that can't be used.
type unreadable []Problem

func (u unreadable) Error() string { return u[0].Message }

// Unwrap lets callers that want one error see the first problem as one.
func (u unreadable) Unwrap() error {
	return fault.New(fault.Invalid, u[0].Code, "%s", u[0].Message).WithHint("%s", u[0].Hint)
}

func (f File) problemAt(line int, cause string) Problem {
	place := f.Path
	if line > 0 {
		place = fmt.Sprintf("%s, line %d", f.Path, line)
	}
	return Problem{Client: f.Client, File: f.Path, Line: line, Code: "bad-config",
		Message: place + ": " + cause, Hint: "Correct the file and try again; mcpprep has not changed it."}
}

func load(file File) (*config, error) {
	c := &config{File: file}
	var err error
	if c.client, err = lookUp(file.Client); err != nil {
		return nil, err
	}
	if ext := strings.ToLower(filepath.Ext(file.Path)); c.client.inYAML != nil && (ext == ".yaml" || ext == ".yml") {
		c.client.syntax = document.YAML
		c.client.inYAML(&c.client)
	}
	if c.client.variables.userOnly && file.Project != "" {
		c.client.variables = variables{}
	}
	if c.saved, err = readFile(file.Path); err == nil && c.saved == nil {
		c.saved, err = readFile(file.aside())
	}
	if err != nil {
		return nil, err
	}
	if c.client.registry {
		return c, c.readRegistry()
	}
	if err := c.readDocument(); err != nil {
		if located, ok := errors.AsType[*document.Error](err); ok {
			return nil, unreadable{file.problemAt(located.Line, located.Cause)}
		}
		return nil, unreadable{file.problemAt(0, err.Error())}
	}
	if c.client.switches != nil {
		switchedOff := c.client.switches(c)
		for i, e := range c.entries {
			c.entries[i].problem = cmp.Or(switchedOff(e), e.problem)
		}
	}
	return c, nil
}

// readFile returns the bytes as they are, since they will be written back.
func readFile(path string) ([]byte, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, fault.New(fault.Invalid, "bad-config", "%s is not a regular file", path).
			WithHint("Name the client's config file itself.")
	case info.Size() > maxConfigBytes:
		return nil, fault.New(fault.Invalid, "too-large", "%s is over the limit of %d MiB for a client's config", path, maxConfigBytes>>20).
			WithHint("Check that it is the file you meant.")
	}
	return os.ReadFile(path)
}

func (c *config) readDocument() (err error) {
	if c.doc, err = document.Parse(c.client.syntax, c.saved); err != nil {
		return err
	}
	if c.client.key != "" && !c.omitsKey() {
		c.section = document.Path{c.client.key}
	}
	for _, key := range c.client.otherKeys {
		if other := document.Path(strings.Split(key, ".")); len(c.section) > 0 && !c.doc.Has(c.section) && c.doc.Has(other) {
			c.section = other
		}
	}
	if c.client.newerKey != "" {
		return c.readBothForms()
	}
	if err := c.readSection(c.section, ""); err != nil || c.client.localScopes == "" || c.Project != "" {
		return err
	}
	projects, err := c.doc.Keys(document.Path{c.client.localScopes})
	for _, project := range projects {
		if section := (document.Path{c.client.localScopes, project, c.client.key}); c.doc.Has(section) {
			if err := c.readSection(section, project); err != nil {
				return err
			}
		}
	}
	return err
}

// readBothForms reads OpenCode's file. Its newer form keeps the entries one level
// down, with a default timeout beside them, and the older form still loads.
func (c *config) readBothForms() error {
	older := c.section
	isEntry := func(name string) bool {
		data, _ := c.doc.JSON(older.With(name, "type"))
		return rawjson.String(data) != ""
	}
	if newer := older.With(c.client.newerKey); c.doc.Has(newer) && !isEntry(c.client.newerKey) {
		c.section = newer
		if err := c.readSection(newer, ""); err != nil {
			return err
		}
	}
	count := len(c.entries)
	if err := c.readSection(older, ""); err != nil {
		return err
	}
	for i := len(c.entries) - 1; i >= count; i-- {
		switch e := &c.entries[i]; {
		case (e.name == c.client.newerKey || e.name == "timeout") && !isEntry(e.name):
			c.entries = slices.Delete(c.entries, i, i+1)
		case len(c.section) > len(older) && c.doc.Has(c.section.With(e.name)):
			e.problem = fmt.Errorf("%s has an entry of the same name", c.section)
		}
	}
	return nil
}

// omitsKey reports whether the top level holds entries and nothing else.
func (c *config) omitsKey() bool {
	if !c.client.keyOptional {
		return false
	}
	names, _ := c.doc.Keys(nil)
	return len(names) > 0 && !slices.ContainsFunc(names, func(name string) bool {
		return name == c.client.key || !c.doc.Has(document.Path{name, "command"}) && !c.doc.Has(document.Path{name, "url"})
	})
}

func (c *config) readSection(section document.Path, scope string) error {
	names, err := c.doc.Keys(section)
	if err != nil {
		return err
	}
	if len(c.entries)+len(names) > maxEntries {
		return errTooManyEntries
	}
	for _, name := range names {
		e := entry{name: name, scope: scope, path: section.With(name), whole: section.With(name)}
		if err := c.readEntry(&e); err != nil {
			return err
		}
		if c.doc.IsShared(e.whole) {
			e.problem = errors.New("it has a YAML anchor or alias, so an edit would reach further")
		}
		c.entries = append(c.entries, e)
	}
	return nil
}

func (c *config) readEntry(e *entry) error {
	whole, err := c.doc.JSON(e.whole)
	if err != nil {
		return err
	}
	nested := e.whole.With("transport")
	if !c.client.nests || !c.doc.Has(nested.With("type")) {
		e.decode(c.client, whole)
		e.problem = cmp.Or(e.problem, c.client.checkKeys(*e, whole))
		return nil
	}
	inner, err := c.doc.JSON(nested)
	if err != nil {
		return err
	}
	var outer entry
	outer.decode(c.client, whole)
	e.decode(c.client, inner)
	e.path, e.disabled = nested, outer.disabled
	e.problem = cmp.Or(outer.problem, e.problem, c.client.checkKeys(*e, inner), onlyKeys(whole, "transport", commonKeys.shared, c.client.keys.shared))
	return nil
}

func (c *config) find(scope, name string) (entry, bool) {
	i := slices.IndexFunc(c.entries, func(e entry) bool { return e.scope == scope && e.name == name })
	if i < 0 {
		return entry{}, false
	}
	return c.entries[i], true
}
