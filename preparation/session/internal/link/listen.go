package link

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"net/http"
	"sync"
	"time"
)

const (
	// Some servers send a stream's headers only with its first event.
	listenGrace   = 500 * time.Millisecond
	relistenDelay = time.Second
)

// listen opens the stream on which a Streamable HTTP server says what belongs to
// no call. The SDK's transport does so only for the SDK's own client.
func (r *remote) listen(ctx context.Context) {
	opened := make(chan struct{})
	go func() {
		signal := sync.OnceFunc(func() { close(opened) })
		defer signal()
		for r.follow(signal) {
			select {
			case <-time.After(relistenDelay):
			case <-r.life.Done():
				return
			}
		}
	}()
	select {
	case <-opened:
	case <-ctx.Done():
	case <-time.After(listenGrace):
	}
}

// follow reads the stream to its end, and reports whether the server offers one.
func (r *remote) follow(opened func()) bool {
	request, err := http.NewRequestWithContext(r.life, http.MethodGet, r.endpoint.URL, nil)
	if err != nil {
		return false
	}
	request.Header.Set("Accept", eventStream)
	if id := r.conn.SessionID(); id != "" {
		request.Header.Set(sessionHeader, id)
	}
	response, err := r.client.Do(request)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK || mediaType(response) != eventStream {
		return false
	}
	opened()
	r.deliverEvents(response.Body)
	return true
}

func (r *remote) deliverEvents(stream io.Reader) {
	lines := bufio.NewScanner(stream)
	lines.Buffer(nil, maxMessageBytes)
	var data []byte
	for lines.Scan() {
		if value, ok := bytes.CutPrefix(lines.Bytes(), []byte("data:")); ok {
			data = append(append(data, value...), '\n')
		}
		if len(lines.Bytes()) > 0 {
			continue
		}
		if message := decode(bytes.TrimSpace(data)); message != nil {
			r.deliver(message)
		}
		data = nil
	}
}
