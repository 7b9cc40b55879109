package repository

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/sideband"
	"github.com/go-git/go-git/v5/plumbing/transport"
	gitdaemon "github.com/go-git/go-git/v5/plumbing/transport/git"
	githttp "github.com/go-git/go-git/v5/plumbing/transport/http"
	gitssh "github.com/go-git/go-git/v5/plumbing/transport/ssh"

	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/base/text"
)

const greetingTimeout = 2 * time.Minute

// Remote is a repository at a URL.
type Remote struct {
	URL    string
	Client *http.Client
	// Login is sent over HTTP, and only to a server that refuses to do without. Over ssh, the agent logs in.
	Login *url.Userinfo
}

// Fetch downloads a commit, without its history where the server allows. The
// objects are kept in scratch, which closing the snapshot closes.
func (r Remote) Fetch(ctx context.Context, want Revision, scratch *os.File) (*Snapshot, error) {
	received := newSpool(scratch)
	snapshot := &Snapshot{objects: received}
	hash, err := r.fetch(ctx, snapshot, want, received)
	if err != nil {
		err = r.explain(cmp.Or(ctx.Err(), err))
	} else {
		err = snapshot.list(ctx, hash)
	}
	if err != nil {
		snapshot.Close()
		return nil, err
	}
	return snapshot, nil
}

func (r Remote) fetch(ctx context.Context, snapshot *Snapshot, want Revision, into *spool) (plumbing.Hash, error) {
	session, advertised, err := r.connect(ctx, nil)
	if password, _ := r.Login.Password(); r.Login != nil && (isRefusal(err) || errors.Is(err, transport.ErrRepositoryNotFound)) {
		session, advertised, err = r.connect(ctx, &githttp.BasicAuth{Username: r.Login.Username(), Password: password})
	}
	if err != nil {
		return plumbing.ZeroHash, err
	}
	defer session.Close()
	refs := maps.Clone(advertised.References)
	if advertised.Head != nil {
		refs["HEAD"] = *advertised.Head
	}
	hash, err := snapshot.choose(want, func(name string) plumbing.Hash { return refs[name] })
	if err != nil {
		return hash, err
	}
	request := newRequest(advertised, hash, snapshot.Ref)
	if len(request.Wants) == 0 {
		return hash, snapshot.unknownRef()
	}
	response, err := session.UploadPack(ctx, request)
	if err != nil && hash.IsZero() && strings.Contains(err.Error(), "not our ref") {
		return hash, snapshot.unknownRef()
	}
	if err != nil {
		return hash, err
	}
	defer response.Close()
	if request.Capabilities.Supports(capability.Sideband64k) {
		return hash, into.receive(sideband.NewDemuxer(sideband.Sideband64k, response))
	}
	return hash, into.receive(response)
}

func (r Remote) connect(ctx context.Context, auth transport.AuthMethod) (transport.UploadPackSession, *packp.AdvRefs, error) {
	endpoint, err := transport.NewEndpoint(r.URL)
	if err != nil {
		return nil, nil, err
	}
	client := githttp.NewClient(r.Client)
	switch endpoint.Protocol {
	case "ssh":
		client, auth = gitssh.DefaultClient, nil
	case "git":
		client, auth = gitdaemon.DefaultClient, nil
	}
	return greet(ctx, func() (transport.UploadPackSession, error) { return client.NewUploadPackSession(endpoint, auth) })
}

// greet opens a session and reads its refs. The ssh and git transports watch no
// context meanwhile, so a silent server is left to a goroutine.
func greet(ctx context.Context, open func() (transport.UploadPackSession, error)) (transport.UploadPackSession, *packp.AdvRefs, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, greetingTimeout, errors.New("it doesn't answer"))
	defer cancel()
	var session transport.UploadPackSession
	var advertised *packp.AdvRefs
	done := make(chan error)
	go func() {
		var err error
		if session, err = open(); err == nil {
			if advertised, err = session.AdvertisedReferencesContext(ctx); err != nil {
				session.Close()
			}
		}
		select {
		case done <- err:
		case <-ctx.Done():
			if err == nil {
				session.Close()
			}
		}
	}()
	select {
	case err := <-done:
		return session, advertised, err
	case <-ctx.Done():
		return nil, nil, context.Cause(ctx)
	}
}

// newRequest asks for one commit if it can. Most servers hand out only what a
// ref points at, so any other commit has to be found in the whole history.
func newRequest(advertised *packp.AdvRefs, hash plumbing.Hash, ref string) *packp.UploadPackRequest {
	offers := advertised.Capabilities.Supports
	request := packp.NewUploadPackRequest()
	for _, wanted := range []capability.Capability{capability.Sideband64k, capability.OFSDelta, capability.NoProgress, capability.Shallow} {
		if offers(wanted) {
			_ = request.Capabilities.Set(wanted) // It fails only for a capability that takes arguments.
		}
	}
	for name, tip := range advertised.References {
		if strings.HasPrefix(name, "refs/heads/") || strings.HasPrefix(name, "refs/tags/") {
			request.Wants = append(request.Wants, tip)
		}
	}
	if hash.IsZero() && plumbing.IsHash(ref) && (offers(capability.AllowReachableSHA1InWant) || slices.Contains(request.Wants, plumbing.NewHash(ref))) {
		hash = plumbing.NewHash(ref)
	}
	if !hash.IsZero() {
		request.Wants = []plumbing.Hash{hash}
		if offers(capability.Shallow) {
			request.Depth = packp.DepthCommits(1)
		}
	}
	return request
}

func isRefusal(err error) bool {
	return errors.Is(err, transport.ErrAuthenticationRequired) || errors.Is(err, transport.ErrAuthorizationFailed)
}

// explain leaves out the server's own words where it can: they may be a whole web page.
func (r Remote) explain(err error) error {
	const useToken = "For a private repository, put a token in a variable and name it with --token-env, or use an ssh URL."
	message := text.Line(err.Error(), 200)
	_, isFault := errors.AsType[*fault.Error](err)
	_, isLocal := errors.AsType[*os.PathError](err)
	switch {
	case strings.Contains(message, "knownhosts") || strings.Contains(message, "known_hosts"):
		return fault.New(fault.Failed, "unknown-host-key", "can't trust the host of %s: %s", r.URL, message).
			WithHint("Connect once with ssh, which checks and records the host's key.")
	case isFault, isLocal, errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		return err
	case isRefusal(err) && r.Login != nil:
		return fault.New(fault.Failed, "login-refused", "%s refused the login", r.URL).
			WithHint("Check that the token is current, and that it may read this repository.")
	case isRefusal(err):
		return fault.New(fault.Failed, "login-refused", "%s needs a login, or doesn't exist", r.URL).WithHint(useToken)
	case strings.Contains(message, "SSH agent"), strings.Contains(message, "unable to authenticate"):
		return fault.New(fault.Failed, "login-refused", "can't log in to %s: %s", r.URL, message).
			WithHint("Add your key to ssh-agent with ssh-add, or use the repository's https URL.")
	case errors.Is(err, transport.ErrRepositoryNotFound):
		return fault.New(fault.NotFound, "unknown-repository", "there is no repository at %s", r.URL).WithHint("Check the URL. " + useToken)
	case errors.Is(err, transport.ErrEmptyRemoteRepository):
		return fault.New(fault.NotFound, "no-server", "%s has no commits", r.URL).WithHint("Check the URL.")
	}
	return fault.New(fault.Failed, "source-unreachable", "can't fetch %s: %s", r.URL, message).WithRetry().
		WithHint("Check the URL and your connection, then try again.")
}
