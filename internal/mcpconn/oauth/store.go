package oauth

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/oauth2"

	"github.com/mcpprep/mcpprep/internal/base/atomicfile"
	"github.com/mcpprep/mcpprep/internal/base/digest"
	"github.com/mcpprep/mcpprep/internal/base/disk"
)

// Store holds one login for each URL. A token is found by its server's exact
// URL, so a name that is pointed elsewhere doesn't take its token along.
type Store struct{ dir string }

// Open returns the store in dir, which the first login creates.
func Open(dir string) Store { return Store{dir: dir} }

// grant is a login's file: the tokens, and what it takes to refresh them.
type grant struct {
	AccessToken  string           `json:"access_token"`
	RefreshToken string           `json:"refresh_token,omitempty"`
	Expiry       time.Time        `json:"expiry,omitzero"`
	Resource     string           `json:"resource"`
	TokenURL     string           `json:"token_url"`
	ClientID     string           `json:"client_id"`
	ClientSecret string           `json:"client_secret,omitempty"`
	AuthStyle    oauth2.AuthStyle `json:"auth_style"`
	// Scopes are those that were asked for.
	Scopes []string `json:"scopes,omitempty"`
}

func (s Store) path(url string) string {
	return filepath.Join(s.dir, digest.Hex(digest.Bytes([]byte(url)))+".json")
}

// load returns nil if there is no login. A damaged one counts as none: logging in mends both.
func (s Store) load(url string) (*grant, error) {
	data, err := os.ReadFile(s.path(url))
	var stored *grant
	if err != nil || json.Unmarshal(data, &stored) != nil {
		return nil, disk.IgnoreMissing(err)
	}
	return stored, nil
}

func (s Store) save(url string, stored grant) error {
	return atomicfile.WriteJSON(s.path(url), stored)
}

// locked orders the changes to one login across processes. A refresh token may work only once.
func (s Store) locked(ctx context.Context, url string, change func() error) error {
	lock, err := atomicfile.Lock(ctx, s.path(url)+".lock")
	if err != nil {
		return err
	}
	defer lock.Close()
	return change()
}

// Logout deletes the login for url, and reports whether there was one.
func (s Store) Logout(ctx context.Context, url string) (bool, error) {
	if _, err := os.Lstat(s.path(url)); errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return true, s.locked(ctx, url, func() error { return os.RemoveAll(s.path(url)) })
}
