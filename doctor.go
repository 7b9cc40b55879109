package mcpprep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/mcpprep/mcpprep/generations"
	"github.com/mcpprep/mcpprep/internal/secret"
	"github.com/mcpprep/mcpprep/jobs"
	"github.com/mcpprep/mcpprep/preparation/upkeep"
	"github.com/mcpprep/mcpprep/sources/clients"
	"github.com/mcpprep/mcpprep/worker/schedule"
)

// Doctor finds what is wrong with the home's servers, jobs, schedule and clients. It starts no server.
func (m *Manager) Doctor(ctx context.Context, project Project) ([]Problem, error) {
	dir, err := m.service.FindProject(project)
	if err != nil {
		return nil, err
	}
	problems, err := upkeep.Diagnose(ctx, m.service, dir)
	if err != nil {
		return nil, err
	}
	damage, verifyErr := m.Verify(ctx, nil, project)
	interrupted, jobsErr := m.interruptedJobs(ctx)
	return append(problems, slices.Concat(damage, interrupted, m.idleSchedule(ctx), m.danglingEntries(ctx, dir))...), errors.Join(verifyErr, jobsErr)
}

// interruptedJobs leaves out those after which a job of the same kind has done its work.
func (m *Manager) interruptedJobs(ctx context.Context) ([]Problem, error) {
	recent, err := m.runner.Jobs(ctx, jobs.Filter{Limit: 100})
	var problems []Problem
	recovered := map[string]bool{}
	for _, job := range recent {
		if job.Status == jobs.Completed && job.PID != 0 {
			recovered[job.Kind] = true
		}
		if job.Status == jobs.Interrupted && !recovered[job.Kind] {
			problems = append(problems, Problem{
				Name: job.ID, Code: "interrupted-job", Message: fmt.Sprintf("the %s job %s was interrupted", job.Kind, job.ID),
				Hint: fmt.Sprintf("See how far it got with %s --log, and repeat its command under a new key.", jobs.Recovery(job.ID)),
			})
		}
	}
	return problems, err
}

func (m *Manager) idleSchedule(ctx context.Context) []Problem {
	line, _ := schedule.Installed(ctx, m.Home()) // a machine without cron has no schedule
	last := schedule.ReadHistory(m.Home()).LastRound
	if line == "" || !schedule.Missed(line, last, time.Now()) {
		return nil
	}
	missed := "the scheduled refresh has not run yet"
	if !last.IsZero() {
		missed = "the scheduled refresh has not run since " + last.Format(time.RFC3339)
	}
	return []Problem{{
		Name: "schedule", Code: "schedule-not-run", Message: missed,
		Hint: "Check that cron is running, and try the line that mcpprep schedule show prints.",
	}}
}

func (m *Manager) danglingEntries(ctx context.Context, project string) []Problem {
	known := func(project, server string) bool {
		_, err := m.service.Catalog.Lookup(ctx, project, server)
		return err == nil
	}
	var problems []Problem
	for _, found := range (clients.Editor{Home: m.Home()}).Dangling(project, known) {
		problems = append(problems, Problem{Name: found.Client, Code: found.Code, Message: found.Message, Hint: found.Hint})
	}
	return problems
}

// Info describes a home.
type Info struct {
	Version  string             `json:"version"`
	Home     string             `json:"home"`
	Bytes    int64              `json:"bytes"`
	Settings []Setting          `json:"settings"`
	Servers  []upkeep.Footprint `json:"servers"`
	Problems []Problem          `json:"problems"`
}

// Setting is one variable that mcpprep reads. A secret's value is masked.
type Setting struct {
	Name    string `json:"name"`
	Value   string `json:"value"`
	Default string `json:"default"`
}

// Info returns the settings in force, each server's footprint, and Doctor's findings.
func (m *Manager) Info(ctx context.Context, project Project) (Info, error) {
	info := Info{Version: Version(), Home: m.Home(), Bytes: generations.DiskUse(m.Home()), Settings: m.settings()}
	var err error
	if info.Servers, err = upkeep.Footprints(ctx, m.service); err != nil {
		return Info{}, err
	}
	info.Problems, err = m.Doctor(ctx, project)
	return info, err
}

func (m *Manager) settings() []Setting {
	settings := []Setting{
		{"MCPPREP_HOME", m.Home(), "~/.local/share/mcpprep"},
		{"MCPPREP_DATA", m.service.Launcher.DataRoot, "the home"},
		{"MCPPREP_SLOTS", strconv.Itoa(m.slots), defaultSlots},
		{"MCPPREP_REGISTRY", "", "the official MCP registry"},
		{"MCPPREP_QUEUE", m.config.Queue, "none"},
		{"MCPPREP_QUEUE_SECRET", "", "none"},
		{"MCPPREP_GATEWAY_TOKEN", "", "none"},
	}
	for i, setting := range settings {
		value := cmp.Or(setting.Value, os.Getenv(setting.Name))
		if settings[i].Value = secret.RedactURLs(value); value != "" && secret.LooksSecret(setting.Name) {
			settings[i].Value = "***"
		}
	}
	return settings
}
