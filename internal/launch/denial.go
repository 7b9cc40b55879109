package launch

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/mcpprep/mcpprep/internal/base/disk"
	"github.com/mcpprep/mcpprep/internal/base/text"
	"github.com/mcpprep/mcpprep/internal/confine"
	"github.com/mcpprep/mcpprep/internal/server"
)

// maxDenialBytes bounds the search through a server's words.
const maxDenialBytes = 64 << 10

// A server sees only an errno, and these are how runtimes word it.
var denialWords = sync.OnceValue(func() (words struct{ refused, path, socket, network, writing *regexp.Regexp }) {
	words.refused = regexp.MustCompile(`(?i)EACCES|EPERM|permission denied|operation not permitted`)
	words.path = regexp.MustCompile(`'(/[^']+)'|"(/[^"]+)"|(?:^|[\s(=]|unix://)(/[^\s'":,()]+)`)
	words.socket = regexp.MustCompile(`(?i)socket|\bconnect\b|\blisten\b|dial unix`)
	words.network = regexp.MustCompile(`(?i)EAI_AGAIN|fetch failed|failure in name resolution|could not resolve host|dial (tcp|udp)|EACCES:? (permission denied )?[\d:][\da-f.:]+:\d+`)
	words.writing = regexp.MustCompile(`(?i)\b(mkdir|mkdtemp|write|writing|create|rename|unlink|remove|rmdir|touch|lock)\b`)
	return words
})

// DenialHint returns the command that allows what a confined server says it was refused, or "".
func (l Launcher) DenialHint(plan Plan, said string) string {
	retry := server.PrepareCommand{Target: plan.Entry.Name, Project: plan.Entry.Scope}
	return l.DenialHintFor(plan, said, retry)
}

// DenialHintFor is DenialHint with the command to add to.
func (l Launcher) DenialHintFor(plan Plan, said string, retry server.PrepareCommand) string {
	asked, words := plan.Entry.Definition.Confine, denialWords
	if asked == nil {
		return ""
	}
	grants := sync.OnceValue(func() *grants { return l.describeGrants(plan) })
	for line := range strings.Lines(text.WithoutColour(said[:min(len(said), maxDenialBytes)])) {
		if !asked.HasNetwork() && words().network.MatchString(line) {
			return "It is confined without a network. To allow that: " + retry.With("--allow-network")
		}
		if !words().refused.MatchString(line) {
			continue
		}
		if hint := grants().allow(line, *asked, retry); hint != "" {
			return hint
		}
	}
	return ""
}

// allow explains one line that tells of a refusal.
func (g *grants) allow(line string, asked server.Confinement, retry server.PrepareCommand) string {
	path, isReadable := g.refusedPath(line)
	info, err := os.Stat(path)
	isSocket := err == nil && info.Mode()&os.ModeSocket != 0
	subject, flags := text.Line(path, 300), []string{}
	if !asked.Sockets && (isSocket || err != nil && denialWords().socket.MatchString(strings.ReplaceAll(line, path, ""))) {
		if flags = append(flags, "--allow-sockets"); !isSocket {
			return "It is confined without unix sockets. To allow them: " + retry.With(flags...)
		}
	}
	if path == "" && strings.Contains(line, "***") {
		return "It is confined, and was refused the path in one of its variables. If it should have that: " + retry.With("--allow-read", "PATH")
	} else if path == "" {
		return ""
	}
	write := isSocket || isReadable || err != nil || denialWords().writing.MatchString(strings.ReplaceAll(line, path, ""))
	// To make a file takes the directory that it goes in.
	for err != nil && path != "/" {
		path = filepath.Dir(path)
		_, err = os.Stat(path)
	}
	switch path = disk.Real(path); {
	case confine.Covers(disk.Real(g.places.installation), path):
		path = "${" + server.InstallationPlaceholder + "}"
	case g.coversHome(path) || g.isOurs(path):
		return "It is confined, and was refused " + subject + ". No grant may open your home or mcpprep's: make a directory for it, and name that with --allow-write."
	default:
		path = server.Escape(path)
	}
	flag := "--allow-read"
	if write {
		flag = "--allow-write"
	}
	return "It is confined, and was refused " + subject + ". If it should have that: " + retry.With(append(flags, flag, path)...)
}

// refusedPath returns the last path in a line that the policy could be to blame for: one that is closed, else one that is only readable.
func (g *grants) refusedPath(line string) (path string, isReadable bool) {
	read, write := g.paths()
	read = slices.Concat(read, g.system.Read, []string{disk.Real(g.places.installation)})
	write = append(write, disk.Real(g.places.data))
	for _, match := range denialWords().path.FindAllStringSubmatch(line, 8) {
		found := filepath.Clean(match[1] + match[2] + match[3])
		resolved := filepath.Join(disk.Real(filepath.Dir(found)), filepath.Base(found))
		info, err := os.Stat(found)
		if err == nil {
			resolved = disk.Real(found)
		}
		// A line often starts with the program that complains.
		isProgram := err == nil && info.Mode().IsRegular() && (info.Mode()&0o111 != 0 || slices.Contains(scriptEndings, filepath.Ext(found)))
		switch {
		case covered(write, resolved) || strings.Contains(found, "/mcpprep-scratch-") || text.Line(found, len(found)) != found:
		case !covered(read, resolved):
			path, isReadable = found, false
		case !isProgram && (path == "" || isReadable) && !covered([]string{"/proc", "/sys"}, resolved):
			path, isReadable = found, true
		}
	}
	return path, isReadable
}
