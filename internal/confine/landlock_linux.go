package confine

import (
	"cmp"
	"fmt"
	"os"
	"syscall"

	"github.com/landlock-lsm/go-landlock/landlock"
	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
)

const (
	readRights = ll.AccessFSExecute | ll.AccessFSReadFile | ll.AccessFSReadDir
	// A device node would be a way to the whole disk.
	writeRights = ^landlock.AccessFSSet(ll.AccessFSMakeChar | ll.AccessFSMakeBlock)
	// fileRights are all that a rule for a single file may name.
	fileRights = ll.AccessFSExecute | ll.AccessFSReadFile | ll.AccessFSWriteFile | ll.AccessFSTruncate | ll.AccessFSIoctlDev | ll.AccessFSResolveUnix
)

func (p Policy) abi() (int, error) {
	abi, err := ll.LandlockGetABIVersion()
	if err != nil {
		return 0, fmt.Errorf("this kernel has no Landlock, which needs Linux 5.13 and landlock among its security modules (%w)", err)
	}
	return min(abi, cmp.Or(p.MaxABI, abi)), nil
}

// restrictFiles chooses the rights itself: the library's best effort enforces nothing on ABI 1 once a rule allows renames.
func (p Policy) restrictFiles() error {
	abi, err := p.abi()
	if err != nil {
		return err
	}
	// Later versions add only rules for ports, and the network is the filter's affair.
	versions := []landlock.Config{landlock.V1, landlock.V2, landlock.V3, landlock.V4, landlock.V5, landlock.V6, landlock.V7, landlock.V8, landlock.V9}
	known := versions[min(abi, len(versions))-1]
	config := landlock.Config{HandledAccessFS: known.HandledAccessFS, Scoped: known.Scoped}
	if !p.Files {
		p.Read, p.Write, config.Scoped = []string{"/"}, around("/", allWithoutLinks(p.Frozen)), 0
	}
	rules := append(allow(p.Read, readRights), allow(p.Write, writeRights&config.HandledAccessFS)...)
	ruleset, flags, err := config.NewRulesetFD(rules...)
	if err != nil {
		return err
	}
	defer syscall.Close(ruleset)
	return ll.LandlockRestrictSelf(ruleset, flags)
}

func allow(paths []string, rights landlock.AccessFSSet) (rules []landlock.Rule) {
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			rules = append(rules, landlock.PathAccess(rights, path).IgnoreIfMissing())
		} else if err == nil {
			rules = append(rules, landlock.PathAccess(rights&fileRights, path).IgnoreIfMissing())
		}
	}
	return rules
}

// Gaps lists what the policy means to deny, or to allow, and this kernel can't.
func (p Policy) Gaps() (gaps []string) {
	abi, err := p.abi()
	if !p.Files || err != nil {
		return nil
	}
	for _, gap := range []struct {
		open bool
		text string
	}{
		{abi < 2, "it can't move a file to another directory, even where it may write (Linux 5.19 allows that)"},
		{abi < 3, "it can empty any file of yours (Linux 6.2 denies that)"},
		{abi < 5, "it can control the devices that it may read (Linux 6.10 denies that)"},
		{abi < 6, "it can signal your other processes (Linux 6.12 denies that)"},
		{abi < 6 && !p.NoSockets, "it can reach abstract sockets, such as X11's (Linux 6.12 denies that)"},
		{abi < 9 && !p.NoSockets, "it can reach every named socket, and so run commands outside by the session bus or Docker (Linux 7.1 denies that)"},
	} {
		if gap.open {
			gaps = append(gaps, gap.text)
		}
	}
	return gaps
}
