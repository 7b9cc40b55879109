// Package wait sleeps as long as a context allows.
package wait

import (
	"context"
	"time"
)

// For reports whether the whole duration passed before ctx ended.
func For(ctx context.Context, duration time.Duration) bool {
	select {
	case <-time.After(duration):
		return true
	case <-ctx.Done():
		return false
	}
}
