// Package jobs is the ledger: each job's key, status, results and log. It
// knows no kind of work and starts no process; package worker runs jobs, and
// tells whether the worker of an unfinished one is still alive.
package jobs
