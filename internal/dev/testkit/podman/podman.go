// Package podman gives a test a real podman that keeps everything in one directory, and a registry on loopback.
package podman

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/mcpprep/mcpprep/internal/dev/testkit"
)

// Engine is a configured podman and its running registry.
type Engine struct {
	// Registry is 127.0.0.1:PORT.
	Registry string
	// Bin is the directory to put first on PATH, and Env the settings that go with it.
	Bin string
	Env []string

	dir, home string
	registry  *exec.Cmd
}

// Start sets an engine up in dir, for commands whose HOME is home, and proves that it runs a container.
func Start(dir, home string) (*Engine, error) {
	e := &Engine{dir: dir, home: home, Bin: filepath.Join(dir, "bin")}
	for _, step := range []func() error{e.serve, e.configure, e.build, e.try} {
		if err := step(); err != nil {
			e.Close()
			return nil, err
		}
	}
	return e, nil
}

// Close removes the containers and images, and ends the registry.
func (e *Engine) Close() {
	if e.Env != nil {
		_ = e.podman("rm", "--all", "--force", "--time=0")
		_ = e.podman("rmi", "--all", "--force")
		if os.Geteuid() != 0 {
			_ = e.podman("system", "migrate") // ends the process that holds its user namespace
		}
	}
	if e.registry != nil {
		_, _ = e.registry.Process.Kill(), e.registry.Wait()
	}
}

// Push publishes the server as NAME:TAG with some variables, and leaves no copy in the engine.
// As most published images are, it is a list with one image for each processor, and it returns that list's digest.
func (e *Engine) Push(reference string, variables ...string) (string, error) {
	sumFile := filepath.Join(e.dir, "digest")
	steps := [][]string{{"manifest", "create", "list"}}
	for _, arch := range []string{"amd64", "arm64"} {
		steps = append(steps, e.importing(arch, append(variables, "ARCH="+arch), "--arch", arch),
			[]string{"manifest", "add", "list", "containers-storage:localhost/" + arch})
	}
	for _, step := range append(steps,
		[]string{"manifest", "push", "--all", "--rm", "--digestfile", sumFile, "list", "docker://" + e.Registry + "/" + reference},
		[]string{"rmi", "localhost/amd64", "localhost/arm64"},
	) {
		if err := e.podman(step...); err != nil {
			return "", err
		}
	}
	sum, err := os.ReadFile(sumFile)
	return string(sum), err
}

func (e *Engine) importing(name string, variables []string, flags ...string) []string {
	args := append([]string{"import", "--change", `ENTRYPOINT ["/server"]`}, flags...)
	for _, pair := range variables {
		args = append(args, "--change", "ENV "+pair)
	}
	return append(args, filepath.Join(e.dir, "image.tar"), "localhost/"+name)
}

// find prefers what .ci/programs fetched. It returns "" for a program that isn't there.
func find(program string) string {
	fetched, _ := exec.LookPath(filepath.Join(testkit.Root(), ".tools", "podman", "bin", program))
	installed, _ := exec.LookPath(program)
	return cmp.Or(fetched, installed)
}

func (e *Engine) write(files map[string]string) error {
	for path, content := range files {
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return err
		}
		if err := os.WriteFile(path, []byte(content), 0o700); err != nil {
			return err
		}
	}
	return nil
}

func (e *Engine) serve() error {
	for _, program := range []string{"podman", "docker-registry", "conmon", "runc", "catatonit"} {
		if find(program) == "" {
			return fmt.Errorf("%s is not installed", program)
		}
	}
	config := filepath.Join(e.dir, "registry.yml")
	settings := "version: 0.1\nstorage: {filesystem: {rootdirectory: %q}}\nhttp: {addr: '127.0.0.1:0'}\n"
	if err := e.write(map[string]string{config: fmt.Sprintf(settings, filepath.Join(e.dir, "registry"))}); err != nil {
		return err
	}
	registry := exec.Command(find("docker-registry"), "serve", config)
	registry.Env = []string{"HOME=" + e.dir}
	log, err := registry.StderrPipe()
	if err == nil {
		err = registry.Start()
	}
	if err != nil {
		return err
	}
	e.registry = registry
	listening := regexp.MustCompile(`listening on (127\.0\.0\.1:\d+)`)
	var said []string
	for lines := bufio.NewScanner(log); lines.Scan(); said = append(said, lines.Text()) {
		if found := listening.FindStringSubmatch(lines.Text()); found != nil {
			e.Registry = found[1]
			go func() { _, _ = io.Copy(io.Discard, log) }() // a full pipe would block it
			return nil
		}
	}
	return fmt.Errorf("the registry didn't start:\n%s", strings.Join(said, "\n"))
}

