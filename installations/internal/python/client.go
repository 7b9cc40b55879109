package python

import (
	"context"
	"errors"
	"os"
	"regexp"
	"time"

	"github.com/mcpprep/mcpprep/installations/internal/build"
	"github.com/mcpprep/mcpprep/installations/internal/runtimes"
	"github.com/mcpprep/mcpprep/installations/internal/tool"
	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/base/process"
	"github.com/mcpprep/mcpprep/internal/server"
)

// pythonClient is uv or pip, working for one recipe and interpreter. Its
// arguments that name requirements, constraints or a lock are files.
type pythonClient interface {
	// createVenv makes an empty environment in an installation's directory, and returns a client that works on it.
	createVenv(ctx context.Context, dir string) (pythonClient, error)
	// indexes returns the places that the user's settings name, with their logins.
	indexes(ctx context.Context) (server.Registry, error)
	// pointedAt returns a client that asks the wanted places, and none of the others in its settings.
	pointedAt(wanted, settings server.Registry) pythonClient
	// newest finds the release that one requirement, given as text, selects.
	newest(ctx context.Context, requirement string) (build.Release, error)
	resolve(ctx context.Context, requirements, constraints string) (_ pythonLock, warning string, _ error)
	// download fetches into dir those of a lock's files that suit this system.
	download(ctx context.Context, lock, dir string) error
	// install installs a lock from a directory of wheels or, if that is empty, from the index.
	install(ctx context.Context, lock, wheelhouse string) error
	buildWheel(ctx context.Context, project, out string) error
}

func unpointedClient(i *build.Installer, recipe server.Recipe, python string) pythonClient {
	// These would add to the environment, or put the packages or their bytecode where no start looks.
	base := i.Tool(python, tool.Nowhere).Without("PYTHONPATH", "PYTHONHOME", "PYTHONPYCACHEPREFIX", "PYTHONOPTIMIZE", "VIRTUAL_ENV",
		"UV_SYSTEM_PYTHON", "UV_WORKING_DIR", "UV_VENV_SEED", "UV_VENV_RELOCATABLE",
		"PIP_TARGET", "PIP_PREFIX", "PIP_ROOT", "PIP_PYTHON", "PIP_NO_DEPENDENCIES")
	policy := filePolicy{allowBuilds: recipe.AllowScripts, before: recipe.Cutoff()}
	uv, err := process.LookPath("uv", os.Environ(), "")
	if err != nil {
		// A variable overrules pip.conf too.
		base = base.With("PIP_REQUIRE_VIRTUALENV=0", "PIP_USER=0", "PIP_NO_DEPS=0", "PIP_DRY_RUN=0", "PIP_REQUIRE_HASHES=0",
			"PIP_VERBOSE=0", "PIP_PROGRESS_BAR=off")
		return pipClient{python: base, policy: policy}
	}
	base.Path = uv
	return uvClient{uv: base, policy: policy}.using(python)
}

var noVenv = tool.Symptom{
	Phrases: []string{"No module named ensurepip", "ensurepip is disabled", "ensurepip is not available", "No module named venv"}, Reason: "missing-runtime",
	Finding: "this Python has neither pip nor venv", Hint: "Install uv, or your system's python3-pip package.",
}

// filePolicy is what a recipe says about which files may be used.
type filePolicy struct {
	allowBuilds bool
	before      time.Time
	// noIndex leaves only find-links.
	noIndex bool
}

// buildFlags are spelled alike by uv and pip.
func (p filePolicy) buildFlags() (flags []string) {
	if p.noIndex {
		flags = append(flags, "--no-index")
	}
	if !p.allowBuilds {
		flags = append(flags, "--only-binary=:all:")
	}
	return flags
}

// resolveFlags adds the date limit, under the name that the client gives it.
func (p filePolicy) resolveFlags(dateFlag string) []string {
	if p.before.IsZero() {
		return p.buildFlags()
	}
	return append(p.buildFlags(), dateFlag+"="+p.before.UTC().Format(time.RFC3339))
}

