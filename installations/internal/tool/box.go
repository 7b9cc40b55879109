package tool

import (
	"os"
	"slices"
	"strings"

	"github.com/mcpprep/mcpprep/internal/base/secret"
	"github.com/mcpprep/mcpprep/internal/confine"
)

// NeedsAccess is the reason of a failure that may be due to confinement alone.
const NeedsAccess = "needs-access"

// Box is where a tool runs a package's code that nobody has accepted yet.
type Box struct {
	Policy confine.Policy
	// Scratch is writable, and holds the caches that take the place of the user's.
	Scratch string
}

// buildVariables are all that a boxed tool gets of the user's. HOME stays, though nothing in it
// can be opened: a script that puts a browser there had better fail than lose it.
var buildVariables = strings.Fields(`PATH HOME USER LOGNAME SHELL LANG LC_ALL TZ HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY
	SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS REQUESTS_CA_BUNDLE CURL_CA_BUNDLE CC CXX CFLAGS CXXFLAGS LDFLAGS
	NPM_CONFIG_REGISTRY NPM_CONFIG_NODEDIR PIP_TRUSTED_HOST`)

// placeVariables name where installers keep their caches and settings.
var placeVariables = strings.Fields(`TMPDIR XDG_CONFIG_HOME XDG_DATA_HOME XDG_STATE_HOME npm_config_cache npm_config_devdir npm_config_cache_dir
	YARN_CACHE_FOLDER YARN_GLOBAL_FOLDER BUN_INSTALL_CACHE_DIR PIP_CACHE_DIR UV_CACHE_DIR`)

// In returns the tool in a box, without the user's logins and caches. A nil box changes nothing.
func (t Tool) In(box *Box) Tool {
	if box == nil {
		return t
	}
	users := os.Environ()
	t.Env = slices.DeleteFunc(slices.Clone(t.Env), func(pair string) bool {
		name, _, _ := strings.Cut(strings.ToUpper(pair), "=")
		holdsLogin := secret.RedactURLs(pair) != pair && !strings.HasSuffix(name, "_PROXY")
		return holdsLogin || slices.Contains(users, pair) && !slices.Contains(buildVariables, name)
	})
	for _, name := range placeVariables {
		t = t.With(name + "=" + box.Scratch)
	}
	t.box = box
	return t.With("GIT_CONFIG_GLOBAL=" + os.DevNull)
}

// denied is how a boxed tool fails for want of a file, a socket or a login.
var denied = Symptom{
	Phrases: append([]string{"code E401", "code E403", "code E404", "code ENEEDAUTH", "401 Unauthorized", "401 Error", "403 Forbidden", "PIP_NO_INPUT", "--no-input is"}, confine.Refusals...),
	Reason:  NeedsAccess, Finding: "something was refused", Hint: "The job's log has the installer's whole output.",
}
