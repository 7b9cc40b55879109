package sources

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"path/filepath"
	"time"

	"al.essio.dev/pkg/shellescape"

	"github.com/mcpprep/mcpprep/generations"
	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/base/text"
	"github.com/mcpprep/mcpprep/internal/server"
)

const (
	captureTimeout    = 30 * time.Minute
	maxDiscoveryBytes = 64 << 20
)

// Finder finds servers in sources, and retains what it saw as artifacts.
type Finder struct {
	Store *generations.Store
	// Registry is the base URL of an MCP registry. If it is empty,
	// $MCPPREP_REGISTRY is used, and failing that the official one.
	Registry string
	// TokenEnv names the variable that holds a token for a private source.
	TokenEnv string
	// Log, if set, is told of each step.
	Log io.Writer
	// SelectWith, if set, returns the command line that selects a candidate, for hints.
	SelectWith func(id string) string

	// recalledTokenEnv stands in for TokenEnv, and may be unset.
	recalledTokenEnv string
}

// Check refuses, without the network, what Discover would be sure to.
func (f Finder) Check(spec Spec) error {
	_, err := f.token()
	if err == nil && (f.Registry != "" || spec.Kind == Registry) {
		_, err = f.RegistryURL()
	}
	if err == nil && filepath.IsAbs(spec.Location) {
		_, err = stat(spec.Location)
	}
	return err
}

// Discover captures a source and lists the servers in the capture.
func (f Finder) Discover(ctx context.Context, spec Spec) (Discovery, error) {
	ctx, cancel := context.WithTimeout(ctx, captureTimeout)
	defer cancel()
	f.logf("reading %s", spec)
	discovery := NewDiscovery(Provenance{Spec: spec.String()})
	if err := f.fill(ctx, spec, &discovery); err != nil {
		return Discovery{}, f.blameUnsetToken(err, spec)
	}
	if len(discovery.Candidates)+len(discovery.Problems) == 0 {
		return Discovery{}, discovery.noServer()
	}
	document, err := json.Marshal(discovery)
	if err != nil {
		return Discovery{}, err
	}
	if len(document) > maxDiscoveryBytes {
		return Discovery{}, fault.New(fault.Invalid, "too-large", "the discovery is over the limit of 64 MiB").WithHint(narrowHint)
	}
	retained, err := f.Store.Retain(bytes.NewReader(document))
	discovery.Digest = retained.Digest
	f.logf("found %s", discovery.Summary())
	return discovery, err
}

func (f Finder) fill(ctx context.Context, spec Spec, discovery *Discovery) error {
	if recipe, isPackage := spec.Recipe(); isPackage {
		discovery.addOnly(spec, server.Definition{Installation: &recipe})
		return nil
	}
	if spec.Kind == Web {
		kind, err := f.classify(ctx, spec)
		if err != nil {
			return err
		}
		if kind != "" {
			discovery.addOnly(spec, server.Definition{Kind: kind, URL: server.Escape(spec.Location)})
			return nil
		}
		spec.Kind = Git
	}
	captured, err := f.capture(ctx, spec)
	if err != nil {
		return err
	}
	captured.source.Spec = spec.String()
	if captured.source.Access, err = f.Access(spec); err != nil {
		return err
	}
	discovery.Source = captured.source
	return discovery.search(ctx, captured)
}

// load returns a retained discovery. It uses no network.
func (f Finder) load(sum string) (Discovery, error) {
	const hint = "mcpprep discover SOURCE prints a discovery's digest."
	artifact, err := f.Store.Artifact(sum)
	if fault.Is(err, fault.NotFound) {
		return Discovery{}, fault.New(fault.NotFound, "unknown-discovery", "this home has no discovery %s", sum).WithHint(hint)
	}
	if err != nil {
		return Discovery{}, err
	}
	var discovery Discovery
	document, err := text.ReadFile(artifact.Path, maxDiscoveryBytes)
	if err != nil || json.Unmarshal(document, &discovery) != nil || discovery.Schema != discoverySchema {
		return Discovery{}, fault.New(fault.Invalid, "unknown-discovery", "%s is an artifact, but not a discovery", sum).WithHint(hint)
	}
	discovery.Digest = sum
	return discovery, nil
}

// Resolve turns a spec into a candidate that is ready for the catalog: the one
// with the given id or, without one, the one clear candidate.
func (f Finder) Resolve(ctx context.Context, spec Spec, id string) (Candidate, error) {
	discovery, err := f.Discover(ctx, spec)
	if err != nil {
		return Candidate{}, err
	}
	return f.take(ctx, discovery, id, "prepare", spec.String())
}

// Select is Resolve for a discovery at hand. It uses the network only to fetch a bundle that the candidate names.
func (f Finder) Select(ctx context.Context, discovery Discovery, id string) (Candidate, error) {
	return f.take(ctx, discovery, id, "import", discovery.Digest)
}

// take chooses a candidate, and makes sure that the home holds what it is built
// from. The command is the one that an error suggests, with --select.
func (f Finder) take(ctx context.Context, discovery Discovery, id string, command ...string) (Candidate, error) {
	candidate, err := discovery.choose(id, func(id string) string {
		if f.SelectWith != nil {
			return f.SelectWith(id)
		}
		return "mcpprep " + shellescape.QuoteCommand(append(command, "--select", id))
	})
	if err != nil {
		return Candidate{}, err
	}
	recipe := candidate.Definition.Installation
	switch {
	case candidate.Download != "":
		return f.completeBundle(ctx, candidate)
	case recipe != nil && recipe.Source != "":
		_, err := f.Store.Artifact(recipe.Source)
		return candidate, err
	}
	return candidate, nil
}

func (f Finder) logf(format string, args ...any) {
	fmt.Fprintf(cmp.Or(f.Log, io.Discard), format+"\n", args...)
}
