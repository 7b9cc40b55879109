package cli

import (
	"cmp"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/mcpprep/mcpprep"
)

func enableCommand() *cli.Command { return switchCommand("enable", "offer a server again", true) }

func disableCommand() *cli.Command {
	return switchCommand("disable", "stop offering a server, and keep all that it has", false)
}

func switchCommand(verb, usage string, enabled bool) *cli.Command {
	return &cli.Command{Name: verb, Usage: usage, ArgsUsage: "NAME", Flags: projectFlags(), Action: takesOne("NAME", func(c *call, name string) error {
		entry, err := c.manager.SetEnabled(c.ctx(), name, enabled, c.project())
		return c.answer(entry, err, func() { c.say("✓ %s is %sd", entry.Name, verb) })
	})}
}

func profileCommand() *cli.Command {
	return &cli.Command{
		Name:        "profile",
		Usage:       "keep named sets of servers",
		Description: "mcpprep profile set work memory github\nmcpprep serve --profile work",
		Subcommands: []*cli.Command{
			{
				Name: "set", Usage: "create or replace a profile", ArgsUsage: "PROFILE NAME...", Action: action(setProfile),
				Flags: append(projectFlags(), &cli.StringFlag{Name: "servers", Usage: "the names, as `JSON`, @PATH or @-"}),
			},
			{Name: "show", Usage: "print a profile's servers", ArgsUsage: "PROFILE", Action: takesOne("PROFILE", showProfile)},
			{Name: "list", Usage: "list the profiles", Action: takesNone(listProfiles)},
			{Name: "remove", Usage: "delete a profile, but none of its servers", ArgsUsage: "PROFILE", Action: takesOne("PROFILE", removeProfile)},
		},
	}
}

func setProfile(c *call) error {
	if c.NArg() == 0 || c.NArg() == 1 && !c.IsSet("servers") {
		return c.usage("set needs PROFILE and the names of its servers")
	}
	var servers []string
	if err := c.decodeFlag("servers", &servers); err != nil {
		return err
	}
	profile, err := c.manager.SetProfile(c.ctx(), c.Args().First(), append(servers, c.Args().Tail()...), c.project())
	return c.answer(profile, err, func() { c.say("✓ %s holds %s", profile.Name, membersOf(profile)) })
}

func showProfile(c *call, name string) error {
	profile, err := c.manager.Profile(c.ctx(), name)
	return c.answer(profile, err, func() {
		for _, server := range profile.Servers {
			c.say("%s", server)
		}
	})
}

func listProfiles(c *call) error {
	profiles, err := c.manager.Profiles(c.ctx())
	return answerList(c, "profiles", profiles, err, "No profiles yet. Make one with: mcpprep profile set PROFILE NAME...", "PROFILE SERVERS", func(profile mcpprep.Profile) []string {
		return []string{profile.Name, membersOf(profile)}
	})
}

func removeProfile(c *call, name string) error {
	profile, err := c.manager.RemoveProfile(c.ctx(), name)
	return c.answer(profile, err, func() { c.say("✓ removed the profile %s, which held %s", profile.Name, membersOf(profile)) })
}

func membersOf(profile mcpprep.Profile) string {
	return cmp.Or(strings.Join(profile.Servers, ", "), "no servers")
}
