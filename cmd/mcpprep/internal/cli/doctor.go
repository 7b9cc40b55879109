package cli

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/mcpprep/mcpprep"
)

func doctorCommand() *cli.Command {
	return &cli.Command{
		Name:  "doctor",
		Usage: "find what is wrong, with the fix for each",
		Flags: projectFlags(),
		Action: takesNone(func(c *call) error {
			problems, err := c.manager.Doctor(c.ctx(), c.project())
			verdict := c.reportProblems(problems, err)
			if err == nil && !c.json {
				c.mentionReleases(problems)
			}
			return verdict
		}),
	}
}

// mentionReleases tells of the newer releases that no problem has. They are no fault, and leave the exit status alone.
func (c *call) mentionReleases(problems []mcpprep.Problem) {
	status, _ := c.manager.Inspect(c.ctx(), mcpprep.Selection{Project: c.project()}) // a problem says what can't be read
	for _, state := range status.States {
		isTold := slices.ContainsFunc(problems, func(p mcpprep.Problem) bool { return p.Name == state.Name && p.Code == "update-failed" })
		if note := state.Update; note != nil && !isTold && (note.Held == nil || note.Held.Version != note.Available) {
			c.describeUpdate(state.Name, status.Project, &mcpprep.UpdateNote{Available: note.Available, Waiting: note.Waiting})
		}
	}
}

func verifyCommand() *cli.Command {
	return &cli.Command{
		Name:      "verify",
		Usage:     "check installed files and indexes against their digests",
		ArgsUsage: "[NAME...]",
		Flags:     projectFlags(),
		Action: action(func(c *call) error {
			return c.reportProblems(c.manager.Verify(c.ctx(), c.Args().Slice(), c.project()))
		}),
	}
}

// reportProblems exits 1 if there are any.
func (c *call) reportProblems(problems []mcpprep.Problem, err error) error {
	err = c.answer(listed("problems", problems), err, func() { c.describeProblems(problems) })
	if err == nil && len(problems) > 0 {
		return exitStatus(1)
	}
	return err
}

func (c *call) describeProblems(problems []mcpprep.Problem) {
	if len(problems) == 0 {
		c.say("✓ No problems found.")
	}
	for _, problem := range problems {
		explain(c.stdout, "✗ "+cmp.Or(problem.Name, "home")+": ", &mcpprep.Error{Message: problem.Message, Hint: problem.Hint})
	}
}

func infoCommand() *cli.Command {
	return &cli.Command{Name: "info", Usage: "show the home, settings, disk use and problems", Flags: projectFlags(), Action: takesNone(showInfo)}
}

func showInfo(c *call) error {
	info, err := c.manager.Info(c.ctx(), c.project())
	return c.answer(info, err, func() {
		c.say("mcpprep %s, with %s in %s\n", info.Version, size(info.Bytes), info.Home)
		var settings, servers [][]string
		for _, setting := range info.Settings {
			settings = append(settings, []string{setting.Name, cmp.Or(setting.Value, "-"), setting.Default})
		}
		for _, server := range info.Servers {
			servers = append(servers, []string{
				server.Name, cmp.Or(server.Version, "-"), strconv.Itoa(server.Generations), size(server.Bytes), size(server.DataBytes), loggedInAs(server.Identity),
				cmp.Or(server.Scope, "user"),
			})
		}
		c.table("SETTING VALUE DEFAULT", settings)
		c.say("")
		c.tableOr(noServers, "NAME VERSION GENERATIONS DISK DATA IDENTITY SCOPE", servers)
		c.say("")
		c.describeProblems(info.Problems)
	})
}

func loggedInAs(identity *mcpprep.Identity) string {
	if identity == nil {
		return "-"
	}
	facts := []string{identity.Alias, identity.DisplayName, identity.Username, identity.ID}
	for _, name := range slices.Sorted(maps.Keys(identity.Counts)) {
		facts = append(facts, fmt.Sprintf("%s %d", name, identity.Counts[name]))
	}
	if !identity.VerifiedAt.IsZero() {
		facts = append(facts, "verified "+identity.VerifiedAt.Local().Format(time.DateTime))
	}
	return strings.Join(slices.DeleteFunc(facts, func(fact string) bool { return fact == "" }), ", ")
}
