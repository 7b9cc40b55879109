// Package secrets keeps the values that a person has set for one server, in a file that only they
// can read. No other record refers to it, so nothing that updates, locks or ships a server carries one.
package secrets

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"unicode/utf8"

	"github.com/mcpprep/mcpprep/internal/base/atomicfile"
	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/home"
)

// MaxBytes keeps a value well below the 128 KiB that Linux allows one variable.
const MaxBytes = 64 << 10

// Secret is a value, or a way to get one.
type Secret struct {
	Value string `json:"value,omitempty"`
	// Command prints the value. It is for /bin/sh, in the directory and with the PATH of whoever set it.
	Command string `json:"command,omitempty"`
	Dir     string `json:"dir,omitempty"`
	Path    string `json:"path,omitempty"`
	// Package is what the name stood for. It is empty until the name stands for something.
	Package string `json:"package,omitempty"`
	// Registries are where that package may come from. There is none until it is first installed.
	Registries []string `json:"registries,omitempty"`
	// Course is the digest of that of the definition which it was set for, and Since the first row of the name's history to have had it.
	Course string `json:"course,omitempty"`
	Since  int64  `json:"since,omitempty"`
}

// MayComeFrom reports whether the secret is for its package from a registry, as it is if either side knows of none.
func (s Secret) MayComeFrom(registry string) bool {
	return registry == "" || len(s.Registries) == 0 || slices.Contains(s.Registries, registry)
}

// Validate refuses what no environment can carry. It never quotes the value.
func (s Secret) Validate() error {
	refuse := func(what string) *fault.Error {
		return fault.New(fault.Invalid, "invalid-secret", "the secret %s", what)
	}
	switch text := s.Value + s.Command; {
	case s.Value != "" && s.Command != "":
		return refuse("has both a value and a command").WithHint("Give one of them.")
	case strings.TrimSpace(text) == "":
		return refuse("is empty").WithHint("Type it when asked, or pipe it in. To take one away, use mcpprep secret remove.")
	case len(text) > MaxBytes:
		return refuse("is over the limit of 64 KiB").WithHint("Keep it in a file, and give the server that file's path.")
	case strings.Contains(text, "\x00") || !utf8.ValidString(text):
		return refuse("is not UTF-8 text").WithHint("Save it as UTF-8, or give the server the path of the file that holds it.")
	}
	return nil
}

// Record is all that is kept for one name in one scope.
type Record struct {
	Scope   string            `json:"scope,omitempty"`
	Name    string            `json:"name"`
	Secrets map[string]Secret `json:"secrets"`
	// Path is a PATH on which the definition's env_from commands have worked.
	Path string `json:"path,omitempty"`
	// Allowed names a change that was refused these secrets and may now have them, until it is made.
	Allowed string `json:"allowed,omitempty"`
}

// Store holds a file for each name.
type Store struct{ Home home.Home }

// Read returns an empty record where there is none, or where it is another user's, as in a shared home.
func (s Store) Read(scope, name string) (Record, error) {
	record, err := read(s.Home.Secrets(scope, name))
	if record.Scope != scope || record.Name != name {
		record = Record{Scope: scope, Name: name, Secrets: map[string]Secret{}}
	}
	return record, err
}

func read(path string) (Record, error) {
	var record Record
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || errors.Is(err, fs.ErrPermission) {
		return record, nil
	}
	// A decoder's own complaint could quote a value.
	if err == nil && (json.Unmarshal(data, &record) != nil || record.Secrets == nil) {
		return Record{}, fault.New(fault.Failed, "damaged-secrets", "%s is damaged", path).
			WithHint("Correct that file, or delete it and set the server's secrets again.")
	}
	return record, err
}

// All returns every record.
func (s Store) All() (records []Record, err error) {
	dir := filepath.Dir(s.Home.Secrets("", "any"))
	files, _ := os.ReadDir(dir)
	for _, file := range files {
		if strings.HasSuffix(file.Name(), ".json") {
			record, unread := read(filepath.Join(dir, file.Name()))
			records, err = append(records, record), errors.Join(err, unread)
		}
	}
	return records, err
}

// Edit changes a record, in turn with other processes. One that is left empty is deleted.
func (s Store) Edit(ctx context.Context, scope, name string, edit func(*Record)) error {
	path := s.Home.Secrets(scope, name)
	lock, err := atomicfile.Lock(ctx, filepath.Join(filepath.Dir(path), "lock"))
	if err != nil {
		return err
	}
	defer lock.Close()
	record, err := s.Read(scope, name)
	if err != nil {
		return err
	}
	if edit(&record); len(record.Secrets) == 0 && record.Path == "" && record.Allowed == "" {
		return os.RemoveAll(path)
	}
	return atomicfile.WriteJSON(path, record)
}
