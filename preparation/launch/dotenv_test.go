package launch

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestADollarInADotenvValueIsKeptOrRefusedButNeverDropped(t *testing.T) {
	const refused = "(refused)"
	for line, want := range map[string]string{
		`V=pa$SWORD1`:    refused,
		`V="pa$SWORD1"`:  refused,
		`V=${HOME}/x`:    refused,
		`V='pa$SWORD1'`:  "pa$SWORD1",
		`V="pa\$SWORD1"`: "pa$SWORD1",
		`V=${BASE}/x`:    "base/x",
		`V=cost$`:        "cost$",
	} {
		path := filepath.Join(t.TempDir(), ".env")
		if err := os.WriteFile(path, []byte("BASE=base\n"+line+"\n"), 0o600); err != nil {
			t.Fatal(err)
		}
		values, err := readEnvFile(path)
		got := values["V"]
		if err != nil && !strings.Contains(err.Error(), "SWORD") {
			got = refused
		}
		if got != want {
			t.Errorf("%s gave %q, %v; want %q", line, got, err, want)
		}
	}
}
