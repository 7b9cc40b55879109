package mcpb

import (
	"context"
	"os"

	"github.com/mcpprep/mcpprep/installations/internal/build"
	"github.com/mcpprep/mcpprep/installations/internal/python"
)

// Luggage is the bundle itself, which says what runtime it needs, and the wheels of one of type uv.
func (Bundle) Luggage(b *build.Build) (build.Luggage, error) {
	luggage := build.Luggage{SameABI: b.Installed.Native}
	manifest, err := readManifest(os.DirFS(b.Dir), "")
	if err == nil && manifest.usesUV() {
		luggage, err = python.Package{}.Luggage(b)
	}
	luggage.Artifacts = append(luggage.Artifacts, b.Recipe.Source)
	return luggage, err
}

// Refit readies the files as Fill does.
func (Bundle) Refit(ctx context.Context, b *build.Build) error { return ready(ctx, b) }
