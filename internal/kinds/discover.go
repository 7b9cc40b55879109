package kinds

import (
	"context"

	"github.com/mcpprep/mcpprep/jobs"
	"github.com/mcpprep/mcpprep/preparation/goals"
	"github.com/mcpprep/mcpprep/sources"
)

// Discover finds the servers in a source without running any of it.
type Discover struct {
	Source   string `json:"source"`
	Registry string `json:"registry,omitempty"`
	TokenEnv string `json:"token_env,omitempty"`
}

// Kind is "discover".
func (*Discover) Kind() string { return "discover" }

func (d *Discover) names() []string { return []string{d.Source} }

func (d *Discover) check() (any, error) {
	spec, err := sources.ParseSpec(d.Source)
	if err == nil {
		d.Source = spec.String()
	}
	return d, err
}

func (d *Discover) finder(j *job) (sources.Finder, sources.Spec, error) {
	spec, err := sources.ParseSpec(d.Source)
	return sources.Finder{Store: j.Store, Registry: d.Registry, TokenEnv: d.TokenEnv}, spec, err
}

func (d *Discover) idle(_ context.Context, j *job) ([]jobs.Result, bool, error) {
	finder, spec, err := d.finder(j)
	if err == nil {
		err = finder.Check(spec)
	}
	return nil, false, err
}

func (d *Discover) run(ctx context.Context, j *job) error {
	finder, spec, err := d.finder(j)
	if err != nil {
		return err
	}
	j.Step("discover")
	finder.Log = j.Log()
	var discovery sources.Discovery
	if path := goals.PackAt(d.Source); path != "" {
		discovery, err = discoverPack(ctx, path)
	} else {
		discovery, err = finder.Discover(ctx, spec)
	}
	if err == nil {
		j.Output(discovery)
		j.Result(jobs.Result{Name: d.Source, Outcome: jobs.OutcomePublished, Summary: discovery.Summary()})
	}
	return err
}
