package launch

import (
	"errors"
	"regexp"
	"strings"
	"sync"
	"unicode"

	"github.com/mcpprep/mcpprep/internal/base/disk"
	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/base/text"
)

func readEnvFile(path string) (variables, error) {
	path = disk.ExpandHome(path)
	data, err := text.ReadFile(path, maxValueBytes)
	if err != nil {
		return nil, fault.New(fault.Failed, "unreadable-env-file", "env_file: %v", err).
			WithHint("Create the file, or name another with --env-file.")
	}
	whole := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data))
	file := dotenv{rest: whole, values: variables{}}
	for file.rest != "" {
		start := len(whole) - len(file.rest)
		if err := file.line(); err != nil {
			return nil, fault.New(fault.Failed, "invalid-env-file", "%s, line %d, %w", path, 1+strings.Count(whole[:start], "\n"), err).
				WithHint("Correct that line. A comment starts with #, and single quotes keep a value as it stands.")
		}
	}
	return file.values, nil
}

// dotenv reads quotes, comments and references as sh does, which no dotenv
// library does. A value without quotes runs to the end of its line and keeps its
// spaces, quotes and backslashes, as in every other reader of these files.
type dotenv struct {
	rest   string
	values variables
	// expanded counts the bytes that references have added.
	expanded int
}

// None of these quotes the file, which holds secrets.
var (
	errNoAssignment = errors.New("is not NAME=VALUE")
	errOpenQuote    = errors.New("leaves a quote open")
	errDollar       = errors.New("has a $ that refers to nothing in that file")
	errTooLarge     = errors.New("takes the file's references over the limit of 1 MiB")
)

var (
	assignment = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(?:export[ \t]+)?([\w.-]+)[ \t]*[=:]`) })
	reference  = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(?:\{(\w+)\}|(\w+))`) })
)

func (d *dotenv) line() error {
	if d.blanks(); !d.atEnd(true) {
		match := assignment().FindStringSubmatch(d.rest)
		if match == nil {
			return errNoAssignment
		}
		d.rest = d.rest[len(match[0]):]
		value, err := d.value()
		if err != nil {
			return err
		}
		// A key is commonly written on one line, and has no backslash of its own.
		if strings.HasPrefix(value, "-----BEGIN ") {
			value = strings.NewReplacer(`\n`, "\n", `\r`, "\r").Replace(value)
		}
		d.values[match[1]] = value
	}
	_, d.rest, _ = strings.Cut(d.rest, "\n")
	return nil
}

func isBlank(r rune) bool { return r != '\n' && unicode.IsSpace(r) }

func (d *dotenv) atEnd(afterBlank bool) bool {
	return d.rest == "" || d.rest[0] == '\n' || afterBlank && d.rest[0] == '#'
}

// blanks takes the blanks that come next.
func (d *dotenv) blanks() string {
	before := d.rest
	d.rest = strings.TrimLeftFunc(before, isBlank)
	return before[:len(before)-len(d.rest)]
}

func (d *dotenv) value() (string, error) {
	if d.atEnd(d.blanks() != "") {
		return "", nil
	}
	isQuoted := d.rest[0] == '"' || d.rest[0] == '\''
	var value strings.Builder
	for blanks := ""; !d.atEnd(blanks != ""); blanks = d.blanks() {
		value.WriteString(blanks)
		var err error
		switch {
		case !isQuoted:
			err = d.character(&value, "$ ")
		case d.rest[0] == '"' || d.rest[0] == '\'':
			err = d.quoted(&value)
		default:
			err = d.character(&value, "$ \"'\\`\n")
		}
		if err != nil {
			return "", err
		}
	}
	return value.String(), nil
}

func (d *dotenv) quoted(value *strings.Builder) error {
	quote := d.rest[0]
	for d.rest = d.rest[1:]; d.rest != ""; {
		switch {
		case d.rest[0] == quote:
			d.rest = d.rest[1:]
			return nil
		case quote == '\'':
			value.WriteByte(d.rest[0])
			d.rest = d.rest[1:]
		default:
			if err := d.character(value, "$\"\\`\n"); err != nil {
				return err
			}
		}
	}
	return errOpenQuote
}

// character takes one byte, a reference, or a backslash with one of escapable.
func (d *dotenv) character(value *strings.Builder, escapable string) error {
	first := d.rest[0]
	switch d.rest = d.rest[1:]; {
	case first == '$':
		return d.dollar(value)
	case first == '\\' && d.rest != "" && strings.IndexByte(escapable, d.rest[0]) >= 0:
		value.WriteString(strings.TrimPrefix(d.rest[:1], "\n"))
		d.rest = d.rest[1:]
	default:
		value.WriteByte(first)
	}
	return nil
}

// dollar fills in a name from an earlier line. Where sh would drop part of a
// password, the text is kept or, if it looks meant as a reference, refused.
func (d *dotenv) dollar(value *strings.Builder) error {
	if match := reference().FindStringSubmatch(d.rest); match != nil {
		if earlier, defined := d.values[match[1]+match[2]]; defined {
			if d.expanded += len(earlier); d.expanded > maxValueBytes {
				return errTooLarge
			}
			d.rest = d.rest[len(match[0]):]
			value.WriteString(earlier)
			return nil
		}
	}
	if d.rest != "" && strings.IndexByte("{(_ABCDEFGHIJKLMNOPQRSTUVWXYZ", d.rest[0]) >= 0 {
		return errDollar
	}
	value.WriteByte('$')
	return nil
}
