package cli

import (
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/dustin/go-humanize"
	"github.com/urfave/cli/v2"

	"github.com/mcpprep/mcpprep"
)

func packCommand() *cli.Command {
	return &cli.Command{
		Name:      "pack",
		Usage:     "write prepared servers into one file, to prepare elsewhere without a registry",
		ArgsUsage: "[NAME...] --output FILE",
		Description: `Without names it takes the project's locked servers or, if there is no lock file, every enabled one.

mcpprep pack memory playwright --output servers.mcppack`,
		Flags:  append([]cli.Flag{&cli.StringFlag{Name: "output", Usage: "write the pack to `FILE`"}}, projectFlags()...),
		Action: action(pack),
	}
}

func pack(c *call) error {
	packed, err := c.manager.Pack(c.ctx(), mcpprep.PackRequest{Names: c.Args().Slice(), Output: c.String("output")}, c.project())
	return c.answer(packed, err, func() {
		c.say("✓ %s holds %s", packed.Path, strings.Join(packed.Servers, ", "))
		c.say("  %s, %s", humanize.Bytes(uint64(packed.Size)), packed.Digest)
		c.warnOf(packed.Warnings)
	})
}

// describePack shows all that a pack's servers would do, as sync --dry-run does of a lock file's.
func (c *call) describePack(discovery mcpprep.Discovery) {
	c.say("%s is a pack, %s", discovery.Source.URL, discovery.Source.Digest)
	for _, server := range discovery.Candidates {
		c.say("%s  %s", strings.TrimSpace(server.Name+" "+server.Version), server.Description)
		if server.Unsupported != "" {
			c.say("  %s", server.Unsupported)
		}
		c.describeEffects(mcpprep.Entry{Definition: server.Definition})
	}
	c.say("Take them with: mcpprep prepare %s", shellescape.Quote(discovery.Source.URL))
}
