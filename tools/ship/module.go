package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	sandboxrollout "github.com/sandbox-rollout/sandbox-rollout"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
)

var chartVersion = regexp.MustCompile(`(?m)^version: .*$`)

// layOut writes dist/module for a linter, with no image behind it.
func (s *shipment) layOut() error {
	dir := s.module(v1.Hash{Algorithm: "sha256", Hex: strings.Repeat("0", 64)})
	// dmt makes up a digest for each folder under images/, and reads none from the bundle.
	return os.MkdirAll(filepath.Join(dir, "images", module), 0o755)
}

// module lays out dist/module as Deckhouse unpacks it.
func (s *shipment) module(operator v1.Hash) string {
	const schema = "openapi/config-values.yaml"
	dir := emptyDir("module")
	exitOn(os.CopyFS(dir, sandboxrollout.Module))
	exitOn(os.CopyFS(filepath.Join(dir, "crds"), os.DirFS("crds")))
	docs(dir)
	// Deckhouse has a ModuleConfig of its own, applies the CRDs itself, and has no use for Helm's values.
	exitOn(os.Remove(filepath.Join(dir, "crds", "deckhouse.io_moduleconfigs.yaml")))
	writeFile(dir, ".helmignore", append(readFile(".helmignore"), "/crds/\n"...))
	writeFile(dir, "values.yaml", []byte("sandboxRollout:\n  internal: {}\n"))
	writeFile(dir, "Chart.yaml", s.chartMetadata())
	writeFile(dir, schema, append(readFile(schema), noPanicRule()...))
	writeFile(dir, "LICENSE", readFile("LICENSE"))
	writeFile(dir, "oss.yaml", readFile("oss.yaml"))
	writeFile(dir, "version.json", fmt.Appendf(nil, `{"version":%q}`, s.version))
	writeFile(dir, "images_digests.json", fmt.Appendf(nil, `{"sandboxRollout":%q}`, operator))
	s.compile(s.platforms[0], "./images/hooks", filepath.Join(dir, "hooks", "sandbox-rollout-hooks"))
	return dir
}

// noPanicRule has Deckhouse's webhook refuse the settings that Deckhouse itself would panic on: a null in a
// list, and maps nested too deeply. Our own parser refuses both. A schema cannot say so for a free-form spec,
// and CEL has no recursion, so the rule repeats one test for each level.
func noPanicRule() string {
	const level = "(type(v) == list ? v : type(v) == map ? v.map(k, v[k]).filter(v, v != null) : []).all(v, v != null && "
	const levels = settings.MaxDepth + 1
	rule := "[dyn(self)].all(v, " + strings.Repeat(level, levels) + "type(v) != map" + strings.Repeat(")", levels+1)
	message := fmt.Sprintf("a list has an empty item, or maps are nested more than %d levels deep: "+
		"`kubectl sandbox-rollout validate -f FILE` says where", settings.MaxDepth)
	return fmt.Sprintf("x-deckhouse-validations:\n  - expression: %q\n    message: %q\n", rule, message)
}
