package preparation

import (
	"bufio"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/mcpprep/mcpprep/installations"
	"github.com/mcpprep/mcpprep/internal/process"
	"github.com/mcpprep/mcpprep/sources/catalog"
)

// plainEntry records where PATH leads now, for clients and cron, whose PATH is another.
func plainEntry(definition catalog.Definition, recorded installations.Entry, unattended bool) installations.Entry {
	command := definition.Command
	relative := strings.Contains(command, "/") && !filepath.IsAbs(command)
	if command == "" || strings.Contains(command, "${") || definition.Env["PATH"] != "" || relative && definition.Cwd != "" {
		return installations.Entry{}
	}
	path, err := process.LookPath(command, os.Environ(), "")
	if (err != nil || unattended) && exists(recorded.Command) {
		return recorded
	}
	if err != nil {
		return installations.Entry{}
	}
	entry := installations.Entry{Command: path}
	if interpreter, err := process.LookPath(envInterpreter(path), os.Environ(), ""); err == nil {
		entry.PathDirs = []string{filepath.Dir(interpreter)}
	}
	return entry
}

// envInterpreter returns NAME for a script that starts "#!/usr/bin/env NAME".
func envInterpreter(script string) string {
	file, err := os.Open(script)
	if err != nil {
		return ""
	}
	defer file.Close()
	first, _ := bufio.NewReader(io.LimitReader(file, 256)).ReadString('\n')
	rest, _ := strings.CutPrefix(first, "#!")
	words := strings.Fields(rest)
	if rest == first || len(words) == 0 || filepath.Base(words[0]) != "env" {
		return ""
	}
	for _, word := range words[1:] {
		if !strings.HasPrefix(word, "-") && !strings.Contains(word, "=") {
			return word
		}
	}
	return ""
}
