package oauth

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"golang.org/x/oauth2"

	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/base/secret"
	"github.com/mcpprep/mcpprep/internal/base/text"
	"github.com/mcpprep/mcpprep/internal/mcpconn"
)

// Options adjusts a login.
type Options struct {
	// Visit is given the page on which the user must consent. It must not wait for that.
	Visit func(page string)
	// Port is the loopback port that the browser comes back to. Zero takes a free one.
	Port int
	// Scopes replace those that the server suggests. Those of an earlier login are kept.
	Scopes []string
	// ClientID and ClientSecret name a client that was registered by hand, for
	// servers without dynamic registration.
	ClientID, ClientSecret string
	// ClientMetadataURL is a client ID metadata document, for servers that take one in place of a registration.
	ClientMetadataURL string
}

// Login takes the user through the authorization code flow and stores the
// tokens. It waits until ctx ends. If it fails, an earlier login stays.
func (s Store) Login(ctx context.Context, target mcpconn.Target, options Options) error {
	if options.Visit == nil {
		return fault.New(fault.Invalid, "usage", "LoginOptions.Visit is nil").WithHint("Pass a function that shows the page to the user.")
	}
	if document, err := url.Parse(options.ClientMetadataURL); options.ClientMetadataURL != "" &&
		(err != nil || document.Scheme != "https" || document.Host == "" || strings.Trim(document.Path, "/") == "") {
		return fault.New(fault.Invalid, "usage", "a client ID metadata document must be at an https URL with a path").
			WithHint("Give one such as https://example.com/mcpprep.json.")
	}
	// Find out that the store is read-only before anyone is asked to consent.
	if err := s.locked(ctx, target.URL, func() error { return nil }); err != nil {
		return err
	}
	earlier, _ := s.load(target.URL) // one that can't be read has no scopes to keep
	granted, err := authorize(ctx, target, options, earlier)
	if fault.HasReason(err, "login-denied") && earlier != nil && len(earlier.Scopes) > 0 {
		err = fault.From(err).WithHint("Log in again, and allow the access. To ask without the earlier login's scopes, log out first.")
	}
	if err != nil {
		return explain(ctx, err, append([]string{options.ClientSecret}, target.Secrets...))
	}
	return s.locked(ctx, target.URL, func() error { return s.save(target.URL, granted) })
}

func authorize(ctx context.Context, target mcpconn.Target, options Options, earlier *grant) (granted grant, err error) {
	callback, err := listen(options.Port, options.Visit)
	if err != nil {
		return granted, err
	}
	defer callback.listener.Close()
	config := options.handlerConfig(callback)
	config.ScopeFilter = func(suggested []string) []string { return options.scopes(suggested, earlier) }
	config.NewTokenSource = func(_ context.Context, client *oauth2.Config, token *oauth2.Token) (oauth2.TokenSource, error) {
		granted = grant{
			AccessToken: token.AccessToken, RefreshToken: token.RefreshToken, Expiry: token.Expiry, Resource: callback.resource,
			TokenURL: client.Endpoint.TokenURL, ClientID: client.ClientID, ClientSecret: client.ClientSecret, AuthStyle: client.Endpoint.AuthStyle,
			Scopes: client.Scopes,
		}
		return oauth2.StaticTokenSource(token), nil
	}
	handler, err := auth.NewAuthorizationCodeHandler(config)
	if err != nil {
		return granted, err
	}
	request, response, err := challenge(ctx, target)
	if err != nil {
		return granted, err
	}
	defer response.Body.Close()
	adoptResource(ctx, request, response)
	if err := handler.Authorize(ctx, request, response); err != nil {
		if !callback.visited && response.StatusCode < http.StatusBadRequest {
			return granted, fault.New(fault.Invalid, "no-login", "the server asks for no login, and offers none").WithHint("Use it as it is.")
		}
		return granted, err
	}
	return granted, nil
}

