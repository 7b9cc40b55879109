package sources

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"time"

	"github.com/mcpprep/mcpprep/generations"
	"github.com/mcpprep/mcpprep/internal/fault"
	"github.com/mcpprep/mcpprep/internal/text"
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
}

// Discover captures a source and lists the servers in the capture.
func (f Finder) Discover(ctx context.Context, spec Spec) (Discovery, error) {
	ctx, cancel := context.WithTimeout(ctx, captureTimeout)
	defer cancel()
	f.logf("reading %s", spec)
	discovery := Discovery{Schema: discoverySchema, Source: Provenance{Spec: spec.String()}, Candidates: []Candidate{}, Problems: []Problem{}}
	if err := f.fill(ctx, spec, &discovery); err != nil {
		return Discovery{}, err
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
	f.logf("found %s and %s", text.Count(len(discovery.Candidates), "candidate"), text.Count(len(discovery.Problems), "problem"))
	return discovery, err
}

func (f Finder) fill(ctx context.Context, spec Spec, discovery *Discovery) error {
	if spec.Kind == Web {
		kind, err := f.classify(ctx, spec)
		if err != nil {
			return err
		}
		if kind != "" {
			discovery.addEndpoint(spec, kind)
			return nil
		}
		spec.Kind = Git
	}
	captured, err := f.capture(ctx, spec)
	if err != nil {
		return err
	}
	captured.source.Spec = spec.String()
	discovery.Source = captured.source
	return discovery.search(ctx, captured)
}

// Load returns a retained discovery. It uses no network.
func (f Finder) Load(sum string) (Discovery, error) {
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
	candidate, err := discovery.choose(id, "prepare", spec.String())
	if err != nil {
		return Candidate{}, err
	}
	return f.complete(ctx, candidate)
}

// Select is Resolve for a retained discovery. It uses the network only to fetch a bundle that the candidate names.
func (f Finder) Select(ctx context.Context, discovery Discovery, id string) (Candidate, error) {
	candidate, err := discovery.choose(id, "import", discovery.Digest)
	if err != nil {
		return Candidate{}, err
	}
	return f.complete(ctx, candidate)
}

// complete makes sure that the home holds what a candidate is built from.
func (f Finder) complete(ctx context.Context, candidate Candidate) (Candidate, error) {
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
