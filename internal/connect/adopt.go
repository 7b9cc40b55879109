package connect

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"

	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/clients"
	"github.com/mcpprep/mcpprep/internal/kinds"
	"github.com/mcpprep/mcpprep/internal/launch"
	"github.com/mcpprep/mcpprep/internal/mcpconn/oauth"
	"github.com/mcpprep/mcpprep/internal/server"
	"github.com/mcpprep/mcpprep/jobs"
)

// AdoptRequest asks that clients' entries be taken over. Without a Client or a
// Config, it covers every client that has a file.
type AdoptRequest struct {
	ClientFiles
	// Start, unless empty, says when the adopted servers start.
	Start server.Start
	// Wait waits for the job that prepares the servers. It defaults to Manager.Wait.
	Wait func(ctx context.Context, key string) (jobs.Job, error)
}

// Adopt prepares the servers that the entries start, in one job, and rewrites each entry whose probe passed.
func (s Service) Adopt(ctx context.Context, request AdoptRequest) (clients.Report, error) {
	choice, files, err := s.files(request.ClientFiles)
	if err = cmp.Or(request.Start.Validate(), err); err != nil {
		return clients.Report{}, err
	}
	entries, err := s.Catalog.All(ctx)
	if err != nil {
		return clients.Report{}, err
	}
	var survey *clients.Survey
	if cataloged := s.describe(ctx, entries); request.DryRun {
		survey = clients.Inspect(files, cataloged)
	} else {
		survey = clients.InspectAndAsk(ctx, files, cataloged)
	}
	if request.Start != "" {
		survey.SetStart(request.Start)
	}
	if !request.DryRun {
		survey.LeaveSignIns(func(url string) error { return s.needsSignIn(ctx, url) })
	}
	var job jobs.Job
	prepared := s.asWanted(survey)
	if !request.DryRun && len(survey.Servers) > 0 {
		if job, err = s.Submit(ctx, new(kinds.Adopt(survey.Servers)), kinds.Options{Project: launch.Project{Dir: choice.Project}}); err == nil {
			job, err = request.Wait(ctx, job.ID)
		}
		if err != nil {
			return clients.Report{}, err
		}
		prepared = s.preparedBy(ctx, job, survey)
	}
	report, err := s.Editor(request.DryRun).Adopt(ctx, survey, prepared)
	report.Job, report.Overlooked = job.ID, choice.Overlooked()
	return report, err
}

// needsSignIn says why a remote server whose entry has no key is left alone, if it is.
func (s Service) needsSignIn(ctx context.Context, url string) error {
	if s.Logins().Has(url) {
		return nil
	}
	switch isAdvertised, err := oauth.IsAdvertised(ctx, url); {
	case isAdvertised:
		return errors.New("it offers OAuth and the entry has no key, so the client may be signed in to it; to adopt it, run mcpprep login with its URL first")
	case os.IsTimeout(err):
		return errors.New("it didn't say in time whether it offers OAuth; run adopt again")
	}
	return nil // if it can't be reached, the probe says so
}

// asWanted returns a surveyed server as it would be if its probe passed, for a dry run.
func (s Service) asWanted(survey *clients.Survey) clients.Prepared {
	return func(name string) (clients.Server, error) {
		wanted := survey.Wanted(name).Server
		wanted.Data = cmp.Or(wanted.Data, s.Home.Data(wanted.Scope, name))
		return wanted, nil
	}
}

func (s Service) preparedBy(ctx context.Context, job jobs.Job, survey *clients.Survey) clients.Prepared {
	return func(name string) (clients.Server, error) {
		i := slices.IndexFunc(job.Results, func(result jobs.Result) bool { return result.Name == name })
		if i < 0 {
			return clients.Server{}, fault.New(fault.Failed, "failed", "the job was %s before it got to %s", job.Status, name).WithHint("Run adopt again.")
		}
		if problem := job.Results[i].Error; problem != nil {
			return clients.Server{}, problem
		}
		servers, err := s.servers(ctx, survey.Wanted(name).Project, server.Selection{Names: []string{name}})
		if err != nil {
			return clients.Server{}, err
		}
		return servers[0], nil
	}
}
