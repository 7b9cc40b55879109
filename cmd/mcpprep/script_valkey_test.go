package main

import (
	"maps"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/mcpprep/mcpprep/internal/dev/testkit"
)

// TestValkey runs the fleet's main scripts again, with Valkey as the queue.
func TestValkey(t *testing.T) {
	testkit.Need(t, "valkey-server")
	var files []string
	for _, name := range []string{"rollout", "identical", "order"} {
		files = append(files, testkit.Testdata("script/fleet_"+name+".txtar"))
	}
	testscript.Run(t, scriptParams(func(env *testscript.Env) { env.Setenv("QUEUE_PROGRAM", "valkey-server") }, files...))
}

// scriptParams runs some scripts as TestScripts would, with more setting up.
func scriptParams(more func(*testscript.Env), files ...string) testscript.Params {
	return testscript.Params{
		Files: files, Cmds: maps.Clone(scriptCommands), Condition: condition, RequireExplicitExec: true, RequireUniqueNames: true,
		Setup: func(env *testscript.Env) error {
			defer more(env)
			return setUpScript(env)
		},
	}
}
