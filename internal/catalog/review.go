package catalog

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/mcpprep/mcpprep/internal/base/digest"
	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/base/rawjson"
	"github.com/mcpprep/mcpprep/internal/server"
)

// Preview is the three-way merge of a publisher's server. With no incoming change, it shows the user's own.
type Preview struct {
	Managed
	Differences []Difference `json:"differences"`
	// Conflicts holds the pointers of the fields that both sides changed, in different ways.
	Conflicts []string `json:"conflicts"`
	// Merged is what applying would accept. Where it is nil, Error says why.
	Merged *server.Definition `json:"merged"`
	Error  *fault.Error       `json:"error"`
}

// Review is the user's decision on an incoming change. With neither Take nor Resolutions, it accepts a clean merge.
type Review struct {
	// Take accepts one side's definition whole.
	Take Side
	// Resolutions settle fields of the merge, by JSON pointer.
	Resolutions map[string]Resolution
	// Expected is the accepted definition's revision, and is required.
	Expected string
	// ExpectedIncoming, if set, is the revision of the change that was previewed.
	ExpectedIncoming string
}

// Preview merges the user's changes with the publisher's, and changes nothing.
func (m Managed) Preview() Preview { return m.preview(nil) }

func (m Managed) preview(resolutions map[string]Resolution) Preview {
	managed, incoming := m.Definition, m.Offered().Definition
	if incoming.Version() != m.Baseline.Definition.Version() {
		managed = m.unpinned()
	}
	merge := merge{resolutions: resolutions, differences: []Difference{}, conflicts: []string{}}
	side := func(d server.Definition) json.RawMessage { return rawjson.Must(d.Normalize()) }
	document := merge.object(Difference{Baseline: side(m.Baseline.Definition), Managed: side(managed), Publisher: side(incoming)})
	preview := Preview{Managed: m, Differences: merge.differences, Conflicts: merge.conflicts}
	if len(merge.conflicts) > 0 {
		preview.Error = fault.New(fault.Conflict, "merge-conflict", "you and %s both changed %s", m.Publisher, strings.Join(merge.conflicts, ", ")).
			WithHint(`Settle each with --resolutions '{%q: "managed"}' (or "publisher"), or take one side whole with --take.`, merge.conflicts[0])
	} else if merged, err := server.ParseDefinition(document); err != nil {
		preview.Error = fault.New(fault.Conflict, "invalid-merge", "the two changes don't make a valid definition together: %w", err).
			WithHint("Settle that field with --resolutions, or take one side whole with --take.")
	} else {
		preview.Merged = &merged
	}
	return preview
}

// Offered returns the publisher's latest definition: the incoming change, or else the baseline.
func (m Managed) Offered() Edition { return *cmp.Or(m.Incoming, &m.Baseline) }

// Apply accepts what a review decides. The incoming change becomes the baseline
// whichever side wins, so it is never offered again.
func (s *Store) Apply(ctx context.Context, publisher, serverName string, review Review) (Managed, error) {
	return s.editManaged(ctx, publisher, serverName, func(tx *sql.Tx, managed *Managed) error {
		definition, err := managed.decide(review)
		if err != nil {
			return err
		}
		managed.Baseline, managed.Incoming = managed.Offered(), nil
		change := Change{Name: managed.Name, Definition: definition, Cause: server.CauseApply, Expected: managed.Revision}
		if definition.Version() == managed.Baseline.Definition.Version() {
			change.Spec = managed.Baseline.Spec
		}
		managed.Entry, err = s.swap(ctx, tx, change)
		return err
	})
}

func (m Managed) decide(review Review) (server.Definition, error) {
	if review.Take != "" && (!review.Take.valid() || len(review.Resolutions) > 0) {
		return server.Definition{}, invalidResolution("--take is managed, publisher or baseline, and goes without --resolutions").
			WithHint("--take accepts one side whole; --resolutions settles a merge field by field.")
	}
	if err := m.Expect(review.Expected); err != nil {
		return server.Definition{}, err
	}
	if offered := m.Offered(); review.ExpectedIncoming != "" && !server.IsRevision(review.ExpectedIncoming, offered.Revision) {
		return server.Definition{}, fault.New(fault.Conflict, "revision-conflict", "%s now offers revision %s, not the one expected", m.Publisher, digest.Short(offered.Revision)).
			WithHint("Look again: mcpprep managed preview %s %s", m.Publisher, m.Server)
	}
	switch review.Take {
	case SideManaged:
		return m.Definition, nil
	case SidePublisher:
		return m.Offered().Definition, nil
	case SideBaseline:
		return m.Baseline.Definition, nil
	}
	return m.resolve(review.Resolutions)
}

func (m Managed) resolve(resolutions map[string]Resolution) (server.Definition, error) {
	differs := map[string]bool{}
	for _, difference := range m.Preview().Differences {
		differs[difference.Pointer] = true
	}
	for _, pointer := range slices.Sorted(maps.Keys(resolutions)) {
		if !differs[pointer] {
			return server.Definition{}, invalidResolution("%q is not a field that differs", pointer).
				WithHint("mcpprep managed preview %s %s lists the pointers.", m.Publisher, m.Server)
		}
		if r := resolutions[pointer]; r.Take != "" && !r.Take.valid() || r.Value != nil && !json.Valid(r.Value) {
			return server.Definition{}, invalidResolution("the resolution of %q is neither a side nor JSON", pointer).
				WithHint("Use managed, publisher or baseline, or give a value.")
		}
	}
	preview := m.preview(resolutions)
	if preview.Error != nil {
		return server.Definition{}, preview.Error
	}
	return *preview.Merged, nil
}

func invalidResolution(format string, args ...any) *fault.Error {
	return fault.New(fault.Invalid, "invalid-resolution", format, args...)
}
