package python

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mcpprep/mcpprep/internal/base/digest"
	"github.com/mcpprep/mcpprep/internal/base/pep440"
	"github.com/mcpprep/mcpprep/internal/base/text"
	"github.com/mcpprep/mcpprep/internal/server"
)

// pythonLock is a requirements file of exact versions with digests and nothing
// else. It is always parsed and written anew, so no option in one reaches pip.
type pythonLock []pythonPin

type pythonPin struct {
	name, version string
	// marker says on which systems the package is needed; empty means all.
	marker string
	// digests are those of the files that may be installed.
	digests []string
}

func parseLock(content string) (pythonLock, error) {
	var lock pythonLock
	for line := range strings.Lines(strings.NewReplacer("\\\r\n", " ", "\\\n", " ").Replace(content)) {
		line, _, _ = strings.Cut(line, "#")
		if line = strings.TrimSpace(line); line == "" {
			continue
		}
		parts := strings.Split(line, "--hash=")
		for n := range parts {
			parts[n] = strings.TrimSpace(parts[n])
		}
		named, marker, _ := strings.Cut(parts[0], ";")
		name, version, _ := strings.Cut(strings.TrimSpace(named), "==")
		name, _, _ = strings.Cut(name, "[")
		// An index may give each file's digest by several algorithms (PEP 691).
		digests := slices.DeleteFunc(parts[1:], func(sum string) bool { return !strings.HasPrefix(sum, "sha256:") })
		pin := pythonPin{name, version, strings.TrimSpace(marker), digests}
		if !pin.wellFormed() || len(digests) == 0 {
			return nil, unlockable(parts[0])
		}
		lock = append(lock, pin)
	}
	return lock, nil
}

func (p pythonPin) wellFormed() bool {
	return text.IsWord(p.name, "._-") && pep440.Valid(p.version) &&
		text.IsAlphanumericOr(p.marker, `_.*'"<>=!~() -`) && !strings.Contains(" "+p.marker, " -") &&
		!slices.ContainsFunc(p.digests, func(sum string) bool { return !digest.Valid(sum) })
}

func (l pythonLock) String() string {
	var lines []string
	for _, pin := range l {
		line := canonicalName(pin.name) + "==" + pin.version
		if pin.marker != "" {
			line += " ; " + pin.marker
		}
		for _, sum := range slices.Sorted(slices.Values(pin.digests)) {
			line += " \\\n    --hash=" + sum
		}
		lines = append(lines, line+"\n")
	}
	slices.SortFunc(lines, func(a, b string) int {
		nameA, _, _ := strings.Cut(a, "==")
		nameB, _, _ := strings.Cut(b, "==")
		return cmp.Or(cmp.Compare(nameA, nameB), cmp.Compare(a, b))
	})
	return strings.Join(lines, "")
}

// LockFits reports whether a lock pins the recipe's release.
func LockFits(recipe server.Recipe, data []byte) bool {
	lock, err := parseLock(string(data))
	name, _, _ := strings.Cut(recipe.Package, "[")
	return err == nil && lock.pins(name, recipe.Version)
}

// pins reports whether the lock holds that version of a package, however either is spelled.
func (l pythonLock) pins(name, version string) bool {
	return slices.ContainsFunc(l, func(pin pythonPin) bool {
		return canonicalName(pin.name) == canonicalName(name) && !pep440.Less(pin.version, version) && !pep440.Less(version, pin.version)
	})
}

// canonicalName is the one spelling of a package's name (PEP 503).
func canonicalName(name string) string {
	return strings.Join(strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return strings.ContainsRune("._-", r) }), "-")
}
