// Package confine limits what a child and its descendants can do, with no container:
// Landlock holds them to given files, and a seccomp filter refuses sockets.
// Nothing of the caller's is limited. A policy is enforced, or the child doesn't start.
package confine

import (
	"encoding/json"
	"fmt"
	"os"
	"syscall"

	"github.com/mcpprep/mcpprep/internal/base/process"
)

const (
	marker = "--mcpprep-confined"
	// cannotRun is a shell's status for a program that it found and couldn't start.
	cannotRun = 126
)

// Policy says what a child and its descendants are denied. The zero value denies nothing.
type Policy struct {
	// Files denies every path that is not beneath one of Read and Write, and what leads to other processes.
	Files bool `json:"files,omitempty"`
	// Read may be read and run, and Write changed too. Both are absolute. A missing path grants nothing.
	Read  []string `json:"read,omitempty"`
	Write []string `json:"write,omitempty"`
	// Frozen directories can't be changed, nor can entries be made in those above them. With Files, only the grants count.
	Frozen []string `json:"frozen,omitempty"`
	// Instead shows, at the path of each key, the directory that is its value. Only Shield knows whether that works here, and only Wrap applies it.
	Instead map[string]string `json:"instead,omitempty"`
	// NoNetwork refuses every socket but unix and netlink ones, loopback's too.
	NoNetwork bool `json:"no_network,omitempty"`
	// NoSockets refuses unix sockets, by which a session's bus or a container engine would run commands outside.
	NoSockets bool `json:"no_sockets,omitempty"`
	// MaxABI, if set, enforces only what a kernel with that version of Landlock can.
	MaxABI int `json:"max_abi,omitempty"`
}

// IsZero reports whether the policy denies nothing.
func (p Policy) IsZero() bool {
	return !p.holdsFiles() && len(p.Instead) == 0 && !p.NoNetwork && !p.NoSockets
}

func (p Policy) holdsFiles() bool { return p.Files || len(p.Frozen) > 0 }

// Wrap returns a command that runs the given one under the policy, or not at all.
// It starts as this program, which then becomes the child.
func (p Policy) Wrap(command process.Command) (process.Command, error) {
	if p.IsZero() {
		return command, nil
	}
	path, err := process.LookPath(command.Path, command.Env, command.Dir)
	if err != nil {
		return command, err
	}
	policy, err := json.Marshal(p)
	if err != nil {
		return command, err
	}
	command.Args = append([]string{marker, string(policy), path}, command.Args...)
	command.Path, err = process.Self()
	return command, err
}

// Taking over in init works in any program that links this package.
func init() { takeOver(marker, Policy.Exec) }

// takeOver makes this process the child, if it was started with the marker.
func takeOver(marker string, become func(p Policy, argv, env []string) error) {
	if len(os.Args) < 4 || os.Args[1] != marker {
		return
	}
	var policy Policy
	err := json.Unmarshal([]byte(os.Args[2]), &policy)
	if err == nil {
		err = become(policy, os.Args[3:], os.Environ())
	}
	fmt.Fprintf(os.Stderr, "mcpprep: starting %s confined: %v\n", os.Args[3], err)
	syscall.Exit(cannotRun)
}