func (p filePolicy) installFlags(lock, wheelhouse string) []string {
	flags := []string{"--require-hashes", "--no-deps", "-r", lock}
	if wheelhouse != "" {
		p.noIndex, flags = true, append(flags, "--find-links", wheelhouse)
	}
	return append(flags, p.buildFlags()...)
}

func explain(err error, verb string, recipe server.Recipe) error {
	const fromSource = "Building from source runs its code: if you trust it, give its exact version and --allow-scripts."
	explained := tool.Explain(err, "could not "+verb+" "+recipe.Label(),
		noVenv,
		tool.Symptom{
			Phrases: []string{"no such option: --uploaded-prior-to", "no such option: --dry-run", "no such option: --report"},
			Reason:  "runtime-mismatch", Finding: "this Python's pip is too old for that", Hint: "Install uv, or name a newer Python with --runtime PATH.",
		},
		tool.Symptom{
			Phrases: []string{"does not provide upload-time", "missing an upload date", "has no publish time"}, Reason: "unknown-version",
			Finding: "the index doesn't say when its files were published", Hint: "Leave out --before, or use an index that gives upload times.",
		},
		tool.Symptom{
			Phrases: []string{"401 Unauthorized", "403 Forbidden", "401 Error", "HTTP error 403", "--no-input is", "$PIP_NO_INPUT"},
			Reason:  "registry-refused", Finding: "the index refused the request", Hint: "Check the index's credentials in pip's or uv's settings.",
		},
		tool.Unreachable("the index in pip's or uv's settings", "error sending request", "connection broken by", "Max retries exceeded",
			"ReadTimeoutError", "HTTP status server error", "Too Many Requests", "network was disabled"),
		tool.DigestMismatch("A file changed after it was locked, or pip locked it on another kind of system. Locks made with uv suit all systems.",
			"hash mismatch", "do not match the hashes"),
		tool.Symptom{
			Phrases: []string{"requires Python", "requires a different Python", "require a different python", "does not satisfy Python"},
			Reason:  "runtime-mismatch", Finding: "it needs another version of Python", Hint: "Name one with --runtime PATH (uv python install VERSION gets one).",
		},
		tool.Symptom{
			Phrases: []string{"no usable wheels"}, Reason: "scripts-needed",
			Finding: "a package has no wheel for this system", Hint: fromSource,
		},
		tool.Symptom{
			Phrases: []string{"was not found in the package registry", "(from versions: none)"}, Reason: "unknown-package",
			Finding: "the index has no such package, or no wheel of it", Hint: "Check the spelling and the index. " + fromSource,
		},
		tool.Symptom{
			Phrases: []string{"there is no version of", "there are no versions of", "No matching distribution", "is available and you require", "are available"},
			Reason:  "unknown-version", Finding: "a version that it needs is not published", Hint: "pip index versions NAME lists what is.",
		},
		tool.Symptom{
			Phrases: []string{"Failed to build", "subprocess-exited-with-error", "BackendUnavailable"}, Reason: "script-failed",
			Hint: "The job's log has the build's whole output.",
		},
	)
	if fault.HasReason(explained, "runtime-mismatch") {
		return withNeed(explained, tool.Output(err))
	}
	return explained
}

// mismatch is an installer's refusal that names the versions of Python that would do.
type mismatch struct {
	error
	need runtimes.Need
}

func (m mismatch) Unwrap() error { return m.error }

// withNeed attaches to err what uv's or pip's output says that a package requires.
func withNeed(err error, output string) error {
	stated := regexp.MustCompile(`(?:satisfy Python|[Rr]equires[ -]Python |not in ')([<>=!~][<>=!~0-9.*, ]*[0-9*])`)
	all := stated.FindAllStringSubmatch(output, -1)
	if len(all) == 0 {
		return err
	}
	return mismatch{err, runtimes.Need(all[len(all)-1][1])} // pip lists the newest release last.
}

// UnmetNeed returns the need that made a lookup or an installation fail, if one did.
func UnmetNeed(err error) runtimes.Need {
	found, _ := errors.AsType[mismatch](err)
	return found.need
}
