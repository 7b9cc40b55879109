package schedule

import (
	"strings"
	"time"

	"github.com/robfig/cron/v3"
)

// Missed reports whether cron should have run an installed line by now. One
// missed turn is forgiven, for a machine that was asleep; never having run is not.
func Missed(line string, lastRound, now time.Time) bool {
	fields := strings.Fields(line)
	if lastRound.IsZero() || len(fields) < 5 {
		return lastRound.IsZero()
	}
	spec := strings.Join(fields[:5], " ")
	if strings.HasPrefix(line, "@") {
		spec = fields[0]
	}
	turns, err := cron.ParseStandard(spec)
	return err == nil && turns.Next(turns.Next(lastRound.In(now.Location()))).Before(now)
}
