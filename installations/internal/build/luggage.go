package build

import "github.com/mcpprep/mcpprep/internal/base/fault"

// Luggage is what an installation needs on another machine, besides its files.
type Luggage struct {
	// Artifacts are wheels, or a bundle.
	Artifacts []string
	// SameSystem asks for this operating system and processor, and SameABI also for a runtime like this one.
	SameSystem, SameABI bool
}

// NotPackable is the reason of Unpackable's errors.
const NotPackable = "not-packable"

// Unpackable says why an installation can't go into a pack.
func Unpackable(format string, args ...any) *fault.Error {
	return fault.New(fault.Unsupported, NotPackable, format, args...).WithHint("Leave it out of the pack, and install it there.")
}

// RebuildHint is the way out where an earlier release didn't keep what a pack needs.
const RebuildHint = "Build it again with mcpprep refresh, then pack it."
