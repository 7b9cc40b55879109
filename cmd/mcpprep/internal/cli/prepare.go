package cli

import (
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/mcpprep/mcpprep"
)

func prepareCommand() *cli.Command {
	return &cli.Command{
		Name:      "prepare",
		Usage:     "install servers, prove that they start, and switch to them",
		ArgsUsage: "NAME|SPEC...|--all [-- ARGS]",
		Description: `A spec is npm:PACKAGE[@VERSION], pypi:..., go:..., oci:IMAGE, registry:NAME, a URL, a directory, a bundle or a pack.

mcpprep prepare npm:@modelcontextprotocol/server-memory
mcpprep prepare npm:@modelcontextprotocol/server-filesystem -- ~/notes
mcpprep prepare npm:@brave/brave-search-mcp-server --env BRAVE_API_KEY --background --key brave`,
		Flags: slices.Concat([]cli.Flag{
			boolFlag("all", "prepare every enabled server"),
			&cli.StringFlag{Name: "name", Usage: "call the server `NAME`"},
			&cli.StringSliceFlag{Name: "env", KeepSpace: true, Usage: "pass the variable `NAME` on at launch, or set NAME=VALUE"},
			&cli.StringFlag{Name: "env-file", Usage: "read variables from the dotenv `FILE` at launch"},
			&cli.StringFlag{Name: "bin", Usage: "start the package's program `BIN`"},
			boolFlag("allow-scripts", "run the packages' install scripts"),
			&cli.StringFlag{Name: "before", Usage: "resolve dependencies as they stood at `DATE`"},
			&cli.StringSliceFlag{Name: "with", Usage: "also install the package or bound `REQUIREMENT`; replaces earlier ones, and '' clears them"},
			&cli.StringFlag{Name: "runtime", Usage: "use the interpreter at `PATH`, or of a version such as 3.12, now and later"},
			&cli.Float64Flag{Name: "startup-timeout", Usage: "give the probe `SEC` seconds", DefaultText: "60"},
			boolFlag("no-probe", "only install; never replaces a probed server"),
			boolFlag("accept-tools", "accept a pack's servers whose tools differ from the packed ones"),
			boolFlag("shared", "let every user start this home's servers, as in a container image"),
			&cli.StringFlag{Name: "select", Usage: "choose the candidate `ID` of a source that has several"},
			&cli.StringFlag{Name: "registry", Usage: "take packages from `URL`, now and later (current: as the installer is set now); for a registry: spec, the MCP registry"},
		}, offerFlags(), confineFlags(), sourceFlags()[1:], buildFlags(), jobFlags(), projectFlags()),
		Action: action(prepare),
	}
}

func prepare(c *call) error {
	settings, err := c.settings()
	if err != nil {
		return err
	}
	if seconds := c.Float64("startup-timeout"); c.IsSet("startup-timeout") && !(seconds > 0) {
		return c.usage("--startup-timeout must be above 0")
	}
	c.passLogins()
	return c.submitAsking(sending(c, c.manager.Prepare, mcpprep.PrepareRequest{
		Targets: c.Args().Slice(), All: c.Bool("all"), Name: c.String("name"),
		Args: c.serverArgs, Env: c.StringSlice("env"), EnvFile: c.String("env-file"), StartupTimeoutSec: c.Float64("startup-timeout"),
		Bin: c.String("bin"), AllowScripts: c.Bool("allow-scripts"), Before: c.String("before"), With: c.StringSlice("with"),
		Select: c.String("select"), Registry: c.String("registry"), TokenEnv: c.String("token-env"),
		Runtime: c.String("runtime"), NoProbe: c.Bool("no-probe"), Shared: c.Bool("shared"), AcceptTools: c.Bool("accept-tools"),
		Offer: c.offer(), Confine: c.confinement(), Settings: settings, StepTimeout: c.Duration("step-timeout"),
	}))
}

func stepTimeoutFlag() cli.Flag {
	return &cli.DurationFlag{Name: "step-timeout", Usage: "give each install or index step `DURATION`", DefaultText: "30m"}
}

// buildFlags are for commands that may install or index.
func buildFlags() []cli.Flag {
	return []cli.Flag{
		stepTimeoutFlag(),
		&cli.StringFlag{Name: "settings", Usage: "an index's settings, as `JSON`, @PATH or @-; the five flags below win"},
		boolFlag("resolve", "sonar: also resolve references"),
		&cli.StringFlag{Name: "resources", Usage: "sonar: also index resources of `KIND` none or yaml"},
		&cli.StringFlag{Name: "model-dir", Usage: "sonar, lore: the embedding model is in `DIR`"},
		&cli.StringFlag{Name: "usage-config", Usage: "lore: serve with this `FILE`"},
		boolFlag("install-model", "lore: download the model if it is missing"),
	}
}

// settings reads the index's part of buildFlags.
func (c *call) settings() (mcpprep.Settings, error) {
	var settings mcpprep.Settings
	err := c.decodeFlag("settings", &settings)
	return mcpprep.Settings{
		Resolve:      given(c, "resolve", c.Bool),
		Resources:    given(c, "resources", c.String),
		ModelDir:     given(c, "model-dir", c.String),
		UsageConfig:  given(c, "usage-config", c.String),
		InstallModel: given(c, "install-model", c.Bool),
	}.Over(settings), err
}

// given returns a flag's value, or nil if it is absent.
func given[T any](c *call, name string, read func(string) T) *T {
	if !c.IsSet(name) {
		return nil
	}
	return new(read(name))
}
