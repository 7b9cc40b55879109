package goals

import (
	"bytes"
	"cmp"
	"context"
	"maps"
	"os"
	"path/filepath"
	"time"

	"github.com/mcpprep/mcpprep/generations"
	"github.com/mcpprep/mcpprep/installations"
	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/catalog"
	"github.com/mcpprep/mcpprep/internal/server"
	"github.com/mcpprep/mcpprep/preparation"
	"github.com/mcpprep/mcpprep/preparation/lockfile"
	"github.com/mcpprep/mcpprep/preparation/step"
	"github.com/mcpprep/mcpprep/sources"
	"github.com/mcpprep/mcpprep/sources/releases"
)

// maxCarried is the largest artifact that travels with a request.
const maxCarried = 5 << 20

// Parcel is what a request takes along to another home, so that it means the same there.
type Parcel struct {
	// Definitions holds what targets stand for in the sender's home.
	Definitions map[string]server.Entry `json:"definitions,omitempty"`
	// Pins holds, by name, what was installed where the request ran first.
	Pins map[string]Pin `json:"pins,omitempty"`
	// Artifacts holds the locks and sources that these name, by digest.
	Artifacts map[string][]byte `json:"artifacts,omitempty"`
	// Looks holds, by name, what the registry said where an update ran first.
	Looks map[string]Look `json:"looks,omitempty"`
}

// Look is a registry's answer for a pinned package, within a range.
type Look struct {
	Range      string          `json:"range,omitempty"`
	Newest     catalog.Release `json:"newest"`
	OutOfRange string          `json:"out_of_range,omitempty"`
}

// Pin is an exact recipe and the dependency lock that it was installed with.
// The lock stays out of the definition, so that all homes get the same revision.
type Pin struct {
	Recipe server.Recipe `json:"recipe"`
	Lock   string        `json:"lock,omitempty"`
}

// Pack gathers what only this home can say about a checked request: the names
// in its catalog, and sources on its disk. Other targets are left to the receiver.
func (d Decider) Pack(ctx context.Context, request PrepareRequest) (Parcel, error) {
	parcel := Parcel{}.writable()
	d.Watch = unwatched{}
	for _, target := range request.Targets {
		if spec, _ := sources.ParseSpec(target); sources.IsSpec(target) && !filepath.IsAbs(spec.Location) {
			continue
		}
		goal, err := d.asPrepared(ctx, request, target)
		if !sources.IsSpec(target) && fault.Is(err, fault.NotFound) {
			continue
		}
		if err != nil {
			return parcel, err
		}
		entry := goal.Wanted
		if err := lockfile.CheckShareable(entry); err != nil {
			return parcel, err
		}
		shared, err := sources.Finder{Store: d.Store}.WithoutPrivate(ctx, entry)
		if err != nil {
			return parcel, err
		}
		isPrepared := entry.Definition.Revision() == goal.Found.Revision
		if shared != "" {
			recipe := *entry.Definition.Installation
			recipe.Source, entry.Definition.Installation = shared, &recipe
		}
		parcel.Definitions[target] = server.Entry{Name: entry.Name, Definition: entry.Definition, Spec: entry.Spec}
		if recipe := entry.Definition.Installation; recipe != nil {
			if err := d.carry(parcel, recipe.Source, recipe.Lock); err != nil {
				return parcel, err
			}
		}
		if isPrepared {
			if err := d.pinInto(ctx, parcel, goal.Found, shared); err != nil {
				return parcel, err
			}
		}
	}
	return parcel, nil
}

// Repack adds to a parcel what a job has just installed here. versions is by name.
func (d Decider) Repack(ctx context.Context, parcel Parcel, versions map[string]string) (Parcel, error) {
	parcel = parcel.writable()
	for name, version := range versions {
		entry, err := d.Catalog.Lookup(ctx, d.In.Project, name)
		if err != nil {
			return parcel, err
		}
		if entry.Definition.Version() != version {
			return parcel, fault.New(fault.Conflict, "rollout-overtaken", "%s changed again before %s could go to the other hosts", name, version).
				WithHint("Submit the version that you want with a new key.")
		}
		if err := d.pinInto(ctx, parcel, entry, ""); err != nil {
			return parcel, err
		}
	}
	return parcel, nil
}

// Looks returns what this home has learnt, since then, of the releases of a parcel's pins.
func (d Decider) Looks(ctx context.Context, parcel Parcel, since time.Time) map[string]Look {
	looks := map[string]Look{}
	for name, pin := range parcel.Pins {
		entry, _ := d.Catalog.Lookup(ctx, d.In.Project, name)
		tracked, err := d.Catalog.Tracked(ctx, entry.Scope, name)
		if noted := tracked.Tracking; err == nil && !noted.CheckedAt.Before(since.Truncate(time.Second)) {
			newest := cmp.Or(noted.Newer, &catalog.Release{Version: pin.Recipe.Version})
			looks[name] = Look{Range: releases.Range(tracked), Newest: *newest, OutOfRange: noted.OutOfRange}
		}
	}
	return looks
}

