// Package redisserver runs a real Redis for a test, on a free loopback port.
package redisserver

import (
	"bufio"
	"net"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/mcpprep/mcpprep/internal/dev/testkit"
)

// Server is a Redis that ends with its test.
type Server struct {
	// Address is 127.0.0.1:PORT.
	Address string

	t       Owner
	program string
	args    []string
	dir     string
	process *exec.Cmd
}

// Owner is a test or a script.
type Owner interface {
	Fatalf(format string, args ...any)
	Cleanup(func())
}

// Start starts a Redis that keeps nothing on disk, unless options such as "--appendonly", "yes" say so.
// In options, {port} stands for its port.
func Start(t testing.TB, options ...string) *Server {
	t.Helper()
	testkit.Need(t, "redis-server")
	return StartIn(t, t.TempDir(), options...)
}

// StartIn is Start with a directory for the server's files.
func StartIn(t Owner, dir string, options ...string) *Server {
	return StartProgram(t, "redis-server", dir, options...)
}

// StartProgram is StartIn with a choice of server, such as valkey-server.
func StartProgram(t Owner, program, dir string, options ...string) *Server {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatalf("starting Redis: %v", err)
	}
	port := strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
	_ = listener.Close()
	server := &Server{Address: listener.Addr().String(), t: t, program: program, dir: dir}
	for _, option := range append([]string{"--bind", "127.0.0.1", "--port", port, "--save", ""}, options...) {
		server.args = append(server.args, strings.ReplaceAll(option, "{port}", port))
	}
	t.Cleanup(server.Kill)
	server.Restart()
	return server
}

// URL is the server's address as a queue.
func (s *Server) URL() string { return "redis://" + s.Address }

// Kill ends the server with SIGKILL.
func (s *Server) Kill() {
	if s.process != nil {
		_ = s.process.Process.Kill()
		_ = s.process.Wait()
		s.process = nil
	}
}

// Restart kills the server if it runs, and starts it with the same port and directory.
func (s *Server) Restart() {
	s.Kill()
	process := exec.Command(s.program, s.args...)
	process.Dir, process.Env = s.dir, []string{"HOME=" + s.dir, "PATH=" + os.Getenv("PATH")}
	output, err := process.StdoutPipe()
	if err == nil {
		err = process.Start()
	}
	if err != nil {
		s.t.Fatalf("starting Redis: %v", err)
	}
	s.process = process
	var said []string
	for lines := bufio.NewScanner(output); lines.Scan(); {
		if said = append(said, lines.Text()); strings.Contains(lines.Text(), "Ready to accept connections") {
			go func() {
				for lines.Scan() {
					continue // a full pipe would block the server
				}
			}()
			return
		}
	}
	s.t.Fatalf("%s didn't start:\n%s", s.program, strings.Join(said, "\n"))
}
