package clients

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpprep/mcpprep/internal/base/rawjson"
	"github.com/mcpprep/mcpprep/internal/base/strictjson"
	"github.com/mcpprep/mcpprep/internal/clients/internal/document"
)

// An entry is one server in a client's file, with the clients' differences in
// spelling evened out. Its text is as written: references are not filled in.
type entry struct {
	name string
	// scope is the project directory, for an entry that a user's file keeps for one.
	scope string
	// path holds the fields that say what to start, and whole is the entry itself.
	// They differ where a client nests those fields.
	path, whole document.Path
	// commandAt, argsAt and envAt are those fields' paths below the entry's own.
	// A client that has one list for the program and its arguments has no commandAt.
	commandAt, argsAt, envAt document.Path

	words        []string
	env          map[string]string
	forwarded    []string
	cwd, envFile string

	url, urlKey, transport string
	headers                map[string]string
	bearerVariable         string

	disabled, onDemand bool
	// isBuiltIn marks a part of the client that shares the servers' section.
	isBuiltIn bool
	// problem says why the entry can't be understood.
	problem error
}

// fields holds every field that any client's entry may have and mcpprep reads.
type fields struct {
	Type      string         `json:"type"`
	Transport jsontext.Value `json:"transport"`
	Command   jsontext.Value `json:"command"`
	Cmd       jsontext.Value `json:"cmd"`
	Path      string         `json:"path"`
	Args      []string       `json:"args"`
	Cwd       string         `json:"cwd"`

	Env         map[string]strictjson.Scalar `json:"env"`
	Environment map[string]strictjson.Scalar `json:"environment"`
	Envs        map[string]strictjson.Scalar `json:"envs"`
	EnvKeys     []string                     `json:"env_keys"`
	EnvVars     []jsontext.Value             `json:"env_vars"`
	EnvFile     string                       `json:"envFile"`

	URL            string                       `json:"url"`
	URI            string                       `json:"uri"`
	HTTPURL        string                       `json:"httpUrl"`
	ServerURL      string                       `json:"serverUrl"`
	BaseURL        string                       `json:"baseUrl"`
	Headers        map[string]strictjson.Scalar `json:"headers"`
	HTTPHeaders    map[string]strictjson.Scalar `json:"http_headers"`
	BearerVariable string                       `json:"bearer_token_env_var"`

	Disabled    bool  `json:"disabled"`
	Enabled     *bool `json:"enabled"`
	AutoConnect *bool `json:"auto_connect"`
}

func (e *entry) decode(c client, data []byte) {
	var f fields
	if e.problem = decodeFields(data, &f); e.problem != nil {
		return
	}
	if unread := strings.Fields(c.keys.unread); slices.Contains(unread, "cwd") {
		f.Cwd = ""
	}
	e.disabled = f.Disabled || f.Enabled != nil && !*f.Enabled
	e.isBuiltIn = f.Type == "builtin" || f.Type == "platform"
	e.onDemand = f.AutoConnect != nil && !*f.AutoConnect
	e.decodeRemote(c, f)
	e.problem = e.decodeLocal(c, f)
}

func (e *entry) decodeLocal(c client, f fields) error {
	e.commandAt, e.argsAt, e.envAt = document.Path{c.commandKey()}, document.Path{"args"}, document.Path{cmp.Or(c.env, "env")}
	if c.command == "cmd" {
		f.Command = f.Cmd
	}
	var err error
	switch kind := f.Command.Kind(); {
	case kind == '"':
		e.words = append([]string{rawjson.String(f.Command)}, f.Args...)
	case kind == '[':
		e.commandAt, e.argsAt = nil, e.commandAt
		err = decodeFields(f.Command, &e.words)
	case kind == '{': // Zed's older form
		e.commandAt, e.argsAt, e.envAt = e.commandAt.With("path"), e.commandAt.With("args"), e.commandAt.With("env")
		err = decodeFields(f.Command.Clone(), &f)
		e.words = append([]string{f.Path}, f.Args...)
	case c.commandList:
		e.commandAt, e.argsAt = nil, e.commandAt
	}
	if len(e.words) > 0 && strings.TrimSpace(e.words[0]) == "" {
		e.words = nil
	}
	switch c.env {
	case "environment":
		f.Env = f.Environment
	case "envs":
		f.Env, e.forwarded = f.Envs, f.EnvKeys
	}
	e.env, e.cwd, e.envFile = plain(f.Env), f.Cwd, f.EnvFile
	for _, item := range f.EnvVars {
		variable := struct {
			Name   string `json:"name"`
			Source string `json:"source"`
		}{Name: rawjson.String(item)}
		if variable.Name == "" && (json.Unmarshal(item, &variable) != nil || cmp.Or(variable.Source, "local") != "local") {
			err = errors.New("its env_vars has a variable that doesn't come from this machine")
			continue
		}
		e.forwarded = append(e.forwarded, variable.Name)
	}
	return err
}

func (e *entry) decodeRemote(c client, f fields) {
	e.transport = cmp.Or(f.Type, rawjson.String(f.Transport), c.remote.untyped)
	for _, url := range [][2]string{{"url", f.URL}, {"baseUrl", f.BaseURL}, {"serverUrl", f.ServerURL}, {"httpUrl", f.HTTPURL}} {
		if url[1] != "" {
			e.urlKey, e.url = url[0], url[1]
		}
	}
	switch {
	case c.remote.url == "uri":
		e.urlKey, e.url = "uri", f.URI
	case e.urlKey == "httpUrl":
		e.transport = "http"
	}
	if f.Headers == nil {
		f.Headers = f.HTTPHeaders
	}
	e.headers, e.bearerVariable = plain(f.Headers), f.BearerVariable
}

// decodeFields names the field at fault and never its value.
func decodeFields(data []byte, into any) error {
	err := json.Unmarshal(data, into)
	if wrong, ok := errors.AsType[*json.SemanticError](err); ok {
		if wrong.JSONPointer == "" {
			return errors.New("it is not an object")
		}
		return fmt.Errorf("its field %s has the wrong type", wrong.JSONPointer[1:])
	}
	if wrong, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return fmt.Errorf("its field %s: %w", strings.TrimPrefix(string(wrong.JSONPointer), "/"), wrong.Err)
	}
	return err
}

func plain(settings map[string]strictjson.Scalar) map[string]string {
	values := make(map[string]string, len(settings))
	for name, value := range settings {
		values[name] = string(value)
	}
	return values
}
