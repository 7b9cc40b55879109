package cli

import (
	"context"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"time"

	"al.essio.dev/pkg/shellescape"
	"github.com/urfave/cli/v2"

	"github.com/mcpprep/mcpprep"
)

func loginCommand() *cli.Command {
	return &cli.Command{
		Name:        "login",
		Usage:       "log in to a remote server with OAuth",
		ArgsUsage:   "NAME|URL",
		Description: "It prints the page on which to consent, and opens it if there is a browser. The tokens then refresh by themselves.",
		Flags: append(projectFlags(),
			boolFlag("no-browser", "only print the page"),
			&cli.IntFlag{Name: "port", Usage: "receive the answer at http://127.0.0.1:`PORT`/callback", DefaultText: "a free one"},
			&cli.StringSliceFlag{Name: "scope", Usage: "ask for `SCOPE` instead of what the server suggests, besides an earlier login's"},
			&cli.StringFlag{Name: "client-metadata-url", Usage: "be the client that the document at `URL` describes, where the server takes one"},
			&cli.StringFlag{Name: "client-id", Usage: "be the client `ID`, registered by hand"},
			&cli.StringFlag{Name: "client-secret-env", Usage: "read that client's secret from the variable `NAME`"},
			&cli.DurationFlag{Name: "timeout", Value: 5 * time.Minute, Usage: "give up after `DURATION`"},
		),
		Action: takesOne("NAME", logIn),
	}
}

// loginState is the document of both login and logout.
type loginState struct {
	Server   string `json:"server"`
	LoggedIn bool   `json:"logged_in"`
	Changed  bool   `json:"changed"`
}

func logIn(c *call, server string) error {
	options := mcpprep.LoginOptions{
		Project: c.project(), Visit: c.visit, Port: c.Int("port"), Scopes: c.StringSlice("scope"),
		ClientID: c.String("client-id"), ClientSecret: os.Getenv(c.String("client-secret-env")),
		ClientMetadataURL: c.String("client-metadata-url"),
	}
	switch {
	case options.Port < 0 || options.Port > 65535:
		return c.usage("--port must be between 1 and 65535")
	case c.Duration("timeout") <= 0:
		return c.usage("--timeout must be above 0")
	case c.IsSet("client-secret-env") && (options.ClientID == "" || options.ClientSecret == ""):
		return c.usage("--client-secret-env needs --client-id, and the name of a variable that is set")
	}
	ctx, stop := c.interruptible()
	defer stop()
	ctx, cancel := context.WithTimeout(ctx, c.Duration("timeout"))
	defer cancel()
	err := c.manager.Login(ctx, server, options)
	return c.answer(loginState{Server: server, LoggedIn: true, Changed: true}, err, func() {
		c.say("✓ logged in to %s", server)
		c.say("If it isn't prepared yet: mcpprep prepare %s", shellescape.Quote(server))
	})
}

func (c *call) visit(page string) {
	c.warn("To log in, open:\n\n  %s\n", page)
	if program := browser(); program != "" && !c.Bool("no-browser") {
		// Unlike every other child, the browser is the user's, and must outlive us.
		command := exec.Command(program, page)
		command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
		_ = command.Start() // the page is printed, whatever happens
	}
}

func browser() string {
	switch {
	case os.Getenv("BROWSER") != "":
		return os.Getenv("BROWSER")
	case runtime.GOOS == "darwin":
		return "open"
	case os.Getenv("DISPLAY")+os.Getenv("WAYLAND_DISPLAY") != "":
		return "xdg-open"
	}
	return ""
}

func logoutCommand() *cli.Command {
	return &cli.Command{
		Name:      "logout",
		Usage:     "delete a remote server's tokens",
		ArgsUsage: "NAME|URL",
		Flags:     projectFlags(),
		Action:    takesOne("NAME", logOut),
	}
}

func logOut(c *call, server string) error {
	deleted, err := c.manager.Logout(c.ctx(), server, c.project())
	return c.answer(loginState{Server: server, Changed: deleted}, err, func() {
		if deleted {
			c.say("✓ logged out of %s", server)
		} else {
			c.say("There was no login to %s.", server)
		}
	})
}
