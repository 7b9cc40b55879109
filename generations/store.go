// Package generations is the store under the home: it stages, seals, leases,
// verifies and collects generations, publishes manifests and keeps artifacts.
// It doesn't know what any of them hold.
package generations

import "path/filepath"

// Store is the part of a home that holds files. Creating one touches nothing.
type Store struct {
	home string
}

// NewStore returns the store in home, which need not exist yet.
func NewStore(home string) *Store { return &Store{home: home} }

// Home returns the directory that holds the store.
func (s *Store) Home() string { return s.home }

func (s *Store) path(parts ...string) string {
	return filepath.Join(append([]string{s.home}, parts...)...)
}
