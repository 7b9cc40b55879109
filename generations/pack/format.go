// Package pack writes installations into one file, and fills a staged generation from one.
// It owns the format, which docs/packs.md describes. It knows no catalog, and runs no server.
//
// A pack is one tar archive, compressed as several zstd frames so that each part can be read
// alone: a tree's files, its artifacts, and last the index. A footer locates the index.
package pack

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"hash"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/mcpprep/mcpprep/installations"
	"github.com/mcpprep/mcpprep/internal/base/digest"
	"github.com/mcpprep/mcpprep/internal/base/text"
	"github.com/mcpprep/mcpprep/internal/server"
)

// Extension ends a pack's name.
const Extension = ".mcppack"

// The reasons why a pack, or a tree in it, is refused.
const (
	// Damaged is a pack that is cut short or altered.
	Damaged = "damaged-pack"
	// Unsafe is one that mcpprep would never have written.
	Unsafe = "unsafe-pack"
	// Unfit is a tree that needs another system or runtime.
	Unfit = "pack-unfit"
	// Mismatch says that no tree was built from the wanted recipe and lock.
	Mismatch = "pack-mismatch"
)

const (
	schema    = "mcpprep/pack-1"
	indexName = "mcppack.json"
	lockName  = "mcpprep.lock"
	// placeholder stands for a tree's own directory in its relocated files.
	placeholder = "@@INSTALLATION@@"

	maxPack    = 16 << 30 // the file, and also all its parts uncompressed
	maxPart    = 4 << 30
	maxEntries = 500_000
	maxTrees   = 1024
	maxIndex   = 64 << 20
	maxScript  = 1 << 20 // the largest file that is relocated
	window     = 2 << 20
)

// index is mcppack.json.
type index struct {
	Schema string `json:"schema"`
	Trees  []Tree `json:"trees"`
}

// Tree describes one installation in a pack.
type Tree struct {
	// Name is its directory in the archive.
	Name string `json:"name"`
	// Recipe and Lock are the digests of what it was built from.
	Recipe string `json:"recipe"`
	Lock   string `json:"lock,omitempty"`
	// Digest covers its paths, modes, contents and links.
	Digest string `json:"digest"`
	Needs  Needs  `json:"needs,omitzero"`
	// Relocated lists the files that name the tree's own directory.
	Relocated      []string `json:"relocated,omitempty"`
	SkippedScripts []string `json:"skipped_scripts,omitempty"`
	Files          Part     `json:"files"`
	Artifacts      Part     `json:"artifacts,omitzero"`
}

// Part is one zstd frame of whole tar entries.
type Part struct {
	// Offset and Length are in the pack, and Size is uncompressed.
	Offset  int64 `json:"offset"`
	Length  int64 `json:"length"`
	Size    int64 `json:"size"`
	Entries int   `json:"entries"`
}

// Needs is where a tree can run. An empty field allows anything.
type Needs struct {
	// System is like linux-amd64, linux-arm64-musl or darwin-arm64.
	System  string `json:"system,omitempty"`
	Runtime string `json:"runtime,omitempty"`
	// Version is that of the runtime that had this ABI.
	ABI     string `json:"abi,omitempty"`
	Version string `json:"version,omitempty"`
}

func (n Needs) String() string {
	return text.Line(strings.TrimSuffix(cmp.Or(n.System, "any system")+", "+strings.TrimSpace(n.Runtime+" "+string(n.Versions())), ", "), 80)
}

// Versions returns those of its runtime that may suit a tree.
func (n Needs) Versions() installations.Need { return installations.SameABI(n.Runtime, n.Version) }

// system names this machine's kind.
func system() string {
	name := runtime.GOOS + "-" + runtime.GOARCH
	// A system with glibc may have musl installed beside it.
	musl, _ := filepath.Glob("/lib/ld-musl-*")
	if glibc, _ := filepath.Glob("/lib*/ld-linux-*"); len(musl) > 0 && len(glibc) == 0 {
		name += "-musl"
	}
	return name
}

// recipeDigest leaves out what doesn't change a locked tree.
func recipeDigest(recipe server.Recipe) string {
	recipe.Bin, recipe.Before, recipe.Lock = "", "", ""
	return digest.JSON(recipe)
}

// SameRecipe reports whether two recipes give the same tree from the same lock.
func SameRecipe(a, b server.Recipe) bool { return recipeDigest(a) == recipeDigest(b) }

// footer ends the file. It is a frame that zstd skips, and every later format keeps it.
type footer struct {
	Magic [16]byte
	Index int64
	// Sum is the SHA-256 of every byte before it.
	Sum [sha256.Size]byte
}

const (
	footerMagic = "\x50\x2a\x4d\x18\x30\x00\x00\x00mcppack\n"
	footerSize  = 56
	zstdMagic   = "\x28\xb5\x2f\xfd"
)

func (f footer) bytes() []byte {
	data, _ := binary.Append(nil, binary.LittleEndian, f) // Its size is fixed.
	return data
}

// The kinds of entry, as a tree's digest spells them.
const (
	kindFile    = "file"
	kindProgram = "exec"
	kindLink    = "link"
	kindDir     = "dir"
)

// treeSum makes a tree's digest from its entries, in the archive's order.
type treeSum struct{ hash.Hash }

// add takes a file's digest, a link's target, or nothing for an empty directory.
func (t treeSum) add(kind, value, path string) { fmt.Fprintf(t, "%s %s\x00%s\x00", kind, value, path) }

func spell(sum hash.Hash) string { return "sha256:" + hex.EncodeToString(sum.Sum(nil)) }

// staysWithin reports whether a link leads to a place in its tree. A clean target has its ..
// only at the start, where they cross real directories, so no chain of such links leads out.
func staysWithin(link, target string) bool {
	return target == filepath.Clean(target) && !filepath.IsAbs(target) && filepath.IsLocal(filepath.Join(filepath.Dir(link), target))
}

// isNative knows ELF and Mach-O.
func isNative(head []byte) bool {
	return bytes.HasPrefix(head, []byte("\x7fELF")) || bytes.HasPrefix(head, []byte("\xcf\xfa\xed\xfe")) || bytes.HasPrefix(head, []byte("\xca\xfe\xba\xbe\x00\x00\x00\x02"))
}
