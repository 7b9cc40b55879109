package fleet

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hibiken/asynq"
	"github.com/redis/go-redis/v9"
	"github.com/robfig/cron/v3"
	"golang.org/x/sync/singleflight"

	"github.com/mcpprep/mcpprep/internal/base/wait"
	"github.com/mcpprep/mcpprep/jobs"
	"github.com/mcpprep/mcpprep/worker"
	"github.com/mcpprep/mcpprep/worker/schedule"
)

const (
	// An idle worker looks for tasks this often, on average. It is most of the time from submission to start.
	checkInterval = 60 * time.Millisecond
	// asynq adds up to 5 s, since that is how often it looks for retries that are due.
	retryDelay = 2 * time.Second
)

// Member describes a host's worker.
type Member struct {
	Name    string
	Pools   []string
	Version string
	// Concurrency is how many jobs it runs at once; 4 if not set.
	Concurrency int
	// Drain is how long jobs in hand may take once Serve's context ends; 10 minutes if not set.
	Drain    time.Duration
	Handlers map[string]worker.Handler
	// Idle, if set, returns the results of a request that has nothing to do, which is then recorded in one step.
	Idle func(context.Context, jobs.Request) ([]jobs.Result, bool)
	// Pin returns the payload that makes other hosts do exactly what the job did here. Nil sends the request on as it is.
	Pin func(ctx context.Context, request jobs.Request, job jobs.Job) (json.RawMessage, error)
	// Chore is called at the times that the cron expression Cron gives, if there is one. Calls never overlap.
	Cron  string
	Chore func(context.Context) error
	Log   *slog.Logger
}

type server struct {
	Member
	queue  *Queue
	runner *worker.Runner
	line   *line
	token  string

	// work outlasts both Serve's context and asynq's: neither a drain nor a lapsed lease stops a job.
	work    context.Context
	flights singleflight.Group
	inHand  sync.WaitGroup
	running atomic.Int32
}

// Serve runs the queue's jobs for one host, in the home of the queue's Config.
// When ctx ends it takes no more, and returns once those in hand have finished.
func (q *Queue) Serve(ctx context.Context, member Member) error {
	if err := cmp.Or(q.needSecret(), member.check()); err != nil {
		return err
	}
	times, err := schedule.Times(member.Cron)
	if err != nil && member.Cron != "" {
		return err
	}
	member.Concurrency, member.Drain = cmp.Or(member.Concurrency, 4), cmp.Or(member.Drain, 10*time.Minute)
	work, abort := context.WithCancel(context.WithoutCancel(ctx))
	defer abort()
	s := &server{Member: member, queue: q, work: work, runner: worker.New(worker.Config{Home: q.config.Home, Slots: member.Concurrency})}
	defer s.runner.Close()
	name, err := s.join(ctx)
	if err != nil {
		return err
	}
	defer name.Close()
	s.warnOfRisks(ctx)

	ctx, displaced := context.WithCancel(ctx)
	touch := make(chan error, 1)
	go func() { touch <- s.keepInTouch(work); displaced() }()
	if times != nil {
		s.inHand.Go(func() { s.doChores(ctx, times) })
	}
	err = s.consume(ctx, abort)
	abort()
	err = cmp.Or(<-touch, err)
	_ = s.hold(context.WithoutCancel(ctx), s.token, 0)
	return err
}

func (m Member) check() error {
	err := checkName("host", m.Name)
	for _, pool := range m.Pools {
		err = cmp.Or(err, checkName("pool", pool))
	}
	return err
}

