package server

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/base/secret"
)

// A field is one string in a definition, with the name that errors call it by.
type field struct{ name, text string }

// expandedFields lists the strings whose references are filled in at launch.
func (d Definition) expandedFields() []field {
	fields := slices.Concat(
		[]field{{"command", d.Command}, {"cwd", d.Cwd}, {"env_file", d.EnvFile}, {"url", d.URL}},
		listFields("args", d.Args), mapFields("env", d.Env), mapFields("headers", d.Headers), d.Confine.fields())
	if d.Index != nil {
		fields = slices.Concat(fields, listFields("index.build", d.Index.Build), listFields("index.update", d.Index.Update))
	}
	return fields
}

// plainFields lists the strings that are used as they stand.
func (d Definition) plainFields() []field {
	var fields []field
	for _, name := range slices.Sorted(maps.Keys(d.EnvFrom)) {
		fields = append(fields, listFields("env_from."+name, d.EnvFrom[name])...)
	}
	if r := d.Installation; r != nil {
		fields = append(fields, listFields("installation.setup", slices.Concat(r.Setup...))...)
		fields = append(fields, mapFields("installation", map[string]string{
			"package": r.Package, "version": r.Version, "path": r.Path, "bin": r.Bin, "before": r.Before,
		})...)
	}
	if c := d.EnvClient; c != nil {
		fields = append(fields, mapFields("env_client", map[string]string{
			"client": c.Client, "file": c.File, "name": c.Name, "project": c.Project,
		})...)
	}
	if d.Health != nil {
		fields = append(fields, field{"health.tool", d.Health.Tool}, field{"health.arguments", string(d.Health.Arguments)})
	}
	if d.Index != nil {
		fields = append(fields, listFields("index.ignore", d.Index.Ignore)...)
	}
	return fields
}

func listFields(name string, list []string) []field {
	fields := make([]field, len(list))
	for i, text := range list {
		fields[i] = field{fmt.Sprintf("%s.%d", name, i), text}
	}
	return fields
}

func mapFields(name string, members map[string]string) []field {
	var fields []field
	for _, key := range slices.Sorted(maps.Keys(members)) {
		fields = append(fields, field{name + "." + key, members[key]})
	}
	return fields
}

func (d Definition) checkTexts() error {
	for _, f := range d.plainFields() {
		if err := checkCharacters(f); err != nil {
			return err
		}
		// The shell fills in a command's own $VAR.
		for _, password := range secret.URLPasswords(f.text) {
			if !strings.HasPrefix(password, "$") {
				return urlPassword(f)
			}
		}
	}
	declared := map[string]bool{}
	for _, name := range slices.Concat(d.EnvVars, d.OptionalEnvVars, slices.Collect(maps.Keys(d.EnvFrom))) {
		declared[name] = true
	}
	for _, f := range d.expandedFields() {
		if err := d.checkTemplate(f, declared); err != nil {
			return err
		}
	}
	return nil
}

func checkCharacters(f field) error {
	if !utf8.ValidString(f.text) || strings.Contains(f.text, "\x00") {
		return invalid("%q holds a NUL character or invalid Unicode", f.name).WithHint("Retype it as UTF-8 text.")
	}
	return nil
}

func (d Definition) checkTemplate(f field, declared map[string]bool) error {
	if err := checkCharacters(f); err != nil {
		return err
	}
	parts, err := parseTemplate(f.text)
	if err != nil {
		return fault.From(fmt.Errorf("%q: %w", f.name, err))
	}
	for _, password := range secret.URLPasswords(parts.written()) {
		if !onlyHoles(password) {
			return urlPassword(f)
		}
	}
	for _, name := range parts.names() {
		_, isSetting := d.Env[name]
		switch {
		case name == IndexPlaceholder && !d.IsIndexed():
			return invalid("%q uses ${index}, but this kind of server has no index", f.name).WithHint(`Set "kind" to "indexed", or use ${data}.`)
		case name == InstallationPlaceholder && d.Installation == nil:
			return invalid(`%q uses ${installation}, but the definition has no "installation"`, f.name).WithHint("Write the path out.")
		case f.name == "env_file" && !isPlaceholder(name):
			return invalid(`"env_file" uses ${%s}, but it is read before any variable is known`, name).
				WithHint("Write the path out, or start it with ~/, ${project} or ${data}.")
		// Settings have no order, so one can't be built from another.
		case !isPlaceholder(name) && !IsLockedSecret(name) && !declared[name] && (!isSetting || strings.HasPrefix(f.name, "env.")):
			return fault.New(fault.Invalid, "undeclared-variable", "%q uses ${%s}, which the definition doesn't declare", f.name, name).
				WithHint(`Add %s to "env_vars" or "optional_env_vars" (--env %[1]s), or write $${%[1]s} to pass it on as text.`, name)
		}
	}
	return nil
}

func urlPassword(f field) error {
	return fault.New(fault.Invalid, "url-password", "%q holds a URL with a password", f.name).
		WithHint(`Write ${VAR} in its place and add VAR to "env_vars" (--env VAR), so that it is read at launch and never stored.`)
}
