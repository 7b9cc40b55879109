package cli

import (
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/urfave/cli/v2"
)

// dispatch returns the context with which the library would call an action, or nil if it calls none.
func dispatch(args []string) (line commandLine, called *cli.Context, err error) {
	app := newApp(allCommands())
	app.Writer = io.Discard
	app.Action = func(ctx *cli.Context) error { called = ctx; return nil }
	var disarm func([]*cli.Command)
	disarm = func(commands []*cli.Command) {
		for _, command := range commands {
			command.Action = app.Action
			disarm(command.Subcommands)
		}
	}
	disarm(app.Commands)
	if line = splitLine(app, args); !line.asksHelp() {
		err = app.Run(line.flagsFirst(app.Name))
	}
	return line, called, err
}

// Whatever is typed, the library must see the line as splitLine does, and help must run nothing.
func FuzzTheLibraryReadsTheLineAsItWasSplit(f *testing.F) {
	for _, seed := range []string{
		"--home h prepare npm:x --key -h --json -- --json a", "job --json=1 -- -k", "-- run x --json=false -- y",
		"help update notes", "profile nonesuch -- set x", "managed -h=1 apply a b", "call a --args --json b", "gc --older-than",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, typed string) {
		line, called, _ := dispatch(strings.Split(typed, " "))
		if called == nil {
			return
		}
		if want := strings.Join(append([]string{"mcpprep"}, line.path...), " "); called.Command.HelpName != want {
			t.Fatalf("%s ran, not %s", called.Command.HelpName, want)
		}
		if line.isOn("help") && len(called.Command.Subcommands) == 0 {
			t.Fatal("asking for help ran the command")
		}
		if !slices.Equal(called.Args().Slice(), line.positionals) || called.Bool("json") != line.isOn("json") {
			t.Fatalf("the library has %q and json=%v for %+v", called.Args().Slice(), called.Bool("json"), line)
		}
		for _, flag := range line.flags {
			if _, isString := line.known(flag.name).(*cli.StringFlag); isString && called.String(flag.name) != line.value(flag.name) {
				t.Fatalf("--%s is %q, not %q", flag.name, called.String(flag.name), line.value(flag.name))
			}
		}
	})
}

func FuzzWordsKeepTheirRolesWhereverTheFlagsStand(f *testing.F) {
	f.Add("npm:x", "--help", "--json", uint8(0))
	f.Add("help", "--", "--", uint8(2))
	f.Fuzz(func(t *testing.T, target, key, serverArg string, at uint8) {
		if strings.HasPrefix(target, "-") {
			t.Skip()
		}
		args := slices.Insert([]string{"prepare", target, "second", "--", serverArg}, 1+int(at%3), "--key", key)
		line, called, err := dispatch(args)
		if called == nil {
			t.Fatalf("%q ran nothing: %v", args, err)
		}
		got := slices.Concat(called.Args().Slice(), []string{called.String("key")}, line.serverArgs)
		if !slices.Equal(got, []string{target, "second", key, serverArg}) || line.isOn("json") {
			t.Fatalf("%q was read as %q, json=%v", args, got, line.isOn("json"))
		}
	})
}

func FuzzDaysAreTwentyFourHours(f *testing.F) {
	f.Add(uint16(7), "")
	f.Add(uint16(1), "12h30m")
	f.Fuzz(func(t *testing.T, days uint16, rest string) {
		if _, err := time.ParseDuration(rest); err == nil && inHours(rest) != rest {
			t.Fatalf("%q became %q", rest, inHours(rest))
		}
		whole := time.Duration(days) * 24 * time.Hour
		part, restErr := time.ParseDuration("0h" + rest)
		got, err := time.ParseDuration(inHours(strconv.Itoa(int(days)) + "d" + rest))
		if fits := restErr == nil && part <= math.MaxInt64-whole; fits != (err == nil) || fits && got != whole+part {
			t.Fatalf("%dd%s gave %v, %v", days, rest, got, err)
		}
	})
}

func TestDurationsTakeDays(t *testing.T) {
	for typed, want := range map[string]time.Duration{
		"7d": 168 * time.Hour, "1.5d": 36 * time.Hour, "1d90m": 25*time.Hour + 30*time.Minute, "336h": 336 * time.Hour,
		"d": 0, "7": 0, "7days": 0, "1h2d": 0, "1e2d": 0, "999999d": 0,
	} {
		_, called, err := dispatch([]string{"gc", "--older-than", typed})
		if want == 0 && (err == nil || !strings.Contains(err.Error(), strconv.Quote(typed))) {
			t.Errorf("%s gave %v", typed, err)
		}
		if want != 0 && (err != nil || called.Duration("older-than") != want) {
			t.Errorf("%s is not %v: %v", typed, want, err)
		}
	}
}
