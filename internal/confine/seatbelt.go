package confine

import (
	"fmt"
	"strings"

	"github.com/mcpprep/mcpprep/internal/base/disk"
)

// This is macOS's side of a policy. It is built everywhere so that tests can read it, and has never been run on a Mac.

// seatbeltBase is what any program needs there. The keychain, the pasteboard, launchd's
// and Apple Events' services are left out: by those a program acts outside.
const seatbeltBase = `(deny default)
(allow process-fork)
(allow process-info* signal (target same-sandbox))
(allow sysctl-read file-read-metadata ipc-posix-sem)
(allow file-read-data (literal "/"))
(allow file-read* file-write-data (subpath "/dev/fd"))
(allow file-read* file-map-executable process-exec
  (subpath "/System/Library") (subpath "/System/Cryptexes") (subpath "/System/Volumes/Preboot/Cryptexes")
  (subpath "/Library/Apple") (subpath "/Library/Developer") (subpath "/Library/Frameworks") (subpath "/Applications/Xcode.app")
  (subpath "/private/var/db/dyld") (subpath "/private/var/db/timezone") (subpath "/private/var/select"))
(allow mach-lookup
  (global-name "com.apple.system.opendirectoryd.libinfo") (global-name "com.apple.system.logger")
  (global-name "com.apple.system.notification_center") (global-name "com.apple.bsd.dirhelper"))
(allow system-socket network*)
`

const seatbeltOnline = `(allow network-outbound (literal "/private/var/run/mDNSResponder"))
(allow mach-lookup
  (global-name "com.apple.SystemConfiguration.configd") (global-name "com.apple.SystemConfiguration.DNSConfiguration")
  (global-name "com.apple.trustd") (global-name "com.apple.trustd.agent"))
`

// SeatbeltArgs returns the arguments with which macOS's sandbox-exec applies the policy.
// Paths are parameters, so that no name can be read as a rule. Of two rules that match, the later wins.
func (p Policy) SeatbeltArgs() (args []string) {
	var profile strings.Builder
	rule := func(operations, prefix string, paths []string) {
		for i, path := range paths {
			path = disk.Real(path) // Seatbelt sees /tmp as /private/tmp.
			args = append(args, "-D", fmt.Sprintf("%s%d=%s", prefix, i, path))
			fmt.Fprintf(&profile, "(%s (subpath (param \"%s%d\")))\n", operations, prefix, i)
		}
	}
	profile.WriteString("(version 1)\n")
	if p.Files {
		profile.WriteString(seatbeltBase)
		rule("allow file-read* file-map-executable process-exec", "READ", p.Read)
		rule("allow file-read* file-map-executable process-exec file-write*", "WRITE", p.Write)
	} else {
		profile.WriteString("(allow default)\n")
		rule("deny file-write*", "FROZEN", p.Frozen)
	}
	if p.NoSockets {
		profile.WriteString("(deny network-bind (local unix-socket))\n(deny network-outbound (remote unix-socket))\n")
	}
	if p.NoNetwork {
		profile.WriteString("(deny network-bind network-inbound (local ip))\n(deny network-outbound (remote ip) (literal \"/private/var/run/mDNSResponder\"))\n")
	} else {
		profile.WriteString(seatbeltOnline)
	}
	return append(args, "-p", profile.String())
}
