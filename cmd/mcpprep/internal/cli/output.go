package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/base/text"
)

// exitStatus ends a command that has already printed all there is to say.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

func statusFor(code fault.Code) exitStatus {
	switch code {
	case fault.Invalid, fault.Conflict, fault.NotFound:
		return 2
	case fault.Unsupported:
		return 3
	case fault.Uncertain:
		return 4
	case fault.Interrupted:
		return 130
	default:
		return 1
	}
}

// report is the one place where an error becomes output and an exit status.
func (c *call) report(err error) int {
	if err == nil {
		return 0
	}
	if status, printed := errors.AsType[exitStatus](err); printed {
		return int(status)
	}
	problem := fault.From(err)
	if !c.json || c.printJSON(problem) != nil {
		explain(c.stderr, "mcpprep: ", problem)
	}
	return int(statusFor(problem.Code))
}

// explain writes an error for people: what happened, what the child said, and what to do.
func explain(out io.Writer, prefix string, problem *fault.Error) {
	first, said, _ := strings.Cut(problem.Message, "\n")
	writeProse(out, prefix+first)
	for line := range strings.Lines(said) {
		writeLine(out, "    %s", strings.TrimSuffix(line, "\n"))
	}
	for line := range strings.Lines(problem.Hint) {
		writeProse(out, "  "+strings.TrimSuffix(line, "\n"))
	}
	if problem.Recovery != "" && !strings.Contains(problem.Hint, problem.Recovery) {
		writeProse(out, "  Find it again with: "+problem.Recovery)
	}
}

// print shows a command's answer: the document under --json, else what forPeople says.
func (c *call) print(document any, forPeople func()) error {
	if c.json {
		return c.printJSON(document)
	}
	forPeople()
	return nil
}

// answer is print for what a call has just returned, which may be an error instead.
func (c *call) answer(document any, err error, forPeople func()) error {
	if err != nil {
		return err
	}
	return c.print(document, forPeople)
}

func (c *call) printJSON(document any) error {
	encoder := json.NewEncoder(c.stdout)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(document)
}

// say writes a line on stdout, and warn one on stderr. Neither lets text steer the terminal.
func (c *call) say(format string, args ...any)  { writeLine(c.stdout, format, args...) }
func (c *call) warn(format string, args ...any) { writeLine(c.stderr, format, args...) }

func (c *call) warnOf(warnings []string) {
	for _, warning := range warnings {
		c.warn("  warning: %s", warning)
	}
}

// writeLine takes a line for prose only if its format opens with a mark or offers a command, so that what a server says is left as it is.
func writeLine(out io.Writer, format string, args ...any) {
	line := fmt.Sprintf(format, args...)
	if mark, _ := markOf(format); mark != "" || strings.Contains(format, ": mcpprep ") {
		writeProse(out, line)
		return
	}
	fmt.Fprintln(out, text.Printable(line))
}

// writeProse writes our own words, wrapped and coloured for a terminal.
func writeProse(out io.Writer, words string) {
	screen := screenOf(out)
	for line := range strings.SplitSeq(text.Printable(words), "\n") {
		fmt.Fprintln(out, screen.prose(line))
	}
}

// listed is a document whose one member is a list.
func listed[T any](name string, items []T) map[string][]T {
	return map[string][]T{name: list(items)}
}

// list keeps an empty list from printing as null.
func list[T any](items []T) []T { return append([]T{}, items...) }
