package indexes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"time"

	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/base/process"
	"github.com/mcpprep/mcpprep/internal/server"
)

// adapter is one kind of index server.
type adapter interface {
	// build runs the steps that bring the index in job.Dir up to date.
	build(ctx context.Context, job Job) error
	// serveArgs follow the definition's own args.
	serveArgs(settings Settings, dir, home string) []string
	health(definition server.Definition) *server.Health
	// reads returns those of the settings that it has a use for.
	reads(Settings) Settings
}

// adapters has nothing for a kind without an index.
var adapters = map[server.Kind]adapter{server.Sonar: sonar{}, server.Lore: lore{}, server.Indexed: indexed{}}

// ServeArgs returns what follows a definition's command and args to serve the index in dir.
func ServeArgs(definition server.Definition, settings Settings, dir, home string) []string {
	if a := adapters[definition.Kind]; a != nil {
		return a.serveArgs(settings, dir, home)
	}
	return nil
}

// Health returns the call that a probe makes to a server of any kind, or nil if there is none.
func Health(definition server.Definition) *server.Health {
	if a := adapters[definition.Kind]; a != nil {
		return a.health(definition)
	}
	return definition.Health
}

// Ignore returns the patterns of what the indexer itself writes in a project.
func Ignore(definition server.Definition) []string {
	if definition.Index == nil {
		return nil
	}
	return definition.Index.Ignore
}

const (
	defaultTimeout = 30 * time.Minute
	reasonFailed   = "index-failed"
)

// Job is one build of one project's index.
type Job struct {
	Definition server.Definition
	// Base is the server's command, directory and environment. For sonar and
	// lore it has the definition's args; for indexed it doesn't.
	Base process.Command
	// Expand fills in ${project}, ${index} (as Dir) and the other placeholders.
	Expand func(string) string
	// Mask, if set, takes secret values out of the output that an error quotes.
	Mask func(string) string

	Project string
	// Dir is the staged generation's empty directory.
	Dir string
	// Previous is the sealed index to start from, or "" for a full build.
	Previous string
	Settings Settings
	Home     string

	Log io.Writer
	// Timeout bounds each step; 0 means 30 minutes.
	Timeout time.Duration
}

// Build fills job.Dir with the project's index. It only reads job.Previous.
func Build(ctx context.Context, job Job) error {
	a := adapters[job.Definition.Kind]
	if a == nil {
		return fault.New(fault.Invalid, "no-index", "a server of kind %s has no index", cmp.Or(job.Definition.Kind, server.Stdio))
	}
	if job.Previous != "" {
		// Nothing writes to a sealed generation, so a copy of its files is consistent.
		if err := mirror(ctx, job.Previous, job.Dir); err != nil {
			return fmt.Errorf("copying the previous index: %w", err)
		}
	}
	return a.build(ctx, job)
}

// step is one run of the base command.
type step struct {
	name string
	args []string
}

func (job Job) run(ctx context.Context, steps ...step) error {
	for _, s := range steps {
		if err := job.runStep(ctx, s); err != nil {
			return err
		}
	}
	return nil
}

func (job Job) runStep(ctx context.Context, s step) error {
	timeout := cmp.Or(job.Timeout, defaultTimeout)
	bounded, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()

	var tail process.Tail
	command := job.Base
	command.Args = slices.Concat(command.Args, s.args)
	command.Stdout = io.MultiWriter(job.Log, &tail)
	command.Stderr = command.Stdout
	// The arguments stay out of the log, since a placeholder may have put a secret there.
	fmt.Fprintf(job.Log, "index step: %s\n", s.name)
	err := process.Run(bounded, command)
	if err == nil || ctx.Err() != nil {
		return err
	}
	quote := tail.Quote()
	if job.Mask != nil {
		quote = job.Mask(quote)
	}
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return fault.New(fault.Failed, "index-timeout", "the indexer's %s step did not finish in %s%s", s.name, timeout, quote).
			WithRetry().WithHint("If the project needs longer, raise --step-timeout.")
	case errors.Is(err, fs.ErrNotExist):
		return fault.New(fault.Failed, "missing-executable", "the indexer could not start: %w", err).
			WithHint("Install it, or correct the definition's command with mcpprep configure.")
	}
	failure := fault.New(fault.Failed, reasonFailed, "the indexer's %s step failed (%w)%s", s.name, err, quote)
	if job.Previous != "" {
		return failure.WithHint("Correct the cause and refresh again; --full starts from an empty index.")
	}
	return failure.WithHint("Correct the cause and prepare again.")
}
