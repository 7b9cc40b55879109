package runner

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/mcpprep/mcpprep/internal/base/secret"
)

// A setting is one thing that a runner is told, by a flag, a variable or a file.
type setting struct {
	// name is the long flag without its dashes.
	name, value string
	// source says where it stands, for the reason that leaves an entry alone.
	source string
}

// settings are listed with those that overrule others last.
type settings []setting

func (all settings) last(name string) (setting, bool) {
	for _, s := range slices.Backward(all) {
		if s.name == name {
			return s, true
		}
	}
	return setting{}, false
}

func (all settings) values(name string) []string {
	var values []string
	for _, s := range all {
		if s.name == name {
			values = append(values, s.value)
		}
	}
	return values
}

func (s setting) isOn() bool { return s.value != "false" && s.value != "0" }

func (s setting) unknown() error { return fmt.Errorf("a recipe has nothing like %s", s.source) }

// address returns the registry that the setting names.
func (s setting) address() (string, error) {
	address, err := url.Parse(s.value)
	switch {
	case s.value == Unknown || strings.ContainsAny(s.value, "${"):
		return "", fmt.Errorf("only the client knows the value of %s", s.source)
	case err != nil || address.Scheme != "http" && address.Scheme != "https" || address.Host == "":
		return "", fmt.Errorf("%s is not the URL of a registry", s.source)
	case address.User != nil || address.RawQuery != "" || secret.SuspectValue(address.Path):
		return "", fmt.Errorf("%s may hold a credential", s.source)
	}
	return s.value, nil
}

// A grammar lists the settings that are understood. Any other leaves an entry alone.
type grammar struct {
	// switches and valued settings are carried over, or change nothing about what is installed and how it runs.
	switches, valued []string
	// aliases give the long name of a flag that has another.
	aliases map[string]string
}

func (g grammar) takesValue(name string) bool {
	return slices.Contains(g.valued, name) || isScopeRegistry(name) && slices.Contains(g.valued, "registry")
}

func (g grammar) knows(name string) bool {
	return g.takesValue(name) || slices.Contains(g.switches, name)
}

func (g grammar) check(all settings) error {
	if i := slices.IndexFunc(all, func(s setting) bool { return !g.knows(s.name) }); i >= 0 {
		return all[i].unknown()
	}
	return nil
}

// readFlags reads up to the package or program, and reports whether -- stood before that.
func (g grammar) readFlags(args []string) (flags settings, rest []string, ended bool, err error) {
	for ; len(args) > 0 && strings.HasPrefix(args[0], "-") && !ended; args = args[1:] {
		if ended = args[0] == "--"; ended {
			continue
		}
		flag, value, joined := strings.Cut(args[0], "=")
		s := setting{name: strings.TrimPrefix(flag, "--"), value: value, source: "its runner's " + flag + " flag"}
		if long, isAlias := g.aliases[flag]; isAlias {
			s.name = long
		}
		switch {
		case !g.knows(s.name) && secret.SuspectValue(flag):
			return nil, nil, false, setting{source: "one of its runner's flags"}.unknown()
		case !g.knows(s.name):
			return nil, nil, false, s.unknown()
		case !joined && len(args) > 1 && (g.takesValue(s.name) || args[1] == "true" || args[1] == "false"):
			s.value, args = args[1], args[1:]
		}
		flags = append(flags, s)
	}
	if len(args) == 0 {
		return nil, nil, false, errors.New("its runner is given no package")
	}
	return flags, args, ended, nil
}
