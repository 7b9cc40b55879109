package catalog

import (
	"context"
	"database/sql"
	"encoding/json"
	"slices"

	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/server"
)

const maxProfileServers = 64

// Profile is a named set of servers. It holds names, which each project looks up in its own scope first.
type Profile struct {
	Name    string   `json:"name"`
	Servers []string `json:"servers"`
}

// SetProfile creates or replaces a profile. Its servers must be known from the project; they keep their order.
func (s *Store) SetProfile(ctx context.Context, project, name string, servers []string) (Profile, error) {
	if err := server.ValidateName(name); err != nil {
		return Profile{}, err
	}
	if len(servers) > maxProfileServers {
		return Profile{}, fault.New(fault.Invalid, "too-many-names", "a profile holds at most %d servers, not %d", maxProfileServers, len(servers)).
			WithHint("Split it into several profiles.")
	}
	profile := Profile{Name: name, Servers: []string{}}
	for _, server := range servers {
		entry, err := s.Lookup(ctx, project, server)
		if err != nil {
			return Profile{}, err
		}
		if !slices.Contains(profile.Servers, entry.Name) {
			profile.Servers = append(profile.Servers, entry.Name)
		}
	}
	return profile, s.write(ctx, func(tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, `INSERT OR REPLACE INTO profiles (name, servers) VALUES (?, ?)`, name, encode(profile.Servers))
		return err
	})
}

// Profile returns one profile.
func (s *Store) Profile(ctx context.Context, name string) (Profile, error) {
	profile, err := first(list(ctx, s, scanProfile, `SELECT name, servers FROM profiles WHERE name = ?`, name))
	if err == nil && profile.Name == "" {
		return Profile{}, fault.New(fault.NotFound, "unknown-profile", "no profile is named %q", name).
			WithHint("mcpprep profile list shows them; mcpprep profile set PROFILE NAME… makes one.")
	}
	return profile, err
}

// Profiles returns every profile, by name.
func (s *Store) Profiles(ctx context.Context) ([]Profile, error) {
	return list(ctx, s, scanProfile, `SELECT name, servers FROM profiles ORDER BY name`)
}

// RemoveProfile deletes a profile, but none of its servers, and returns what it was.
func (s *Store) RemoveProfile(ctx context.Context, name string) (Profile, error) {
	profile, err := s.Profile(ctx, name)
	if err != nil {
		return Profile{}, err
	}
	return profile, s.write(ctx, func(tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, `DELETE FROM profiles WHERE name = ?`, name)
		return err
	})
}

func scanProfile(rows *sql.Rows) (profile Profile, err error) {
	var servers []byte
	if err := rows.Scan(&profile.Name, &servers); err != nil {
		return Profile{}, err
	}
	err = json.Unmarshal(servers, &profile.Servers)
	return profile, err
}
