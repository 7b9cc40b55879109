package gateway

import (
	"context"
	"sync"
)

const (
	maxOutboxBytes = 1 << 20
	// letterOverhead makes many empty letters fill an outbox too.
	letterOverhead = 64
)

// outbox delivers in order without making the sender wait, and drops what a
// slow reader has no room for. An empty one has no goroutine.
type outbox struct {
	mu      sync.Mutex
	letters []letter
	bytes   int
	emptied chan struct{} // nil while empty
}

type letter struct {
	bytes   int
	deliver func()
}

// post reports whether there was room.
func (o *outbox) post(bytes int, deliver func()) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.bytes >= maxOutboxBytes {
		return false
	}
	o.letters = append(o.letters, letter{bytes + letterOverhead, deliver})
	o.bytes += bytes + letterOverhead
	if o.emptied == nil {
		o.emptied = make(chan struct{})
		go o.work()
	}
	return true
}

func (o *outbox) work() {
	o.mu.Lock()
	defer o.mu.Unlock()
	for len(o.letters) > 0 {
		next := o.letters[0]
		o.letters = o.letters[1:]
		o.mu.Unlock()
		next.deliver()
		o.mu.Lock()
		o.bytes -= next.bytes
	}
	close(o.emptied)
	o.letters, o.emptied = nil, nil
}

// drain waits until all that was posted has been delivered.
func (o *outbox) drain(ctx context.Context) {
	o.mu.Lock()
	emptied := o.emptied
	o.mu.Unlock()
	if emptied != nil {
		select {
		case <-emptied:
		case <-ctx.Done():
		}
	}
}
