package clients

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/mcpprep/mcpprep/internal/base/rawjson"
	"github.com/mcpprep/mcpprep/internal/base/text"
	"github.com/mcpprep/mcpprep/internal/clients/internal/document"
)

// readRegistry reads LingTai's format: one JSON record a line. It looks at every
// line, so that all of a file's problems can be corrected in one go.
func (c *config) readRegistry() error {
	content, err := text.Read(bytes.NewReader(c.saved), c.Path, maxConfigBytes)
	if err != nil {
		return err
	}
	if bytes.HasPrefix(bytes.TrimSpace(content), []byte("[")) {
		return unreadable{c.problemAt(1, "it is one JSON list, and should have one record a line")}
	}
	content = bytes.ReplaceAll(bytes.ReplaceAll(content, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n"))
	var problems unreadable
	firstLine := map[string]int{}
	number := 0
	for line := range bytes.Lines(content) {
		if number++; len(c.entries)+len(problems) > maxEntries {
			return append(problems, c.problemAt(number, errTooManyEntries.Error()))
		}
		e, err := c.readRecord(line)
		switch {
		case err != nil:
			problems = append(problems, c.problemAt(number, err.Error()))
		case firstLine[e.name] > 0:
			problems = append(problems, c.problemAt(number, fmt.Sprintf("the name %q is taken by line %d", e.name, firstLine[e.name])))
		case e.name != "":
			firstLine[e.name] = number
			c.entries = append(c.entries, e)
		}
	}
	if len(problems) > 0 {
		return problems
	}
	return nil
}

// readRecord returns an entry without a name for a line that holds nothing.
func (c *config) readRecord(line []byte) (entry, error) {
	doc, err := document.Parse(document.JSON, line)
	if located, ok := errors.AsType[*document.Error](err); ok {
		return entry{}, errors.New(located.Cause)
	}
	if err != nil || !doc.Has(nil) {
		return entry{}, err
	}
	data, err := doc.JSON(nil)
	if err != nil {
		return entry{}, err
	}
	var e entry
	if e.decode(c.client, data); e.problem != nil {
		return entry{}, e.problem
	}
	e.name = rawjson.String(rawjson.Member(data, "name"))
	switch {
	case e.name == "":
		return entry{}, errors.New("it has no name")
	case e.transport != "stdio" && e.transport != "http":
		return entry{}, errors.New("its transport is neither stdio nor http")
	case e.transport == "stdio" && len(e.words) == 0:
		return entry{}, errors.New("a stdio server needs a command")
	case e.transport == "http" && e.url == "":
		return entry{}, errors.New("an http server needs a url")
	}
	return e, nil
}
