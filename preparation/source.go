package preparation

import (
	"context"

	"github.com/mcpprep/mcpprep/internal/fault"
)

// wantSource points a task at the server that discovery finds in a source.
func (s *Service) wantSource(_ context.Context, _ *Task, _ Request, target string, _ Observer) error {
	return fault.New(fault.Unsupported, "unsupported-source", "%s is not a package", target).
		WithHint("Use an npm:, pypi:, go: or oci: spec.")
}
