package link

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/base/wait"
)

const (
	// Some servers send a stream's headers only with its first event.
	listenGrace = 500 * time.Millisecond
	// A server chooses the wait before its stream is opened again, from minRetry up. Failures double it.
	defaultRetry = time.Second
	minRetry     = 100 * time.Millisecond
	maxBackOff   = time.Minute
)

// listen opens the stream on which a Streamable HTTP server says what belongs to
// no call.
func (s *streamable) listen(ctx context.Context) {
	tried := make(chan struct{})
	go s.keepListening(sync.OnceFunc(func() { close(tried) }))
	select {
	case <-tried:
	case <-ctx.Done():
	case <-time.After(listenGrace):
	}
}

// keepListening outlasts a lost network, or it would never hear that the tools have changed.
func (s *streamable) keepListening(tried func()) {
	stream := events{retry: defaultRetry}
	for delay := time.Duration(0); ; {
		response, err := s.openStream(s.life, stream.lastID)
		tried()
		switch {
		case err == nil:
			stream.read(response.Body, s.deliver)
			_ = response.Body.Close()
			delay = stream.retry
		case mayPass(err):
			delay = max(stream.retry, min(2*delay, maxBackOff))
		case stream.lastID != "":
			stream.lastID = "" // the server may no longer have that event
		default:
			return
		}
		if !wait.For(s.life, delay) {
			return
		}
	}
}

// mayPass reports whether a stream that failed so is worth opening again.
func mayPass(err error) bool {
	return slices.ContainsFunc([]string{"remote-unreachable", "remote-disconnected", "remote-unavailable", "login-required"},
		func(reason string) bool { return fault.HasReason(err, reason) })
}

func (s *streamable) openStream(ctx context.Context, lastID string) (*http.Response, error) {
	request, err := s.newRequest(ctx, http.MethodGet, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Accept", eventStream)
	if lastID != "" {
		request.Header.Set("Last-Event-ID", lastID)
	}
	response, err := s.client.Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK || mediaType(response) != eventStream {
		return nil, errors.Join(errors.New("the server offers no stream"), response.Body.Close())
	}
	return response, nil
}