// scopes adds to an earlier login's, since a server names only what the refused request lacked.
func (o Options) scopes(suggested []string, earlier *grant) []string {
	wanted := o.Scopes
	if len(wanted) == 0 {
		wanted = suggested
	}
	var kept []string
	if earlier != nil {
		if kept = earlier.Scopes; len(kept) == 0 {
			kept = suggested // what a login that recorded none will have asked for
		}
	}
	return append(slices.Clone(kept), slices.DeleteFunc(slices.Clone(wanted), func(scope string) bool { return slices.Contains(kept, scope) })...)
}

func (o Options) handlerConfig(callback *callback) *auth.AuthorizationCodeHandlerConfig {
	config := &auth.AuthorizationCodeHandlerConfig{
		RedirectURL:              callback.url,
		AuthorizationCodeFetcher: callback.fetch,
		RequestRefreshToken:      true,
		AcceptUnadvertisedIss:    true,
		Client:                   newClient(),
		DynamicClientRegistrationConfig: &auth.DynamicClientRegistrationConfig{Metadata: &oauthex.ClientRegistrationMetadata{
			ClientName:              "mcpprep",
			RedirectURIs:            []string{callback.url},
			GrantTypes:              []string{"authorization_code", "refresh_token"},
			ResponseTypes:           []string{"code"},
			TokenEndpointAuthMethod: "none",
		}},
	}
	if o.ClientMetadataURL != "" && o.ClientID == "" {
		config.ClientIDMetadataDocumentConfig = &auth.ClientIDMetadataDocumentConfig{URL: o.ClientMetadataURL}
	}
	if o.ClientID != "" {
		config.PreregisteredClient = &oauthex.ClientCredentials{ClientID: o.ClientID}
		if o.ClientSecret != "" {
			config.PreregisteredClient.ClientSecretAuth = &oauthex.ClientSecretAuth{ClientSecret: o.ClientSecret}
		}
	}
	return config
}

// challenge knocks without a token; the refusal says where to get one.
func challenge(ctx context.Context, target mcpconn.Target) (*http.Request, *http.Response, error) {
	method, body := http.MethodPost, `{"jsonrpc":"2.0","id":1,"method":"initialize","params":`+
		`{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"mcpprep","version":"1"}}}`
	if target.SSE {
		method, body = http.MethodGet, ""
	}
	request, err := http.NewRequestWithContext(ctx, method, target.URL, strings.NewReader(body))
	if err != nil {
		return nil, nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", "application/json, text/event-stream")
	for name, value := range target.Headers {
		request.Header.Set(name, value)
	}
	if request.Header.Get("Authorization") != "" {
		return nil, nil, fault.New(fault.Conflict, "has-authorization", "the server's definition sets an Authorization header, which would be sent instead").
			WithHint("Take that header out with mcpprep configure, then log in.")
	}
	response, err := newClient().Do(request)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return nil, nil, fault.New(fault.Failed, "remote-unreachable", "%s could not be reached (%v)", request.URL.Host, failed.Err).
			WithRetry().WithHint("Check the URL and your network, then try again.")
	}
	// Only the headers matter, and the body may be a stream without end.
	_ = response.Body.Close()
	response.Body = http.NoBody
	if response.StatusCode == http.StatusForbidden {
		response.StatusCode = http.StatusUnauthorized // or the SDK would report success without a token
	}
	// The query is no part of the resource's name, and may hold a secret.
	request.URL.RawQuery, request.URL.Fragment = "", ""
	return request, response, nil
}

func explain(ctx context.Context, err error, secrets []string) error {
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return fault.New(fault.Failed, "login-timeout", "the login was not finished in time").WithRetry().
			WithHint("Log in again. If the browser is on another machine, choose a --port and forward it.")
	}
	if _, known := errors.AsType[*fault.Error](err); known || ctx.Err() != nil {
		return cmp.Or(ctx.Err(), err)
	}
	return fault.New(fault.Failed, "login-failed", "the login failed: %s", text.Line(secret.Mask(err.Error(), secrets), 300)).
		WithHint("If the server doesn't register clients by itself, pass --port with --client-metadata-url, or with the --client-id of one that you register. If it takes an API key, put that in its headers.")
}
