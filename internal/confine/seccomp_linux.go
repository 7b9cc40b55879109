package confine

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Offsets in the kernel's seccomp_data. An argument's low half comes first on these processors.
const (
	callNumber     = 0
	architecture   = 4
	firstArgument  = 16
	secondArgument = 24
	// x32 marks the calls of another convention that shares x86-64's architecture.
	x32 = 0x40000000
)

type filter = []unix.SockFilter

func nativeArchitecture() uint32 {
	switch runtime.GOARCH {
	case "amd64":
		return unix.AUDIT_ARCH_X86_64
	case "arm64":
		return unix.AUDIT_ARCH_AARCH64
	}
	return 0
}

func checkFilters() error {
	if nativeArchitecture() == 0 {
		return fmt.Errorf("there is no system call filter for %s", runtime.GOARCH)
	}
	// A kernel that has filters gets as far as reading the missing one.
	if err := unix.Prctl(unix.PR_SET_SECCOMP, unix.SECCOMP_MODE_FILTER, 0, 0, 0); !errors.Is(err, unix.EFAULT) {
		return fmt.Errorf("this kernel has no seccomp filters (%w)", err)
	}
	return nil
}

func (p Policy) filterCalls() error {
	rules := noDetours()
	if p.NoNetwork {
		rules = append(rules, noNetwork()...)
	}
	if p.NoSockets {
		rules = append(rules, noSockets()...)
	}
	if p.Files {
		rules = append(rules, noSession()...)
	}
	// Until its third version, Landlock would let a frozen file be emptied by its name.
	if abi, _ := p.abi(); len(p.Frozen) > 0 && abi < 3 {
		rules = append(rules, load(callNumber), jump(unix.BPF_JEQ, unix.SYS_TRUNCATE, 0, 1), refuse(unix.EACCES))
	}
	rules = append(rules, answer(unix.SECCOMP_RET_ALLOW))
	program := unix.SockFprog{Len: uint16(len(rules)), Filter: &rules[0]}
	if _, _, errno := unix.Syscall(unix.SYS_PRCTL, unix.PR_SET_SECCOMP, unix.SECCOMP_MODE_FILTER, uintptr(unsafe.Pointer(&program))); errno != 0 {
		return errno
	}
	return nil
}

// Each group of rules refuses a call or falls through to the next group.

// noDetours refuses the ways around a filter: calls with other numbers, and io_uring, which opens sockets itself.
func noDetours() filter {
	absent := refuse(unix.ENOSYS)
	return slices.Concat(
		filter{load(architecture), jump(unix.BPF_JEQ, nativeArchitecture(), 1, 0), absent},
		filter{load(callNumber), jump(unix.BPF_JGE, x32, 0, 1), absent},
		filter{jump(unix.BPF_JEQ, unix.SYS_IO_URING_SETUP, 0, 1), absent},
	)
}

func noNetwork() filter {
	return filter{
		load(callNumber), jump(unix.BPF_JEQ, unix.SYS_SOCKET, 0, 4),
		load(firstArgument), jump(unix.BPF_JEQ, unix.AF_UNIX, 2, 0), jump(unix.BPF_JEQ, unix.AF_NETLINK, 1, 0),
		refuse(unix.EACCES),
	}
}

// noSockets leaves the connected pairs that runtimes talk to their children by. A datagram pair can send to any name.
func noSockets() filter {
	const typeMask = 0xf
	return filter{
		load(callNumber), jump(unix.BPF_JEQ, unix.SYS_SOCKET, 0, 3),
		load(firstArgument), jump(unix.BPF_JEQ, unix.AF_UNIX, 0, 1), refuse(unix.EACCES),

		load(callNumber), jump(unix.BPF_JEQ, unix.SYS_SOCKETPAIR, 0, 5),
		load(secondArgument), {Code: unix.BPF_ALU | unix.BPF_AND | unix.BPF_K, K: typeMask},
		jump(unix.BPF_JEQ, unix.SOCK_STREAM, 2, 0), jump(unix.BPF_JEQ, unix.SOCK_SEQPACKET, 1, 0), refuse(unix.EACCES),
	}
}

// noSession refuses what a login session offers besides files: typing into its terminal, and its keyrings.
func noSession() filter {
	return filter{
		load(callNumber), jump(unix.BPF_JEQ, unix.SYS_IOCTL, 0, 4),
		load(secondArgument), jump(unix.BPF_JEQ, unix.TIOCSTI, 1, 0), jump(unix.BPF_JEQ, unix.TIOCLINUX, 0, 1), refuse(unix.EPERM),

		load(callNumber), jump(unix.BPF_JEQ, unix.SYS_KEYCTL, 2, 0), jump(unix.BPF_JEQ, unix.SYS_ADD_KEY, 1, 0),
		jump(unix.BPF_JEQ, unix.SYS_REQUEST_KEY, 0, 1), refuse(unix.ENOSYS),
	}
}

func load(offset uint32) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}
}

// jump skips so many rules if the loaded word passes the test, and so many if not.
func jump(test uint16, value uint32, ifSo, ifNot uint8) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_JMP | test | unix.BPF_K, K: value, Jt: ifSo, Jf: ifNot}
}

func answer(action uint32) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: action}
}

func refuse(errno unix.Errno) unix.SockFilter { return answer(unix.SECCOMP_RET_ERRNO | uint32(errno)) }
