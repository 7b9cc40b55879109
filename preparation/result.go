package preparation

import (
	"errors"
	"fmt"
	"strings"

	"github.com/mcpprep/mcpprep/generations/manifest"
	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/base/text"
	"github.com/mcpprep/mcpprep/internal/launch"
	"github.com/mcpprep/mcpprep/internal/server"
	"github.com/mcpprep/mcpprep/jobs"
)

// result sums up work that leaves an entry with a manifest.
func (w *work) result(entry server.Entry, published manifest.Manifest, outcome jobs.Outcome) jobs.Result {
	rights := w.rightsOf(launch.Plan{Entry: entry, Project: w.goal.Project, Manifest: published})
	result := jobs.Result{
		Name: entry.Name, Version: entry.Definition.Version(), Outcome: outcome,
		Generation: published.Generation, Project: published.Project, Warnings: w.Warnings, Confinement: rights,
	}
	if published.Index != nil {
		result.Generation = published.Index.Generation
	}
	proof := "not probed"
	if published.Proof != nil {
		proof = text.Count(published.Proof.Tools, "tool")
	}
	if filter := entry.Definition.Tools; published.Proof != nil && !filter.IsZero() {
		report, _ := w.Approved(launch.Plan{Entry: entry, Manifest: published})
		proof = fmt.Sprintf("%d of %s", len(filter.Apply(report.Tools)), proof)
		if complaint := filter.Complaint(report.Tools); complaint != "" {
			result.Warnings = append(result.Warnings, complaint+"; see mcpprep tools "+entry.Name)
		}
	}
	result.Summary = strings.Join(append(w.Timings, proof), "  ")
	return result
}

func (w *work) failure(entry server.Entry, err error) jobs.Result {
	err = w.installer.Origin.Blame(err, entry)
	missing, _ := errors.AsType[launch.Missing](err)
	if was := w.goal.Found; missing != nil && w.goal.Cause == server.CausePrepare && was.Revision != "" && launch.PackageOf(was) != launch.PackageOf(entry) {
		// Until the switch, secret set and the prompt would mean the package that is being replaced.
		missing, err = nil, fault.New(fault.Failed, "missing-env", "%v; what is kept for %s doesn't pass to another source", err, launch.PackageOf(was)).
			WithHint("Export %s in this shell, and run the same command again. It then says how to keep that.", missing)
	}
	result := jobs.Failure(entry.Name, entry.Definition.Version(), err)
	result.Warnings, result.Missing = w.Warnings, missing
	if withheld, found := errors.AsType[launch.Withheld](err); found {
		result.Withheld = withheld.ChangeID
	}
	if entry.Definition.IsIndexed() {
		result.Project = w.goal.Project
	}
	if w.HasProof(w.goal.Found) {
		result.Summary = w.stays()
	}
	return result
}

func (w *work) stays() string {
	found := w.goal.Found
	if version := found.Definition.Version(); version != "" {
		return found.Name + " stays at " + version
	}
	return found.Name + " stays as it was"
}
