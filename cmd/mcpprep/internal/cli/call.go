package cli

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"al.essio.dev/pkg/shellescape"
	"github.com/urfave/cli/v2"

	"github.com/mcpprep/mcpprep"
	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/base/process"
	"github.com/mcpprep/mcpprep/internal/base/strictjson"
	"github.com/mcpprep/mcpprep/internal/base/text"
)

// call is one command line being carried out.
type call struct {
	*cli.Context
	manager *mcpprep.Manager
	// serverArgs is what followed "--", or nil without one.
	serverArgs     []string
	json           bool
	stdout, stderr io.Writer
}

type callKey struct{}

// withoutHome adapts a function that needs no Manager to the library.
func withoutHome(do func(*call) error) cli.ActionFunc {
	return func(ctx *cli.Context) error {
		c := ctx.Context.Value(callKey{}).(*call)
		c.Context = ctx
		return do(c)
	}
}

// action adapts a command's function to the library.
func action(do func(*call) error) cli.ActionFunc {
	return withoutHome(func(c *call) error {
		if err := c.checkFlags(); err != nil {
			return err
		}
		self, err := process.Installed()
		if err != nil {
			return err
		}
		config := mcpprep.Config{Home: c.String("home"), Executable: self, Queue: c.String("queue")}
		if c.manager, err = mcpprep.New(config); err != nil {
			return err
		}
		return do(c)
	})
}

// takesNone is action for a command without arguments.
func takesNone(do func(*call) error) cli.ActionFunc {
	return action(func(c *call) error {
		if err := c.expect(); err != nil {
			return err
		}
		return do(c)
	})
}

// takesOne is action for a command with exactly one argument, which errors call name.
func takesOne(name string, do func(*call, string) error) cli.ActionFunc {
	return action(func(c *call) error {
		arg, err := c.only(name)
		if err != nil {
			return err
		}
		return do(c, arg)
	})
}

// checkFlags refuses values that would silently mean the default, as an unset shell variable gives.
func (c *call) checkFlags() error {
	for _, name := range []string{"home", "project", "cwd", "config", "profile", "key", "to"} {
		if c.IsSet(name) && c.String(name) == "" {
			return c.usage("--%s is empty", name)
		}
	}
	for _, flag := range c.Command.Flags {
		if duration, ok := flag.(*cli.DurationFlag); ok && c.Duration(duration.Name) < 0 {
			return c.usage("--%s is negative", duration.Name)
		}
	}
	return nil
}

func (c *call) close() {
	if c.manager != nil {
		_ = c.manager.Close()
	}
}

func (c *call) ctx() context.Context { return c.Context.Context }

// interruptible returns a context that ends on Ctrl-C or SIGTERM, for commands that must tidy up or say something then.
func (c *call) interruptible() (context.Context, context.CancelFunc) {
	return signal.NotifyContext(c.ctx(), os.Interrupt, syscall.SIGTERM)
}

// withTimeout returns a context that also ends when --timeout, if it is given, runs out.
func (c *call) withTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	if !c.IsSet("timeout") {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(ctx, c.Duration("timeout"))
}

func (c *call) usage(format string, args ...any) error {
	return fault.New(fault.Invalid, "usage", format, args...).WithHint("See %s --help.", c.Command.HelpName)
}

// expect checks that there are exactly as many arguments as names.
func (c *call) expect(names ...string) error {
	switch given := c.NArg(); {
	case given < len(names):
		return c.usage("%s needs %s", c.Command.Name, strings.Join(names[given:], " and "))
	case given > len(names):
		return c.usage("%s doesn't expect %q", c.Command.Name, c.Args().Get(len(names)))
	}
	return nil
}

// only returns a command's single argument.
func (c *call) only(name string) (string, error) {
	return c.Args().First(), c.expect(name)
}

// jsonFlag reads a flag that is inline JSON, @PATH or @-, as standard JSON. It gives nil if the flag is absent.
func (c *call) jsonFlag(name string) (json.RawMessage, error) {
	if !c.IsSet(name) {
		return nil, nil
	}
	label, data := "--"+name, []byte(c.String(name))
	var err error
	if path, isFile := strings.CutPrefix(c.String(name), "@"); isFile && path == "-" {
		data, err = text.Read(os.Stdin, label, strictjson.MaxBytes)
	} else if isFile {
		label = path
		data, err = text.ReadFile(path, strictjson.MaxBytes)
	}
	if _, unreadable := errors.AsType[*fs.PathError](err); unreadable {
		return nil, fault.New(fault.Invalid, "unreadable-file", "--%s: %w", name, err).WithHint("Give inline JSON, @PATH or @- for stdin.")
	}
	if err != nil {
		return nil, err
	}
	return strictjson.Clean(label, data, strictjson.MaxBytes)
}

// decodeFlag is jsonFlag into a value, which an absent flag leaves as it is.
func (c *call) decodeFlag(name string, into any) error {
	data, err := c.jsonFlag(name)
	if err != nil || data == nil {
		return err
	}
	return strictjson.Decode("--"+name, data, into)
}

func projectFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "project", Usage: "use the project in `DIR` (default: the one around the working directory)"},
		boolFlag("no-project", "use no project"),
	}
}

// project reads projectFlags, and --cwd where a command has it.
func (c *call) project() mcpprep.Project {
	return mcpprep.Project{Dir: c.String("project"), None: c.Bool("no-project"), Cwd: c.String("cwd")}
}

// commandHere spells a command for a hint, so that it means the same home and project as this one.
func (c *call) commandHere(words ...string) string {
	for _, flag := range []string{"home", "project"} {
		if c.IsSet(flag) {
			words = append(words, "--"+flag, c.String(flag))
		}
	}
	if c.Bool("no-project") {
		words = append(words, "--no-project")
	}
	return "mcpprep " + shellescape.QuoteCommand(words)
}
