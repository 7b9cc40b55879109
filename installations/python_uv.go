package installations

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
)

const (
	parallelDownloads = 8
	maxWheel          = 2 << 30
)

// uvClient uses uv, whose locks suit every system.
type uvClient struct {
	uv     tool
	policy pythonPolicy
}

func (c uvClient) using(python string) uvClient {
	c.uv.after = []string{"--python", python, "--no-python-downloads", "--color=never", "--no-progress"}
	return c
}

func (c uvClient) createVenv(ctx context.Context, dir string) (pythonClient, error) {
	return c.using(venvPython(dir)), c.uv.without("UV_VENV_SEED").run(ctx, "venv", "--no-project", filepath.Join(dir, venvDir))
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
	answer, err := c.uv.ask(ctx, append([]string{"pip", "compile", "--no-deps", "--no-header", "--format=pylock.toml"}, args...)...)
	if err != nil {
		return nil, err
	}
	var pylock struct{ Packages []uvRelease }
	if err := toml.Unmarshal(answer, &pylock); err != nil {
		return nil, fmt.Errorf("reading uv's answer: %w", err)
	}
	return pylock.Packages, nil
}

func (c uvClient) newest(ctx context.Context, requirement string) (Release, error) {
	c.uv.stdin = requirement
	found, err := c.locate(ctx, append(c.policy.resolveFlags("--exclude-newer"), "--refresh", "-")...)
	if err != nil {
		return Release{}, err
	}
	if len(found) != 1 || len(found[0].Wheels) == 0 {
		return Release{}, fmt.Errorf("uv chose no one release for %s", requirement)
	}
	return Release{found[0].Version, found[0].Wheels[0].Uploaded.UTC()}, nil
}

func (c uvClient) resolve(ctx context.Context, requirements, constraints string, warn warner) (pythonLock, error) {
	c.uv.dir = filepath.Dir(constraints)
	args := slices.Concat(
		[]string{"pip", "compile", "--generate-hashes", "--no-header", "--no-annotate", "--no-emit-index-url", "--no-emit-find-links"},
		c.policy.resolveFlags("--exclude-newer"),
		// uv splits this flag's value at spaces, so it is relative; --project keeps the search for settings away from there.
		[]string{"--project", nowhere, "--constraint", filepath.Base(constraints), requirements})
	answer, err := c.uv.ask(ctx, append(args, "--universal")...)
	if said(err, "No solution found") { // A mirror may lack what only other systems need.
		answer, err = c.uv.ask(ctx, append(args, "--no-universal")...)
		warn("the dependencies could be resolved for this system only, so the lock may not suit others")
	}
	if err != nil {
		return nil, err
	}
	return parsePythonLock(string(answer))
}

// download fetches the wheels itself, since uv keeps only unpacked ones. Their digests are checked on installing.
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
	for _, name := range []string{"UV_DEFAULT_INDEX", "UV_INDEX", "UV_INDEX_URL", "UV_EXTRA_INDEX_URL"} {
		for address := range strings.FieldsSeq(os.Getenv(name)) {
			if index, err := url.Parse(address); err == nil && index.User != nil && index.Scheme == file.Scheme && index.Host == file.Host {
				return index.User
			}
		}
	}
	return nil
}

func (c uvClient) install(ctx context.Context, lock, wheelhouse string) error {
	if wheelhouse != "" { // uv would read a # in a plain path as the start of a fragment.
		wheelhouse = (&url.URL{Scheme: "file", Path: wheelhouse}).String()
	}
	// Sealing makes files read-only, so they must not be links into uv's cache.
	return c.uv.run(ctx, slices.Concat(
		[]string{"pip", "install", "--link-mode=copy", "--compile-bytecode"}, installFlags(lock, wheelhouse), c.policy.buildFlags())...)
}

func (c uvClient) buildWheel(ctx context.Context, project, out string) error {
	return c.uv.run(ctx, "build", "--wheel", "--out-dir", out, project)
}
