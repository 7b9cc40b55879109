package preparation

import (
	"strings"

	"github.com/mcpprep/mcpprep/internal/launch"
	"github.com/mcpprep/mcpprep/internal/server"
)

// rightsOf returns the policy that a result prints, and warns of what a change of it means.
func (w *work) rightsOf(plan launch.Plan) []string {
	found, rights := w.goal.Found, w.Rights(plan)
	if rights == nil {
		return nil
	}
	if rights.Error != nil {
		w.Warn(rights.Error.Message)
	}
	if found.Definition.Confine == nil {
		w.warnOfLeftBehind(plan, rights.Home)
	}
	return rights.Lines()
}

func (w *work) warnOfLeftBehind(plan launch.Plan, home string) {
	if w.goal.Found.Revision != "" {
		w.Warn("its HOME is now " + home + "; what it kept in yours stays there, out of its sight")
	}
	if paths := w.LeftBehind(plan); len(paths) > 0 {
		command := server.PrepareCommand{Target: plan.Entry.Name, Project: plan.Entry.Scope}
		command.Set("--allow-write", paths...)
		w.Warn("it can't see " + strings.Join(paths, ", ") + "; to give it what is its own: " + command.With())
	}
}