// recall answers in the registry's place, if the first host asked it the same.
func (p Parcel) recall(tracked catalog.Tracked, query server.Recipe) (installations.Release, bool) {
	look, found := p.Looks[tracked.Name]
	if pin := p.Pins[tracked.Name]; !found || look.Range != releases.Range(tracked) || !tracked.Definition.HasPackageOf(&pin.Recipe) {
		return installations.Release{}, false
	}
	if query.Version == "" && look.OutOfRange != "" {
		return installations.Release{Version: look.OutOfRange}, true
	}
	return installations.Release{Version: look.Newest.Version, Published: look.Newest.Published}, true
}

// pinInto pins a prepared server, with source in place of its own unless that is empty.
func (d Decider) pinInto(ctx context.Context, parcel Parcel, entry server.Entry, source string) error {
	recipe := entry.Definition.Installation
	if recipe == nil || !recipe.Exact() {
		return nil
	}
	plan, _ := d.Plan(ctx, entry, d.In.Project)
	pin := Pin{Recipe: *recipe, Lock: plan.Manifest.Lock}
	pin.Recipe.Source = cmp.Or(source, recipe.Source)
	parcel.Pins[entry.Name] = pin
	// A source that is private or too large stays behind: the receiver fetches its own, which must have the same digest.
	if source != "" || d.MayTravel(ctx, entry) {
		if err := d.carry(parcel, pin.Recipe.Source); err != nil && !fault.HasReason(err, "request-too-large") {
			return err
		}
	}
	return d.carry(parcel, recipe.Lock, plan.Manifest.Lock)
}

// MayTravel reports whether an installed server's source is known to hold no private file.
func (d Decider) MayTravel(ctx context.Context, entry server.Entry) bool {
	private, err := sources.Finder{Store: d.Store}.Private(ctx, entry)
	return err == nil && len(private) == 0
}

func (d Decider) carry(parcel Parcel, digests ...string) error {
	for _, sum := range digests {
		if sum == "" {
			continue
		}
		artifact, err := d.Store.Artifact(sum)
		if err != nil {
			return err
		}
		if artifact.Size > maxCarried {
			return fault.New(fault.Invalid, "request-too-large", "a source or lock of over %d MiB can't travel with a request", maxCarried>>20).
				WithHint("Publish the server, or give a URL that the hosts can fetch.")
		}
		if parcel.Artifacts[sum], err = os.ReadFile(artifact.Path); err != nil {
			return err
		}
	}
	return nil
}

// writable returns a copy whose maps exist.
func (p Parcel) writable() Parcel {
	fresh := Parcel{Definitions: map[string]server.Entry{}, Pins: map[string]Pin{}, Artifacts: map[string][]byte{}}
	maps.Copy(fresh.Definitions, p.Definitions)
	maps.Copy(fresh.Pins, p.Pins)
	maps.Copy(fresh.Artifacts, p.Artifacts)
	return fresh
}

func (p Parcel) defines(target string) bool { return p.Definitions[target].Name != "" }

// pinned gives a goal the version and the dependencies that the parcel has for its name. Its other settings stay.
func (p Parcel) pinned(goal preparation.Goal) preparation.Goal {
	pin, found := p.Pins[goal.Wanted.Name]
	if !found || !goal.Wanted.Definition.HasPackageOf(&pin.Recipe) {
		return goal
	}
	recipe := *goal.Wanted.Definition.Installation
	recipe.Version, recipe.Source, recipe.Before, recipe.Lock = pin.Recipe.Version, pin.Recipe.Source, pin.Recipe.Before, pin.Recipe.Lock
	recipe.With = pin.Recipe.With // The lock holds them.
	goal.Wanted.Definition.Installation, goal.Lock = &recipe, pin.Lock
	return goal
}

// Unpack retains a parcel's artifacts.
func (p Parcel) Unpack(store *generations.Store) error {
	for _, content := range p.Artifacts {
		if _, err := store.Retain(bytes.NewReader(content)); err != nil {
			return err
		}
	}
	for _, entry := range p.Definitions {
		if recipe := entry.Definition.Installation; recipe != nil && p.Artifacts[recipe.Source] != nil {
			if err := (sources.Finder{Store: store}).NoteReceived(recipe.Source); err != nil {
				return err
			}
		}
	}
	return nil
}

type unwatched struct{ step.Unobserved }

func (unwatched) Step(string) {}