// These settings need no systemd, network or overlay file system, so they work inside a container too.
const (
	containersConf = `[containers]
netns = "none"
log_driver = "k8s-file"
init_path = "{catatonit}"
default_ulimits = ["nofile=1024:1024", "nproc=1024:1024"]
[network]
network_config_dir = "{dir}/networks"
[engine]
runtime = "runc"
cgroup_manager = "cgroupfs"
events_logger = "none"
lock_type = "file"
tmp_dir = "{dir}/run/libpod"
image_copy_tmp_dir = "{dir}/run"
conmon_path = ["{conmon}"]
[engine.runtimes]
runc = ["{dir}/bin/runc"]
`
	storageConf = `[storage]
driver = "vfs"
graphroot = "{dir}/storage"
rootless_storage_path = "{dir}/storage"
runroot = "{dir}/run"
`
	registriesConf = `unqualified-search-registries = ["{registry}"]
[[registry]]
location = "{registry}"
insecure = true
`
	// No setting moves root's cache of layers out of /var/lib.
	podmanScript = `#!/bin/sh
[ "$(id -u)" != 0 ] || exec unshare -m sh -c 'mount --bind "{dir}/var" /var/lib && exec "$0" "$@"' "{podman}" "$@"
exec "{podman}" "$@"
`
)

func (e *Engine) configure() error {
	fill := strings.NewReplacer("{dir}", e.dir, "{registry}", e.Registry,
		"{podman}", find("podman"), "{runc}", find("runc"), "{conmon}", find("conmon"), "{catatonit}", find("catatonit")).Replace
	e.Env = []string{
		fill("CONTAINERS_CONF={dir}/containers.conf"), fill("CONTAINERS_STORAGE_CONF={dir}/storage.conf"),
		fill("CONTAINERS_REGISTRIES_CONF={dir}/registries.conf"), fill("XDG_RUNTIME_DIR={dir}/run"),
		fill("DOCKER_HOST=unix://{dir}/none.sock"), // keeps a Docker client from this machine's engine
	}
	return e.write(map[string]string{
		fill("{dir}/containers.conf"):                           fill(containersConf),
		fill("{dir}/storage.conf"):                              fill(storageConf),
		fill("{dir}/registries.conf"):                           fill(registriesConf),
		fill("{dir}/bin/podman"):                                fill(podmanScript),
		fill("{dir}/bin/runc"):                                  fill("#!/bin/sh\nexec \"{runc}\" --root \"{dir}/run/runc\" \"$@\"\n"),
		fill("{dir}/var/.keep"):                                 "",
		fill("{dir}/run/.keep"):                                 "",
		filepath.Join(e.home, ".config/containers/policy.json"): `{"default": [{"type": "insecureAcceptAnything"}]}`,
	})
}

func (e *Engine) build() error {
	build := exec.Command("go", "build", "-ldflags", "-s -w", "-o", e.dir, "./internal/dev/testkit/podman/server")
	build.Dir = testkit.Root()
	if err := run(build); err != nil {
		return err
	}
	return run(exec.Command("tar", "-C", e.dir, "--owner=0", "--group=0", "-cf", filepath.Join(e.dir, "image.tar"), "server"))
}

func (e *Engine) try() error {
	if err := e.podman(e.importing("trial", nil)...); err != nil {
		return err
	}
	return e.podman("run", "--rm", "--init", "--pull=never", "localhost/trial")
}

func (e *Engine) podman(args ...string) error {
	command := exec.Command(filepath.Join(e.Bin, "podman"), args...)
	command.Env = append([]string{"HOME=" + e.home, "PATH=" + os.Getenv("PATH")}, e.Env...)
	return run(command)
}

func run(command *exec.Cmd) error {
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", command, err, output)
	}
	return nil
}
