package golang

import (
	"context"

	"github.com/mcpprep/mcpprep/installations/internal/build"
)

// Luggage refuses a program that has the module cache's path compiled in.
func (Package) Luggage(b *build.Build) (build.Luggage, error) {
	if !b.Installed.Trimmed {
		return build.Luggage{}, build.Unpackable("it was compiled with paths of this machine").WithHint(build.RebuildHint)
	}
	return build.Luggage{SameSystem: true}, nil
}

// Refit lets the program be packed again.
func (Package) Refit(_ context.Context, b *build.Build) error {
	b.Installed.Trimmed = true
	return nil
}
