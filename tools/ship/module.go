package main

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	sandboxrollout "github.com/sandbox-rollout/sandbox-rollout"
)

var chartVersion = regexp.MustCompile(`(?m)^version: .*$`)

// module lays out dist/module as Deckhouse unpacks it.
func (s *shipment) module() (string, error) {
	dir, err := emptyDir("module")
	if err != nil {
		return "", err
	}
	write := func(name string, mode os.FileMode, text []byte, err error) error {
		return errors.Join(err, os.WriteFile(filepath.Join(dir, name), text, mode))
	}
	version, versionErr := json.Marshal(struct {
		Version string `json:"version"`
	}{s.version})
	chart, chartErr := os.ReadFile("Chart.yaml")
	enabled, enabledErr := os.ReadFile("images/hooks/enabled")
	license, licenseErr := os.ReadFile("LICENSE")
	return dir, errors.Join(
		os.CopyFS(dir, sandboxrollout.Module),
		os.CopyFS(filepath.Join(dir, "crds"), os.DirFS("crds")),
		os.CopyFS(filepath.Join(dir, "docs"), os.DirFS("docs")),
		write("Chart.yaml", 0o644, chartVersion.ReplaceAllLiteral(chart, []byte("version: "+strings.TrimPrefix(s.version, "v"))), chartErr),
		write("version.json", 0o644, version, versionErr),
		// Under Deckhouse the module runs no Pod of its own.
		write("images_digests.json", 0o644, []byte("{}"), nil),
		write("enabled", 0o755, enabled, enabledErr),
		write("LICENSE", 0o644, license, licenseErr),
		s.compile(s.platforms[0], "./images/hooks", filepath.Join(dir, "hooks", "sandbox-rollout-hooks")))
}
