package indexes

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/mcpprep/mcpprep/internal/base/disk"
	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/server"
)

// Settings tune one project's index. A nil field was not given, which differs from
// false or "": those clear what an earlier request set. Each kind reads its own.
type Settings struct {
	// Resolve adds Sonar's resolve step.
	Resolve *bool `json:"resolve,omitempty"`
	// Resources is what Sonar indexes besides code: "none" or "yaml".
	Resources *string `json:"resources,omitempty"`
	// ModelDir holds the embedding model.
	ModelDir *string `json:"model_dir,omitempty"`
	// UsageConfig is the file that Lore serves with.
	UsageConfig *string `json:"usage_config,omitempty"`
	// InstallModel lets Lore download its model. It holds for one request only.
	InstallModel *bool `json:"install_model,omitempty"`
}

// For returns the settings that a kind of server reads, and a warning for each other one that was given.
// That is no error, since one request may name servers of several kinds.
func (s Settings) For(kind server.Kind) (read Settings, warnings []string) {
	if a := adapters[kind]; a != nil {
		read = a.reads(s)
	}
	warn := func(name string, isDropped bool) {
		if isDropped {
			warnings = append(warnings, fmt.Sprintf("the setting %s has no effect on a server of kind %s", name, cmp.Or(kind, server.Stdio)))
		}
	}
	warn("resolve", read.Resolve != s.Resolve)
	warn("resources", read.Resources != s.Resources)
	warn("model_dir", read.ModelDir != s.ModelDir)
	warn("usage_config", read.UsageConfig != s.UsageConfig)
	warn("install_model", read.InstallModel != s.InstallModel)
	return read, warnings
}

// Over returns s, with base's values for whatever s doesn't give.
func (s Settings) Over(base Settings) Settings {
	return Settings{
		Resolve:      cmp.Or(s.Resolve, base.Resolve),
		Resources:    cmp.Or(s.Resources, base.Resources),
		ModelDir:     cmp.Or(s.ModelDir, base.ModelDir),
		UsageConfig:  cmp.Or(s.UsageConfig, base.UsageConfig),
		InstallModel: cmp.Or(s.InstallModel, base.InstallModel),
	}
}

// Kept returns what a manifest records and a refresh inherits: all but InstallModel, defaults left out.
func (s Settings) Kept() Settings {
	return Settings{
		Resolve:     unless(s.Resolve, false),
		Resources:   unless(s.Resources, "none"),
		ModelDir:    unless(s.ModelDir, ""),
		UsageConfig: unless(s.UsageConfig, ""),
	}
}

// Equal reports whether two settings build and serve the same index.
func (s Settings) Equal(other Settings) bool {
	a, b := s.Kept(), other.Kept()
	return value(a.Resolve) == value(b.Resolve) && value(a.Resources) == value(b.Resources) &&
		value(a.ModelDir) == value(b.ModelDir) && value(a.UsageConfig) == value(b.UsageConfig)
}

// Checked refuses a bad setting, and makes paths absolute so that they hold in any directory.
func (s Settings) Checked() (Settings, error) {
	if r := s.Resources; r != nil && *r != "none" && *r != "yaml" {
		return Settings{}, fault.New(fault.Invalid, "invalid-setting", "resources is %q", *r).WithHint("Use none or yaml.")
	}
	var err error
	if s.ModelDir, err = checkedPath("model_dir", s.ModelDir, "directory"); err != nil {
		return Settings{}, err
	}
	s.UsageConfig, err = checkedPath("usage_config", s.UsageConfig, "file")
	return s, err
}

func checkedPath(setting string, given *string, kind string) (*string, error) {
	path := value(given)
	if path == "" {
		return given, nil
	}
	// No shell expands a tilde inside JSON.
	path, err := filepath.Abs(disk.ExpandHome(path))
	if err != nil {
		return nil, err
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() != (kind == "directory") || strings.ContainsRune(path, 0) {
		return nil, fault.New(fault.Invalid, "invalid-setting", "%s is %q, which is not a %s", setting, path, kind).
			WithHint(`Name a %s, or give "" to clear the setting.`, kind)
	}
	return &path, nil
}

func value[T any](given *T) (v T) {
	if given != nil {
		v = *given
	}
	return v
}

func unless[T comparable](given *T, standard T) *T {
	if given == nil || *given == standard {
		return nil
	}
	return given
}
