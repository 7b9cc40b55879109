package fleet

import (
	"context"
	"strings"
	"time"

	"github.com/robfig/cron/v3"

	"github.com/mcpprep/mcpprep/internal/fault"
)

// parseCron returns nil for no expression.
func parseCron(expression string) (times cron.Schedule, err error) {
	if expression == "" {
		return nil, nil
	}
	// The parser panics on a time zone with nothing after it.
	if strings.Contains(expression, " ") || strings.HasPrefix(expression, "@") {
		times, _ = cron.ParseStandard(expression)
	}
	if times == nil || times.Next(time.Now()).IsZero() {
		return nil, fault.New(fault.Invalid, "invalid-cron", "%q is not a schedule that ever comes", expression).
			WithHint(`Give five cron fields such as "17 3 * * *", or @daily, or "@every 30m".`)
	}
	return times, nil
}

// doChores runs in the host's own process, not through the queue, so it goes on while Redis is down.
func (s *server) doChores(ctx context.Context, times cron.Schedule) {
	for pause(ctx, time.Until(times.Next(time.Now()))) {
		if err := s.Chore(ctx); err == nil {
			s.Log.Info("the scheduled work is done")
		} else if ctx.Err() == nil {
			s.Log.Warn("the scheduled work failed", "error", err)
		}
	}
}
