package cli

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/mcpprep/mcpprep"
	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/base/strictjson"
)

func callCommand() *cli.Command {
	return &cli.Command{
		Name:      "call",
		Usage:     "start a server, call one tool and stop it",
		ArgsUsage: "NAME TOOL [key=value...]",
		Description: `A value gets the type that the tool asks for. Repeat a key for a list, and write an object as JSON.

mcpprep call memory search_nodes query=tea`,
		Flags: append([]cli.Flag{
			&cli.StringFlag{Name: "args", Usage: "the tool's arguments, as `JSON`, @PATH or @-"},
			boolFlag("verbose", "show what the server prints on stderr"),
		}, projectFlags()...),
		Action: action(callTool),
	}
}

// toolResult is the part of an MCP result that people are shown.
type toolResult struct {
	Content []struct {
		Type, Text, MimeType, URI string
	}
	IsError bool
}

func callTool(c *call) error {
	args := c.Args().Slice()
	if len(args) < 2 {
		return c.expect("NAME", "TOOL")
	}
	arguments, err := c.toolArguments(args[0], args[1], args[2:])
	if err != nil {
		return err
	}
	options := mcpprep.CallOptions{Project: c.project()}
	if c.Bool("verbose") {
		options.Stderr = logTo(c.stderr)
	}
	ctx, stop := c.interruptible()
	defer stop()
	raw, err := c.manager.CallWith(ctx, args[0], args[1], arguments, options)
	if fault.Is(err, fault.Failed) || fault.Is(err, fault.Uncertain) {
		failure := fault.From(err)
		more := strings.TrimPrefix(c.callHint(args[0], failure.Message), failure.Hint)
		return failure.WithHint("%s", strings.TrimSpace(failure.Hint+"\n"+strings.TrimSpace(more)))
	}
	if err != nil {
		return err
	}
	var result toolResult
	understood := json.Unmarshal(raw, &result) == nil && len(result.Content) > 0
	err = c.print(raw, func() {
		if !understood {
			c.say("%s", raw)
		}
		for _, block := range result.Content {
			if block.Type == "text" {
				c.say("%s", block.Text)
			} else {
				c.say("[%s %s%s; --json prints it]", block.Type, block.MimeType, block.URI)
			}
		}
	})
	if err == nil && result.IsError {
		if hint := c.callHint(args[0], result.words()); hint != "" {
			c.warn("%s", hint)
		}
		return exitStatus(1)
	}
	return err
}

func (r toolResult) words() (all string) {
	for _, block := range r.Content {
		all += block.Text + "\n"
	}
	return all
}

// callHint returns what may explain a call that failed with these words, or "".
func (c *call) callHint(name, said string) string {
	return strings.TrimSpace(c.manager.DenialHint(c.ctx(), name, said, c.project()) + "\n" + c.manager.CallHint(c.ctx(), name, c.project()))
}

// toolArguments joins --args and key=value pairs, which win. Without either it gives nil.
func (c *call) toolArguments(name, tool string, pairs []string) (json.RawMessage, error) {
	arguments, err := c.jsonFlag("args")
	switch {
	case err != nil || arguments == nil && len(pairs) == 0:
		return nil, err
	case arguments != nil && arguments[0] != '{':
		return nil, c.usage("--args must be a JSON object")
	case len(pairs) > 0 && strings.HasPrefix(pairs[0], "{"):
		return nil, c.usage("the tool's arguments are key=value or, as JSON, go after --args")
	case len(pairs) > 0:
		if arguments, err = c.withPairs(arguments, name, tool, pairs); err != nil {
			return nil, err
		}
	}
	// Only decoding finds a number that is not finite. The server still gets the digits as typed.
	return arguments, strictjson.Decode("the tool's arguments", arguments, new(any))
}

func (c *call) withPairs(arguments json.RawMessage, name, tool string, pairs []string) (json.RawMessage, error) {
	tools, err := c.manager.Tools(c.ctx(), name, c.project())
	if err != nil && !fault.Is(err, fault.NotPrepared) { // One that was never probed can still be called.
		return nil, err
	}
	var input schema
	if i := slices.IndexFunc(tools, func(listed mcpprep.Tool) bool { return listed.Name == tool }); i >= 0 {
		input = inputSchema(tools[i])
	}
	members := map[string]json.RawMessage{}
	_ = json.Unmarshal(arguments, &members)
	if problem := input.fill(members, pairs); problem != nil {
		return nil, problem.WithHint("See what it takes with: %s", c.commandHere("tools", name, tool))
	}
	return json.Marshal(members)
}
