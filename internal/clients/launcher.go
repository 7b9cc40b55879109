package clients

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpprep/mcpprep/internal/clients/internal/runner"
)

// A launcher is the command line of an entry that starts mcpprep.
type launcher struct {
	program string
	// home is empty where the entry leaves it to the environment.
	home string
	// servers holds the name after run, or the names that a gateway is limited to.
	servers   []string
	isGateway bool
	searches  bool
	profile   string
	// project is named for a server that only that project has.
	project string
	// kept are the arguments after --.
	kept []string
}

func (l launcher) words() []string {
	words := runner.WithFlag([]string{l.program}, "--home", l.home)
	if l.isGateway {
		words = append(words, "serve")
	} else {
		words = append(words, "run")
	}
	words = append(words, l.servers...)
	if l.searches {
		words = append(words, "--search")
	}
	words = runner.WithFlag(words, "--profile", l.profile)
	words = runner.WithFlag(words, "--project", l.project)
	if len(l.kept) > 0 {
		words = append(words, "--")
	}
	return append(words, l.kept...)
}

// launcher reads the entry as one that starts mcpprep. A renamed binary is
// known by the way its arguments begin.
func (e entry) launcher() (launcher, bool) {
	if len(e.words) < 2 {
		return launcher{}, false
	}
	l, args := launcher{program: e.words[0]}, e.words[1:]
	if i := slices.Index(args, "--"); i >= 0 {
		args, l.kept = args[:i], args[i+1:]
	}
	var positional []string
	valued := map[string]*string{"--home": &l.home, "--project": &l.project, "--profile": &l.profile}
	for ; len(args) > 0; args = args[1:] {
		flag, value, joined := strings.Cut(args[0], "=")
		switch {
		case valued[flag] != nil && !joined && len(args) > 1:
			*valued[flag], args = args[1], args[1:]
		case valued[flag] != nil:
			*valued[flag] = value
		case flag == "--search":
			l.searches = true
		case !strings.HasPrefix(flag, "-"):
			positional = append(positional, flag)
		}
	}
	if len(positional) == 0 || !strings.HasPrefix(filepath.Base(l.program), "mcpprep") && e.words[1] != "--home" {
		return launcher{}, false
	}
	l.isGateway, l.servers = positional[0] == "serve", positional[1:]
	return l, l.isGateway || positional[0] == "run" && len(l.servers) == 1
}

// server is the one server that the entry runs, and "" for a gateway.
func (l launcher) server() string {
	if l.isGateway {
		return ""
	}
	return l.servers[0]
}

// head is the command line up to the kept arguments.
func (l launcher) head() []string {
	words := l.words()
	return words[:len(words)-len(l.kept)]
}
