package catalog

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"

	"github.com/mcpprep/mcpprep/internal/base/database"
	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/server"
)

// ManagedStatus says how an accepted definition stands to its publisher's.
type ManagedStatus string

const (
	// StatusCurrent means that the definition is the publisher's baseline. It takes the next numbered revision by itself.
	StatusCurrent ManagedStatus = "current"
	// StatusCustomized starts with any change by the user, a rollback included, and ends when the two agree again.
	StatusCustomized ManagedStatus = "customized"
	// StatusNeedsReview lasts from a change that couldn't be taken until it is applied or withdrawn.
	StatusNeedsReview ManagedStatus = "needs-review"
)

// Managed is an entry of the user's that a publisher supplies.
type Managed struct {
	Publisher string `json:"publisher"`
	Server    string `json:"server"`
	server.Entry
	Status     ManagedStatus `json:"status"`
	Customized bool          `json:"customized"`
	// Tracking is auto if an uncustomized copy takes changes by itself, check if all wait for review, and off if they are ignored.
	Tracking Mode `json:"tracking"`
	// Baseline is the publisher's definition that was last taken or reviewed.
	Baseline Edition `json:"baseline"`
	// Incoming is the change that waits for review, if any.
	Incoming *Edition `json:"incoming"`

	// newest is the highest revision that the publisher has offered, whatever became of it.
	newest *Edition
}

// Edition is a definition as its publisher shipped it.
type Edition struct {
	Revision string `json:"revision"`
	// PublisherRevision is nil if the publisher gave no number.
	PublisherRevision *int64            `json:"publisher_revision"`
	Definition        server.Definition `json:"definition"`
	Spec              string            `json:"spec,omitempty"`
}

// managedRecord is what the publishers table keeps beside the names.
type managedRecord struct {
	Tracking Mode     `json:"tracking"`
	Baseline Edition  `json:"baseline"`
	Incoming *Edition `json:"incoming,omitempty"`
	Newest   *Edition `json:"newest,omitempty"`
}

const selectManaged = `SELECT publisher, server, record, name, revision, definition, spec, enabled
	FROM publishers JOIN entries USING (name) WHERE scope = '' `

const selectOneManaged = selectManaged + `AND publisher = ? AND server = ?`

// Managed returns one publisher's server.
func (s *Store) Managed(ctx context.Context, publisher, server string) (managed Managed, err error) {
	if err := validateAddress(publisher, server); err != nil {
		return Managed{}, err
	}
	managed, err = first(list(ctx, s, scanManaged, selectOneManaged, publisher, server))
	if err == nil && managed.Name == "" {
		return Managed{}, unknownManaged(publisher, server)
	}
	return managed, err
}

// ListManaged returns a publisher's servers or, if publisher is empty, everyone's.
func (s *Store) ListManaged(ctx context.Context, publisher string) ([]Managed, error) {
	return list(ctx, s, scanManaged, selectManaged+`AND ? IN ('', publisher) ORDER BY publisher, server`, publisher)
}

// Save replaces the user's copy, whole. It needs the current revision.
func (s *Store) Save(ctx context.Context, publisher, serverName string, definition server.Definition, expected string) (Managed, error) {
	if err := definition.Validate(); err != nil {
		return Managed{}, err
	}
	return s.editManaged(ctx, publisher, serverName, func(tx *sql.Tx, managed *Managed) (err error) {
		if err := managed.Expect(expected); err != nil {
			return err
		}
		managed.Entry, err = s.swap(ctx, tx, Change{Name: managed.Name, Definition: definition, Cause: server.CauseConfigure, Expected: managed.Revision})
		return err
	})
}

// TrackPublisher sets what becomes of the publisher's later changes.
func (s *Store) TrackPublisher(ctx context.Context, publisher, server string, mode Mode) (Managed, error) {
	mode, err := ParseMode(string(mode))
	if err != nil {
		return Managed{}, err
	}
	return s.editManaged(ctx, publisher, server, func(_ *sql.Tx, managed *Managed) error {
		managed.Tracking = mode
		return nil
	})
}

// editManaged runs change on an existing server, and saves what it leaves, in one transaction.
func (s *Store) editManaged(ctx context.Context, publisher, server string, change func(*sql.Tx, *Managed) error) (Managed, error) {
	managed, err := s.Managed(ctx, publisher, server)
	if err != nil {
		return Managed{}, err
	}
	err = s.write(ctx, func(tx *sql.Tx) error {
		if managed, err = findManaged(ctx, tx, publisher, server); err != nil {
			return err
		}
		if managed.Name == "" {
			return unknownManaged(publisher, server)
		}
		if err := change(tx, &managed); err != nil {
			return err
		}
		return managed.save(ctx, tx)
	})
	return managed, err
}

func (m *Managed) save(ctx context.Context, tx *sql.Tx) error {
	m.derive()
	_, err := tx.ExecContext(ctx, `INSERT OR REPLACE INTO publishers (publisher, server, name, record) VALUES (?, ?, ?, ?)`,
		m.Publisher, m.Server, m.Name, m.record())
	return err
}

func (m Managed) record() string {
	return encode(managedRecord{m.Tracking, m.Baseline, m.Incoming, m.newest})
}

func (m *Managed) derive() {
	m.Customized = m.unpinned().Revision() != m.Baseline.Revision
	switch {
	case m.Incoming != nil:
		m.Status = StatusNeedsReview
	case m.Customized:
		m.Status = StatusCustomized
	default:
		m.Status = StatusCurrent
	}
}

// unpinned returns the accepted definition with the baseline's tag or range back
// in place. Preparing pins those, which is no change of the user's.
func (m Managed) unpinned() server.Definition {
	definition, baseline := m.Definition.Normalize(), m.Baseline.Definition
	if baseline.Installation != nil && definition.HasPackageOf(baseline.Installation) && !baseline.Installation.Exact() {
		definition.Installation.Version = baseline.Installation.Version
	}
	return definition
}

// findManaged returns the zero Managed for an absent server.
func findManaged(ctx context.Context, q database.Querier, publisher, server string) (Managed, error) {
	return first(database.Collect(ctx, q, scanManaged, selectOneManaged, publisher, server))
}

func scanManaged(rows *sql.Rows) (m Managed, err error) {
	var data, definition []byte
	if err := rows.Scan(&m.Publisher, &m.Server, &data, &m.Name, &m.Revision, &definition, &m.Spec, &m.Enabled); err != nil {
		return Managed{}, err
	}
	if m.Definition, err = storedDefinition(m.Name, definition); err != nil {
		return Managed{}, err
	}
	var record managedRecord
	if err := json.Unmarshal(data, &record); err != nil {
		return Managed{}, err
	}
	m.Tracking, m.Baseline, m.Incoming, m.newest = record.Tracking, record.Baseline, record.Incoming, record.Newest
	m.derive()
	return m, nil
}

func validateAddress(publisher, serverName string) error {
	return cmp.Or(server.ValidateName(publisher), server.ValidateName(serverName))
}

func unknownManaged(publisher, server string) error {
	return fault.New(fault.NotFound, "unknown-server", "%s publishes no server named %s here", publisher, server).
		WithHint("mcpprep managed list shows what there is; mcpprep managed ensure adds one.")
}
