// Package fleet runs jobs on other hosts, through asynq and Redis. It knows no
// kind of work.
//
// A job is one record in Redis, which holds its order and each host's report,
// and one signed task per host, which asynq delivers at least once. A host runs
// the task as a job of its own ledger, so its effects happen once. The job's
// status is stored nowhere: readers work it out from the record. Hosts take
// jobs that touch one name in the order of the queue's index: see line and fence.
// What is too large for a message waits in Redis as Cargo.
package fleet
