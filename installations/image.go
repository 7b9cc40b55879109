package installations

import (
	"context"

	"github.com/mcpprep/mcpprep/installations/internal/oci"
	"github.com/mcpprep/mcpprep/internal/server"
)

// ImageLost reports whether a recipe is of an image that its engine doesn't have. No file in the home shows that.
func ImageLost(ctx context.Context, recipe *server.Recipe, runtime server.Runtime) bool {
	return recipe != nil && recipe.Type == "oci" && oci.Image{}.Lost(ctx, *recipe, runtime)
}
