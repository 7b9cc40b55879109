package python

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpprep/mcpprep/installations/internal/build"
	"github.com/mcpprep/mcpprep/installations/internal/tool"
	"github.com/mcpprep/mcpprep/internal/base/text"
	"github.com/mcpprep/mcpprep/internal/server"
)

// A virtual environment records its own path and its interpreter's, so its wheels travel in its place.

// IsRebuilt reports whether a file is bytecode, or a part of the environment that Refit makes anew.
func IsRebuilt(recipe server.Recipe, file string) bool {
	if recipe.Type == "python-source" && file == serverMarker("") {
		return false
	}
	return strings.HasPrefix(file+"/", venvDir+"/") || strings.Contains(file, "__pycache__/")
}

// Luggage is the retained wheels of all that an installation's environment holds.
func (ecosystem) Luggage(b *build.Build) (luggage build.Luggage, err error) {
	if len(b.Recipe.Setup) > 0 && b.Recipe.AllowScripts {
		return luggage, build.Unpackable("its setup commands may have changed its virtual environment, which a pack makes anew from wheels")
	}
	retained := []string{"pip", "setuptools"} // ensurepip's
	for _, sum := range b.Installed.Artifacts {
		if sum == b.Recipe.Source || sum == b.Installed.Lock {
			continue
		}
		w, err := retainedWheel(b, sum)
		if err != nil {
			return luggage, build.Unpackable("%w", err).WithHint(build.RebuildHint)
		}
		retained, luggage.Artifacts = append(retained, canonicalName(w.metadata.Get("Name"))), append(luggage.Artifacts, sum)
		luggage.SameABI = luggage.SameABI || !strings.HasSuffix(w.filename, "-none-any.whl")
	}
	infos, _ := fs.Glob(os.DirFS(b.Dir), venvDir+"/lib/*/site-packages/*.dist-info")
	for _, info := range infos {
		stem := strings.TrimSuffix(path.Base(info), ".dist-info")
		if name := canonicalName(stem[:max(0, strings.LastIndex(stem, "-"))]); !slices.Contains(retained, name) {
			return luggage, build.Unpackable("this home has no wheel of %s", name).
				WithHint("%s A package that is published without a wheel can't be packed.", build.RebuildHint)
		}
	}
	return luggage, nil
}

func retainedWheel(b *build.Build, sum string) (wheel, error) {
	artifact, err := b.Installer.Store.Artifact(sum)
	if err != nil {
		return wheel{}, err
	}
	return readWheel(artifact.Path)
}

// Refit installs the lock from the packed wheels.
func (p Package) Refit(ctx context.Context, b *build.Build) error { return p.Fill(ctx, b) }

// Refit installs the lock from the packed wheels, and then the others, which were built from the source.
func (Source) Refit(ctx context.Context, b *build.Build) error {
	name, err := text.ReadFile(serverMarker(b.Dir), build.MaxManifest)
	if err != nil {
		return err
	}
	packed := slices.Clone(b.Installed.Artifacts)
	return withVenv(ctx, b, func(v *venv) error {
		lock, err := v.lock(ctx, nil, nil)
		if err == nil {
			err = v.install(ctx, lock)
		}
		if err != nil {
			return err
		}
		for _, sum := range packed {
			if sum == b.Recipe.Lock || slices.ContainsFunc(lock, func(pin pythonPin) bool { return slices.Contains(pin.digests, sum) }) {
				continue
			}
			if err := v.installPacked(ctx, sum); err != nil {
				return err
			}
		}
		return v.markServer(string(name))
	})
}

func (v *venv) installPacked(ctx context.Context, sum string) error {
	own, err := retainedWheel(v.Build, sum)
	if err != nil {
		return err
	}
	if pin := (pythonPin{name: own.metadata.Get("Name"), version: own.metadata.Get("Version")}); !pin.wellFormed() {
		return unlockable(pin.name)
	}
	v.LetRead(own.path)
	link := filepath.Join(v.wheelhouse(), own.filename)
	if err := os.Symlink(own.path, link); err != nil {
		return err
	}
	own.path = link
	return v.installBuilt(ctx, own)
}

var errLacksWheels = errors.New("its wheels don't suit this Python")

// blameWheels explains an installer's refusal of a pack's wheels.
func blameWheels(err error) error {
	if !tool.Refused(err) {
		return err
	}
	return fmt.Errorf("%w\n%s", errLacksWheels, text.Line(tool.Output(err), 400))
}

// LacksWheels reports whether err says that the packed wheels don't suit this Python.
func LacksWheels(err error) bool { return errors.Is(err, errLacksWheels) }
