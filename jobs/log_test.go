package jobs

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"
)

func TestALongLogKeepsHeadAndTailAndCanBeFollowed(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log")
	log, err := OpenLog(path)
	check(t, err)
	defer log.Close()
	var all, prompt, slow bytes.Buffer
	var promptAt, slowAt int64
	for i := range 60 {
		piece := bytes.Repeat(fmt.Appendf(nil, "piece %d\n", i), 50_000)
		all.Write(piece)
		_, _ = log.Write(piece)
		promptAt, err = CopyLog(&prompt, path, promptAt)
		check(t, err)
		if i == 4 || i == 59 {
			slowAt, err = CopyLog(&slow, path, slowAt)
			check(t, err)
		}
		if info, _ := os.Stat(path); info.Size() > logLimit {
			t.Fatalf("the log grew to %d bytes", info.Size())
		}
	}
	if !bytes.Equal(prompt.Bytes(), all.Bytes()) {
		t.Error("a follower that keeps up didn't see every byte once")
	}
	stored, _ := os.ReadFile(path)
	for name, seen := range map[string][]byte{"the file": stored, "a slow follower": slow.Bytes()} {
		at := regexp.MustCompile(`\n\[mcpprep left out (\d+) bytes here]\n`).FindSubmatchIndex(seen)
		head, tail := seen[:at[0]], seen[at[1]:]
		omitted, _ := strconv.Atoi(string(seen[at[2]:at[3]]))
		if !bytes.HasPrefix(all.Bytes(), head) || !bytes.HasSuffix(all.Bytes(), tail) || len(head)+omitted+len(tail) != all.Len() {
			t.Errorf("%s: %d + %d + %d bytes are not the %d written", name, len(head), omitted, len(tail), all.Len())
		}
	}
}
