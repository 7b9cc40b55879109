// Package worker runs jobs: it detaches a process for each, bounds how many
// work at once, tells live ones from dead, and cancels them. It knows no kind
// of work; the program that calls Main supplies a Handler for each.
//
// All of this rests on one flock per job, which is taken before the job is on
// record and held until its worker exits. No pid is ever trusted or signalled.
package worker
