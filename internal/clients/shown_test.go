package clients

import (
	"strings"
	"testing"

	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/server"
)

func TestAChangeThatTheEntryWouldOverruleIsRefused(t *testing.T) {
	ed := scratch(t)
	file := userFile(t, "cursor", `{"mcpServers": {
		"local": {"command": "x", "env": {"MODE": "write", "GONE": "1"}},
		"remote": {"url": "https://h.test/mcp", "headers": {"Region": "eu"}}}}`)
	survey, _ := adopt(t, ed, file)
	write(t, file.Path, strings.Replace(content(file), `"write", "GONE": "1"`, `"edited"`, 1))
	for _, c := range []struct{ name, patch, overruled string }{
		{"local", `{"env": {"MODE": "readonly", "GONE": "1"}}`, "MODE"},
		{"local", `{"env": {"MODE": "write", "GONE": "2"}}`, "GONE"},
		{"local", `{"env": null}`, "MODE"},
		{"local", `{"env": {"MODE": "edited", "GONE": "1"}}`, ""},
		{"local", `{"env": {"MODE": "write", "GONE": "1", "NEW": "1"}}`, ""},
		{"remote", `{"headers": {"Region": "us"}}`, "REMOTE_REGION"},
	} {
		current := server.Entry{Name: c.name, Definition: survey.Wanted(c.name).Definition}
		err := CheckShown(ed.Home, current, must(server.Patch(current.Definition, []byte(c.patch))))
		if (err == nil) != (c.overruled == "") {
			t.Errorf("%s: %v", c.patch, err)
		} else if err != nil {
			wantParts(t, err.Error()+fault.From(err).Hint, c.overruled, file.Path)
		}
	}
}
