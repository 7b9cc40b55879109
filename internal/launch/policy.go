package launch

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpprep/mcpprep/internal/base/disk"
	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/base/process"
	"github.com/mcpprep/mcpprep/internal/base/scratch"
	"github.com/mcpprep/mcpprep/internal/confine"
	"github.com/mcpprep/mcpprep/internal/server"
)

// ownHome is a confined server's HOME. Being in ${data}, it is kept, tried and rolled back with the rest.
const ownHome = ".home"

// Rights is the policy in force for a confined server, beyond the system and its installation.
type Rights struct {
	Read  []string `json:"read"`
	Write []string `json:"write"`
	// Withheld are grants that give nothing: the path is missing, or behind a link that the server could have made.
	Withheld []string `json:"withheld,omitempty"`
	// Data is writable too, and holds Home.
	Data    string `json:"data"`
	Home    string `json:"home"`
	Network bool   `json:"network"`
	Sockets bool   `json:"sockets"`
	// Gaps says what this kernel can't enforce.
	Gaps []string `json:"gaps"`
	// Error says why the server won't start under it.
	Error *fault.Error `json:"error"`
}

// Rights returns what a plan's server may do if it is started from here, or nil if it isn't confined.
func (l Launcher) Rights(plan Plan) *Rights {
	asked := plan.Entry.Definition.Confine
	if asked == nil {
		return nil
	}
	g, policy := l.describeGrants(plan), confine.Policy{Files: true, NoSockets: !asked.Sockets}
	read, write := g.paths()
	return &Rights{
		Read: append([]string{}, read...), Write: append([]string{}, write...), Data: g.places.data, Home: filepath.Join(g.places.data, ownHome),
		Withheld: g.withheld, Network: asked.HasNetwork(), Sockets: asked.Sockets, Gaps: append([]string{}, policy.Gaps()...),
		Error: fault.From(cmp.Or(g.refusal, enforceable(plan.Entry.Name, policy))),
	}
}

// describeGrants is grantsOf without a launch, and so without reading a secret.
func (l Launcher) describeGrants(plan Plan) *grants {
	line, _ := l.Describe(plan)
	env := process.Setenv(os.Environ(), "PATH", cmp.Or(line.Env["PATH"], os.Getenv("PATH")))
	return l.grantsOf(plan, l.places(plan), process.Command{Path: line.Command, Env: env, Dir: line.Cwd}, nil)
}

func enforceable(name string, policy confine.Policy) error {
	if err := policy.Check(); err != nil {
		return fault.New(fault.Unsupported, "cannot-confine", "%s is to be confined, and so can't start here: %v", name, err).
			WithHint("To run it with all your rights, prepare it with --no-confine.")
	}
	return nil
}

func isConfined(definition server.Definition, options Options) bool {
	return !definition.IsRemote() && (definition.Confine != nil || options.Confine.Files)
}

// passesConfinement reports whether a confined server gets a variable that it doesn't declare.
func passesConfinement(name string, definition server.Definition) bool {
	if name == "DISPLAY" || name == "WAYLAND_DISPLAY" || name == "XAUTHORITY" || name == "XDG_RUNTIME_DIR" {
		return definition.Confine != nil && definition.Confine.Sockets
	}
	return isBaseline(name, definition) && name != "DBUS_SESSION_BUS_ADDRESS" && !strings.HasPrefix(name, "XDG_")
}

// setCommand is where every local start gets its policy: the definition's, and the one that options impose.
func (l Launcher) setCommand(launch *Launch, plan Plan, places places, options Options, command process.Command) (err error) {
	launch.policy = options.Confine
	if isConfined(plan.Entry.Definition, options) {
		g := l.grantsOf(plan, places, command, slices.Concat(options.Inputs.args, options.Args))
		if g.refusal != nil && !options.Confine.Files {
			return g.refusal
		}
		launch.policy = l.policyOf(plan, g, options)
		if err := enforceable(plan.Entry.Name, launch.policy); err != nil {
			return err
		}
		temporary := launch.takeTemporary(places.data)
		launch.policy.Write = append(launch.policy.Write, temporary)
		for _, own := range [][2]string{{"HOME", g.furnishHome()}, {"TMPDIR", temporary}, {"TMP", temporary}, {"TEMP", temporary}} {
			if _, isSetting := plan.Entry.Definition.Env[own[0]]; !isSetting {
				command.Env = process.Setenv(command.Env, own[0], own[1])
			}
		}
	}
	launch.command = command
	if launch.Target.Command, err = launch.policy.Wrap(command); err != nil {
		return launch.cannotStart(err)
	}
	return nil
}