// consume takes tasks until ctx ends, and then drains.
func (s *server) consume(ctx context.Context, abort func()) error {
	s.line = newLine(s.queue, s.describe(), func(queue, taskID string) { s.recall(ctx, queue, taskID) })
	queues := map[string]int{hostQueue(s.Name): 1}
	for _, pool := range s.Pools {
		queues[poolQueue(pool)] = 1
	}
	for queue := range queues {
		if err := s.resume(ctx, queue); err != nil {
			s.Log.Warn("can't look for jobs left by the last worker", "error", s.queue.explain(ctx, err))
		}
	}
	consumer := asynq.NewServerFromRedisClient(unhurried{s.queue.redis}, asynq.Config{
		Concurrency:       s.Concurrency,
		Queues:            queues,
		TaskCheckInterval: checkInterval,
		RetryDelayFunc:    func(int, error, *asynq.Task) time.Duration { return retryDelay },
		IsFailure:         func(err error) bool { return !onlyWaits(err) },
		ShutdownTimeout:   s.Drain + time.Minute,
		Logger:            asynqLog{s.Log},
		LogLevel:          asynq.WarnLevel,
	})
	err := consumer.Start(asynq.HandlerFunc(func(ctx context.Context, task *asynq.Task) error {
		id, _ := asynq.GetTaskID(ctx)
		return s.receive(id, task.Payload())
	}))
	if err != nil {
		return err
	}
	s.Log.Info("serving", "host", s.Name, "pools", s.Pools, "queue", s.queue.address)
	<-ctx.Done()

	consumer.Stop()
	s.Log.Info("draining", "jobs", s.running.Load())
	defer time.AfterFunc(s.Drain, abort).Stop()
	consumer.Shutdown()
	s.inHand.Wait()
	return nil
}

// resume goes on at once with the tasks that this host's last worker died holding.
// asynq would take a minute or two to deliver them again; when it does, they are done.
func (s *server) resume(ctx context.Context, queue string) error {
	return eachTask(asynq.NewInspectorFromRedisClient(s.queue.redis).ListActiveTasks, queue, func(task *asynq.TaskInfo) error {
		ours := queue == hostQueue(s.Name)
		if m, err := unseal(task.Payload, s.queue.config.Secret, s.describe()); !ours && err == nil {
			ours = s.queue.redis.HExists(ctx, recordKey(m.Request.Key), "busy:"+s.Name).Val()
		}
		if ours {
			s.inHand.Go(func() { s.takeUp(ctx, task) })
		}
		return nil
	})
}

// recall goes on at once with a task whose turn has come. asynq would deliver
// it seconds later and in no order; when it does, the job is done.
func (s *server) recall(ctx context.Context, queue, taskID string) {
	s.inHand.Go(func() {
		if task, err := asynq.NewInspectorFromRedisClient(s.queue.redis).GetTaskInfo(queue, taskID); err == nil && ctx.Err() == nil {
			s.takeUp(ctx, task)
		}
	})
}

// takeUp handles a task that asynq has not delivered.
func (s *server) takeUp(ctx context.Context, task *asynq.TaskInfo) {
	for errors.Is(s.receive(task.ID, task.Payload), errNotItsTurn) && wait.For(ctx, reportInterval) {
		continue
	}
}

// unhurried waits after a script that fails. asynq asks for a task again at once after an
// error, so every idle host would spin on a Redis that refuses it, as a full one does.
type unhurried struct{ *redis.Client }

func (u unhurried) EvalSha(ctx context.Context, sha string, keys []string, args ...any) *redis.Cmd {
	reply := u.Client.EvalSha(ctx, sha, keys, args...)
	if err := reply.Err(); err != nil && !isNil(err) && !redis.HasErrorPrefix(err, "NOSCRIPT") {
		wait.For(ctx, checkInterval)
	}
	return reply
}

// asynqLog keeps asynq's words out of the way: it repeats an outage every few seconds, and we report what matters.
type asynqLog struct{ log *slog.Logger }

func (l asynqLog) Debug(...any)      {}
func (l asynqLog) Info(...any)       {}
func (l asynqLog) Warn(args ...any)  { l.log.Debug(fmt.Sprint(args...)) }
func (l asynqLog) Error(args ...any) { l.log.Debug(fmt.Sprint(args...)) }
func (l asynqLog) Fatal(args ...any) { l.log.Error(fmt.Sprint(args...)) }

// doChores runs in the host's own process, not through the queue, so it goes on while Redis is down.
func (s *server) doChores(ctx context.Context, times cron.Schedule) {
	for wait.For(ctx, time.Until(times.Next(time.Now()))) {
		if err := s.Chore(ctx); err == nil {
			s.Log.Info("the scheduled work is done")
		} else if ctx.Err() == nil {
			s.Log.Warn("the scheduled work failed", "error", err)
		}
	}
}
