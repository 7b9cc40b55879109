package python

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/pelletier/go-toml/v2"
	"golang.org/x/sync/errgroup"

	"github.com/mcpprep/mcpprep/installations/internal/build"
	"github.com/mcpprep/mcpprep/installations/internal/tool"
	"github.com/mcpprep/mcpprep/internal/base/text"
)

// uvClient uses uv, whose locks suit every system.
type uvClient struct {
	uv     tool.Tool
	policy filePolicy
}

func (c uvClient) using(python string) uvClient {
	c.uv.After = []string{"--python", python, "--no-python-downloads", "--color=never", "--no-progress"}
	return c
}

func (c uvClient) createVenv(ctx context.Context, dir string) (pythonClient, error) {
	return c.using(venvPython(dir)), c.uv.Run(ctx, "venv", "--no-project", filepath.Join(dir, venvDir))
}

// uvRelease is a package in a pylock.toml (PEP 751).
type uvRelease struct {
	Version string
	Wheels  []struct {
		URL      string
		Uploaded time.Time `toml:"upload-time"`
	}
}

// locate asks where the wheels are that suit this system.
func (c uvClient) locate(ctx context.Context, args ...string) ([]uvRelease, error) {
	answer, err := c.uv.Ask(ctx, append([]string{"pip", "compile", "--no-deps", "--no-header", "--format=pylock.toml"}, args...)...)
	if err != nil {
		return nil, err
	}
	var pylock struct{ Packages []uvRelease }
	if err := toml.Unmarshal(answer, &pylock); err != nil {
		return nil, fmt.Errorf("reading uv's answer: %w", err)
	}
	return pylock.Packages, nil
}

func (c uvClient) newest(ctx context.Context, requirement string) (build.Release, error) {
	c.uv.Stdin = requirement
	args := append(c.policy.resolveFlags("--exclude-newer"), "--resolution=highest", "-")
	found, err := c.locate(ctx, append(args, "--refresh")...)
	if tool.Said(err, "cannot be used with `--refresh`") { // The user has set uv offline.
		found, err = c.locate(ctx, args...)
	}
	if err != nil {
		return build.Release{}, err
	}
	if len(found) != 1 || len(found[0].Wheels) == 0 {
		return build.Release{}, fmt.Errorf("uv chose no one release for %s", requirement)
	}
	return build.Release{Version: found[0].Version, Published: found[0].Wheels[0].Uploaded.UTC()}, nil
}

func (c uvClient) resolve(ctx context.Context, requirements, constraints string) (lock pythonLock, warning string, err error) {
	c.uv.Dir = filepath.Dir(constraints)
	args := slices.Concat(
		[]string{"pip", "compile", "--generate-hashes", "--no-header", "--no-annotate", "--no-emit-index-url", "--no-emit-find-links"},
		c.policy.resolveFlags("--exclude-newer"),
		// uv splits this flag's value at spaces, so it is relative; --project keeps the search for settings away from there.
		[]string{"--project", tool.Nowhere, "--constraint", filepath.Base(constraints), requirements})
	answer, err := c.uv.Ask(ctx, append(args, "--universal")...)
	if tool.Said(err, "No solution found") { // A mirror may lack what only other systems need.
		answer, err = c.uv.Ask(ctx, append(args, "--no-universal")...)
		warning = "the dependencies could be resolved for this system only, so the lock may not suit others"
	}
	if err == nil {
		lock, err = parseLock(string(answer))
	}
	return lock, warning, err
}

func (c uvClient) install(ctx context.Context, lock, wheelhouse string) error {
	if wheelhouse != "" { // uv would read a # in a plain path as the start of a fragment.
		wheelhouse = (&url.URL{Scheme: "file", Path: wheelhouse}).String()
	}
	// Sealing makes files read-only, so they must not be links into uv's cache.
	return c.uv.Run(ctx, slices.Concat(
		[]string{"pip", "install", "--link-mode=copy", "--compile-bytecode"}, c.policy.installFlags(lock, wheelhouse))...)
}

func (c uvClient) buildWheel(ctx context.Context, project, out string) error {
	return c.uv.Run(ctx, "build", "--wheel", "--out-dir", out, project)
}

const (
	parallelDownloads = 8
	maxWheel          = 2 << 30
)

// download fetches the wheels that uv chose, so that an installation can be rebuilt without the index. uv has no
// command for that, its cache keeps them only unpacked, and pip may be absent. uv checks their digests on installing.
func (c uvClient) download(ctx context.Context, lock, dir string) error {
	found, err := c.locate(ctx, append(c.policy.buildFlags(), lock)...)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	downloads, ctx := errgroup.WithContext(ctx)
	downloads.SetLimit(parallelDownloads)
	for _, release := range found {
		for _, wheel := range release.Wheels {
			downloads.Go(func() error { return fetchWheel(ctx, wheel.URL, dir) })
		}
	}
	return downloads.Wait()
}

func fetchWheel(ctx context.Context, address, dir string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return err
	}
	request.URL.User = cmp.Or(request.URL.User, indexLogin(request.URL))
	client := http.DefaultClient
	if request.URL.Scheme == "file" { // from a directory in the user's find-links
		client = &http.Client{Transport: http.NewFileTransport(http.Dir("/"))}
	}
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return errors.New(response.Status)
	}
	file, err := os.Create(filepath.Join(dir, path.Base(request.URL.Path)))
	if err != nil {
		return err
	}
	_, err = io.Copy(file, io.LimitReader(response.Body, maxWheel))
	return errors.Join(err, file.Close())
}

// indexLogin returns the credentials that uv's variables give for the same server.
func indexLogin(file *url.URL) *url.Userinfo {
	for _, variable := range []string{"UV_DEFAULT_INDEX", "UV_INDEX", "UV_INDEX_URL", "UV_EXTRA_INDEX_URL"} {
		for entry := range strings.FieldsSeq(os.Getenv(variable)) {
			name, address, named := strings.Cut(entry, "=")
			if !named || !text.IsWord(name, "._-") {
				name, address = "", entry
			}
			index, err := url.Parse(address)
			if err != nil || index.Scheme != file.Scheme || index.Host != file.Host {
				continue
			}
			if login := cmp.Or(namedLogin(name), index.User); login != nil {
				return login
			}
		}
	}
	return nil
}

// namedLogin returns the credentials of an index that was given as NAME=URL.
func namedLogin(index string) *url.Userinfo {
	prefix := "UV_INDEX_" + strings.ToUpper(strings.NewReplacer("-", "_", ".", "_").Replace(index))
	user, password := os.Getenv(prefix+"_USERNAME"), os.Getenv(prefix+"_PASSWORD")
	if user == "" && password == "" {
		return nil
	}
	return url.UserPassword(user, password)
}