func (l Launcher) policyOf(plan Plan, g *grants, options Options) confine.Policy {
	policy, imposed := g.system, options.Confine
	asked := cmp.Or(plan.Entry.Definition.Confine, &server.Confinement{})
	read, write := g.paths()
	if plan.Entry.Definition.Kind == server.Lore {
		models := filepath.Join(l.Home.Dir, "models", "lore")
		if read = append(read, models); options.Building != "" && os.MkdirAll(models, 0o755) == nil {
			write = append(write, models)
		}
	}
	if imposed.Files {
		read, write = append(read, write...), nil
	}
	if id := plan.Manifest.Generation; id != "" {
		// Only a probe fills the compile cache, so that a running server can't leave code for its next start.
		cache := l.Store.CacheDir(id)
		if read = append(read, g.places.installation, cache); options.Scratch && os.MkdirAll(cache, 0o755) == nil {
			write = append(write, cache)
		}
	}
	if runtime := plan.Manifest.Runtime; runtime.Artifact != "" {
		read = append(read, runtime.Path)
	}
	policy.Read = slices.Concat(policy.Read, read, imposed.Read)
	policy.Write = slices.Concat(policy.Write, write, imposed.Write, []string{g.places.data})
	if g.places.index != "" {
		policy.Write = append(policy.Write, g.places.index)
	}
	policy.Instead = imposed.Instead
	policy.NoNetwork, policy.NoSockets, policy.MaxABI = imposed.NoNetwork || !asked.HasNetwork(), imposed.Files || !asked.Sockets, imposed.MaxABI
	return policy
}

// furnishHome makes the server's HOME. What it was granted of the user's is linked in at the same place, where it will look.
func (g *grants) furnishHome() string {
	// The server can write here, so no link of its own is followed.
	if data, err := os.OpenRoot(g.places.data); err == nil {
		defer data.Close()
		_ = data.Mkdir(ownHome, 0o700) // on a read-only disk it may still have something to offer
		for _, given := range g.list {
			if within, inHome := strings.CutPrefix(given.path, filepath.Clean(g.userHome)+"/"); given.asked && inHome && !g.isOurs(given.real) {
				linkAt(data, filepath.Join(ownHome, within), given.path)
			}
		}
	}
	return filepath.Join(g.places.data, ownHome)
}

// linkAt keeps under another name what the server made in that place before it had the grant.
func linkAt(root *os.Root, name, target string) {
	if current, _ := root.Readlink(name); current == target || root.MkdirAll(filepath.Dir(name), 0o700) != nil {
		return
	}
	if _, err := root.Lstat(name + ".own"); errors.Is(err, fs.ErrNotExist) {
		_ = root.Rename(name, name+".own")
	}
	_ = root.Symlink(target, name)
}

// takeTemporary returns the server's TMPDIR. It is short, since a socket's whole path has 107 bytes.
// After --exec nothing of ours is left to remove it, so it goes as a killed command's does.
func (l *Launch) takeTemporary(data string) (dir string) {
	parent := os.TempDir()
	if len(parent) > 24 {
		parent = "/tmp"
	}
	if l.temporary, _ = scratch.In(parent, "t"); l.temporary == nil {
		return data // on a full disk it may still have something to offer
	}
	return l.temporary.Path
}

// LeftBehind returns what looks like a server's own files in the user's home, and is not granted to it.
func (l Launcher) LeftBehind(plan Plan) (paths []string) {
	g, names := l.describeGrants(plan), []string{plan.Entry.Name}
	if recipe := plan.Entry.Definition.Installation; recipe != nil && recipe.Package != "" {
		names = append(names, filepath.Base(recipe.Package))
	}
	isOwn := func(file string) bool {
		file = strings.ToLower(file)
		return slices.ContainsFunc(names, func(name string) bool {
			return len(name) > 3 && strings.Contains(file, strings.ToLower(name)) || strings.EqualFold(strings.TrimPrefix(file, "."), name)
		})
	}
	read, write := g.paths()
	for _, dir := range []string{".", ".config", ".cache", ".local/share", ".local/state"} {
		entries, _ := os.ReadDir(filepath.Join(g.userHome, dir))
		for _, entry := range entries {
			path := filepath.Join(g.userHome, dir, entry.Name())
			if resolved := disk.Real(path); isOwn(entry.Name()) && !covered(slices.Concat(read, write), resolved) && !g.coversHome(resolved) {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

// Lines words the policy for a person.
func (r Rights) Lines() []string {
	sockets, network := "no unix sockets", "no network"
	if r.Sockets {
		sockets = "unix sockets"
	}
	if r.Network {
		network = "the network"
	}
	lines := []string{"confined to the system and its own files, with " + network + " and " + sockets}
	lines = append(lines, each(r.Read, func(path string) string { return "may read " + path })...)
	lines = append(lines, each(r.Write, func(path string) string { return "may write " + path })...)
	lines = append(lines, each(r.Withheld, func(path string) string {
		return "is not given " + path + ", which is missing or behind a link that it could have made"
	})...)
	return append(lines, each(r.Gaps, func(gap string) string { return "on this kernel " + gap })...)
}
