package gateway

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestNamesFitAndNeverCollide(t *testing.T) {
	fit := regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)
	own := rapid.Custom(func(t *rapid.T) ownName {
		return ownName{
			rapid.StringMatching(`[a_]{1,4}|a{60,64}`).Draw(t, "server"),
			rapid.StringMatching(`[a_. é]{1,4}|a{60,70}|mcp_list`).Draw(t, "tool"),
		}
	})
	rapid.Check(t, func(t *rapid.T) {
		config := Config{Prefix: rapid.SampledFrom([]string{"", "mcp", "x_"}).Draw(t, "prefix"), PlainNames: rapid.Bool().Draw(t, "plain")}
		owns := rapid.SliceOfNDistinct(own, 20, 60, rapid.ID).Draw(t, "tools")
		names := config.publicNames(owns)
		for i, name := range names {
			if !fit.MatchString(name) || slices.Index(names, name) != i || name == "mcp_list" || !config.mayName(owns[i].server, name) {
				t.Fatalf("%v is called %q", owns[i], name)
			}
			if alone := config.publicNames(owns[i : i+1])[0]; !config.PlainNames && alone != name {
				t.Fatalf("%v is %q alone, and %q among others", owns[i], alone, name)
			}
		}
	})
}

func TestANameCannotPoseAsAnother(t *testing.T) {
	victim := fullName("mcp", ownName{"a__b", "c"})
	if poser := fullName("mcp", ownName{"a", strings.TrimPrefix(victim, "mcp__a__")}); poser == victim {
		t.Errorf("both are %s", victim)
	}
}

func TestCutTextKeepsAllButText(t *testing.T) {
	const image = `{"type":"image","data":"aaaaaaaaaaaaaaaa"}`
	got := string(cutText([]byte(`{"content":[{"type":"text","text":"ab"},`+
		`{"type":"resource","resource":{"uri":"x:y","text":"cdef"}},{"type":"text","text":"gh"},`+image+`],"structuredContent":{"a":"long enough"}}`), 3))
	want := `{"content":[{"type":"text","text":"ab"},{"resource":{"text":"c","uri":"x:y"},"type":"resource"},` +
		`{"type":"text","text":"[mcpprep cut this result here: it shows 3 of 8 characters. Ask for less, or raise --max-text.]"},` +
		image + `],"structuredContent":{"a":"long enough"}}`
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}
