package cli

import (
	"cmp"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/mcpprep/mcpprep"
	"github.com/mcpprep/mcpprep/internal/base/digest"
	"github.com/mcpprep/mcpprep/internal/base/text"
)

// sourceFlags are for commands that may reach a source.
func sourceFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "registry", Usage: "ask the MCP registry at `URL` (default: $MCPPREP_REGISTRY, else the official one)"},
		&cli.StringFlag{Name: "token-env", Usage: "log in to a private source with the token in the variable `NAME`"},
	}
}

func (c *call) sourceOptions() mcpprep.SourceOptions {
	return mcpprep.SourceOptions{Registry: c.String("registry"), TokenEnv: c.String("token-env")}
}

// passLogins lets a worker inherit the logins in the arguments' URLs, which no request stores.
func (c *call) passLogins() {
	for _, pair := range mcpprep.LoginEnviron(c.Args().Slice()...) {
		name, value, _ := strings.Cut(pair, "=")
		_ = os.Setenv(name, value) // Both are escaped text.
	}
}

func discoverCommand() *cli.Command {
	return &cli.Command{
		Name:      "discover",
		Usage:     "list the servers in a repository, directory, bundle, pack or registry entry, without running them",
		ArgsUsage: "SOURCE",
		Description: `mcpprep discover https://github.com/modelcontextprotocol/servers
mcpprep discover 'git@example.com:team/tools.git#v2:servers'
mcpprep discover ./notes.mcpb`,
		Flags:  slices.Concat(sourceFlags(), jobFlags()),
		Action: takesOne("SOURCE", discover),
	}
}

func discover(c *call, source string) error {
	c.passLogins()
	job, err := c.start(sending(c, c.manager.Discover, mcpprep.DiscoverRequest{Source: source, SourceOptions: c.sourceOptions()}))
	discovery, unfinished := mcpprep.DiscoveryOf(job)
	if err != nil || unfinished != nil || c.Bool("background") {
		return c.conclude(job, err)
	}
	return c.print(discovery, func() { c.describeDiscovery(discovery) })
}

func (c *call) describeDiscovery(discovery mcpprep.Discovery) {
	if discovery.Digest == "" {
		c.describePack(discovery)
		return
	}
	if source := discovery.Source; source.Commit != "" {
		c.say("%s at %s (%s)", source.URL, source.Ref, digest.Short(source.Commit))
	}
	var rows [][]string
	var remarks []string
	for _, candidate := range discovery.Candidates {
		rows = append(rows, []string{candidate.ID, candidate.Name, candidate.Type(), text.Line(cmp.Or(candidate.Version, "-"), 24), text.Line(candidate.Description, 60)})
		if candidate.Unsupported != "" {
			remarks = append(remarks, candidate.ID+" can't be installed: "+candidate.Unsupported)
			continue
		}
		for _, note := range candidate.Notes {
			remarks = append(remarks, candidate.ID+": "+note)
		}
	}
	c.tableOr("No candidates.", "ID NAME TYPE VERSION DESCRIPTION", rows)
	for _, remark := range remarks {
		c.say("  %s", text.Line(remark, 300))
	}
	for _, problem := range discovery.Problems {
		c.say("  problem: %s", problem.Message)
	}
	if only, ok := discovery.Clear(); ok {
		c.say("Add %s with: mcpprep import %s", text.Line(only.ID, 200), discovery.Digest)
	} else if len(rows) > 0 {
		c.say("Add one with: mcpprep import %s --select ID", discovery.Digest)
	}
}

func importCommand() *cli.Command {
	return &cli.Command{
		Name:        "import",
		Usage:       "add a discovered server to the catalog",
		ArgsUsage:   "DIGEST",
		Description: "mcpprep import sha256:... --select src/memory/package.json --name memory",
		Flags: []cli.Flag{
			&cli.StringSliceFlag{Name: "select", KeepSpace: true, Usage: "add the candidate `ID` (default: the one clear candidate)"},
			&cli.StringFlag{Name: "name", Usage: "call the server `NAME`"},
		},
		Action: takesOne("DIGEST", importCandidates),
	}
}

func importCandidates(c *call, sum string) error {
	imported, err := c.manager.Import(c.ctx(), mcpprep.ImportRequest{Digest: sum, Select: c.StringSlice("select"), Name: c.String("name")})
	if !c.json {
		for _, server := range imported {
			c.describeImport(server)
		}
	}
	return c.answer(listed("servers", imported), err, func() {})
}

func (c *call) describeImport(server mcpprep.Imported) {
	if server.Outcome == "held" {
		c.say("! %s  held: you have changed it, and so has its source", server.Name)
		c.say("Merge the two with: mcpprep managed preview import %s", server.Name)
		return
	}
	c.say("✓ %s  %s", strings.TrimSpace(server.Name+" "+server.Definition.Version()), server.Outcome)
	c.warnOf(server.Notes)
	c.say("Prepare it with: mcpprep prepare %s", server.Name)
}

func searchCommand() *cli.Command {
	return &cli.Command{
		Name:        "search",
		Usage:       "look for servers in the MCP registry",
		ArgsUsage:   "WORDS...",
		Description: "The longest word must be in a server's name; the others may be in its description.",
		Flags:       append(sourceFlags(), &cli.IntFlag{Name: "limit", Value: 30, Usage: "list at most `N`"}),
		Action:      action(search),
	}
}

func search(c *call) error {
	found, more, err := c.manager.Search(c.ctx(), c.Args().Slice(), c.Int("limit"), c.sourceOptions())
	document := struct {
		Servers []mcpprep.Listing `json:"servers"`
		More    bool              `json:"more"`
	}{found, more}
	return c.answer(document, err, func() {
		var rows [][]string
		for _, listing := range found {
			if listing.Status != "active" {
				listing.Description = "(" + listing.Status + ") " + listing.Description
			}
			rows = append(rows, []string{listing.Spec, text.Line(listing.Version, 24), text.Line(listing.Description, 80)})
		}
		c.tableOr("No server matches.", "SPEC VERSION DESCRIPTION", rows)
		if more {
			c.warn("There are more. Add a word, or raise --limit.")
		}
	})
}

func artifactCommand() *cli.Command {
	return &cli.Command{
		Name:      "artifact",
		Usage:     "keep an immutable, executable copy of a file, named by its digest",
		ArgsUsage: "FILE|-",
		Action:    takesOne("FILE", retain),
	}
}

func retain(c *call, file string) (err error) {
	var artifact mcpprep.Artifact
	if file == "-" {
		artifact, err = c.manager.Retain(c.ctx(), os.Stdin)
	} else {
		artifact, err = c.manager.RetainFile(c.ctx(), file)
	}
	return c.answer(artifact, err, func() {
		c.say("%s", artifact.Path) // alone on stdout, for $(...)
		c.warn("%s, %s", artifact.Digest, text.Count(int(artifact.Size), "byte"))
	})
}
