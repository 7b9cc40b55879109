package atomicfile

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func withoutExchange(t *testing.T) {
	tryExchange = func(_, _ string) error { return syscall.EINVAL }
	t.Cleanup(func() { tryExchange = exchange })
}

func wantOnly(t *testing.T, path, content string) {
	t.Helper()
	got, _ := os.ReadFile(path)
	if _, err := os.Stat(Aside(path)); string(got) != content || err == nil {
		t.Errorf("it holds %q, want %q; a file is aside: %v", got, content, err == nil)
	}
}

func TestAWriteAfterTheLastCheckStays(t *testing.T) {
	for name, c := range map[string]struct{ old, content []byte }{
		"replacing":                  {[]byte("read"), []byte("ours")},
		"replacing without exchange": {[]byte("read"), []byte("ours")},
		"creating":                   {nil, []byte("ours")},
		"removing":                   {[]byte("read"), nil},
	} {
		t.Run(name, func(t *testing.T) {
			if strings.HasSuffix(name, "without exchange") {
				withoutExchange(t)
			}
			dir := t.TempDir()
			pending, path := filepath.Join(dir, "pending"), filepath.Join(dir, "file")
			if err := errors.Join(os.WriteFile(pending, c.content, 0o600), os.WriteFile(path, []byte("theirs"), 0o600)); err != nil {
				t.Fatal(err)
			}
			if err := swap(pending, path, c.old, c.content); !errors.Is(err, ErrChanged) {
				t.Errorf("got %v", err)
			}
			wantOnly(t, path, "theirs")
		})
	}
}

func TestSwapWithoutExchange(t *testing.T) {
	withoutExchange(t)
	path := filepath.Join(t.TempDir(), "file")
	if err := errors.Join(os.WriteFile(path, []byte("read"), 0o600), Swap(path, []byte("read"), []byte("ours"))); err != nil {
		t.Fatal(err)
	}
	wantOnly(t, path, "ours")
}

// Dismissing the guard closes its pipe, as a kill does.
func TestTheGuardPutsBackAFileThatWasLeftAside(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	dismiss, err := guard(path)
	if err := errors.Join(err, os.WriteFile(Aside(path), []byte("theirs"), 0o600)); err != nil {
		t.Fatal(err)
	}
	dismiss()
	wantOnly(t, path, "theirs")
}

func TestCopyingReplacesNothing(t *testing.T) {
	dir := t.TempDir()
	ours, theirs, free := filepath.Join(dir, "ours"), filepath.Join(dir, "theirs"), filepath.Join(dir, "free")
	if err := errors.Join(os.WriteFile(ours, []byte("ours"), 0o600), os.WriteFile(theirs, []byte("theirs"), 0o600), copyNew(ours, free)); err != nil {
		t.Fatal(err)
	}
	if err := copyNew(ours, theirs); !errors.Is(err, os.ErrExist) {
		t.Errorf("got %v", err)
	}
	wantOnly(t, free, "ours")
	wantOnly(t, theirs, "theirs")
}
