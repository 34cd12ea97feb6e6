package e2e

import (
	"archive/tar"
	"context"
	"debug/elf"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"maps"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/flant/addon-operator/pkg/module_manager/models/modules"
	"github.com/flant/addon-operator/pkg/utils"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
	"github.com/sandbox-rollout/sandbox-rollout/test/scene"
)

// pulled is the module as a ModuleSource would have got it from a registry on loopback.
type pulled struct {
	repository name.Repository
	version    string
	dir        string
}

var thisPlatform = v1.Platform{OS: runtime.GOOS, Architecture: runtime.GOARCH}

// publishAndPull takes Deckhouse's way: the tags name the modules, a channel names the version, and the version is the bundle.
func publishAndPull(ctx context.Context, dir string) (*pulled, error) {
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	repository, err := name.NewRepository(strings.TrimPrefix(server.URL, "http://") + "/modules")
	if err == nil {
		err = tools.Make(ctx, "publish", "REGISTRY="+repository.Name(), "CHANNEL=stable", "PLATFORMS="+thisPlatform.String())
	}
	if err != nil {
		return nil, err
	}
	if offered, err := remote.List(repository); !slices.Equal(offered, []string{v1alpha1.ModuleName}) {
		return nil, errors.Join(fmt.Errorf("the source offers the modules %v", offered), err)
	}
	p := &pulled{repository: repository, dir: filepath.Join(dir, "pulled")}
	if _, err := p.unpack("/release:stable", filepath.Join(dir, "release")); err != nil {
		return nil, err
	}
	var release struct{ Version string }
	text, err := os.ReadFile(filepath.Join(dir, "release", "version.json"))
	if err = errors.Join(err, json.Unmarshal(text, &release)); err != nil {
		return nil, err
	}
	p.version = release.Version
	_, err = p.unpack(":"+p.version, p.dir)
	return p, err
}

func (p *pulled) unpack(suffix, dir string) (v1.Image, error) {
	return unpack(p.repository.Name()+"/"+v1alpha1.ModuleName+suffix, dir)
}

// program pulls an image, and returns its entry point.
func (p *pulled) program(reference, dir string) (string, error) {
	image, err := unpack(reference, dir)
	if err != nil {
		return "", err
	}
	config, err := image.ConfigFile()
	if err != nil {
		return "", err
	}
	return filepath.Join(dir, config.Config.Entrypoint[0]), nil
}

// unpack is as strict as Deckhouse, which makes no missing folder and keeps only the owner's permissions.
func unpack(text, dir string) (v1.Image, error) {
	reference, err := name.ParseReference(text)
	if err != nil {
		return nil, err
	}
	image, err := remote.Image(reference, remote.WithPlatform(thisPlatform))
	if err = errors.Join(err, os.MkdirAll(dir, 0o700)); err != nil {
		return nil, err
	}
	for archive := tar.NewReader(mutate.Extract(image)); ; {
		header, err := archive.Next()
		switch {
		case errors.Is(err, io.EOF):
			return image, nil
		case err != nil:
		case header.Typeflag == tar.TypeDir:
			err = os.Mkdir(filepath.Join(dir, header.Name), 0o700)
		case header.Typeflag != tar.TypeReg || strings.Contains(header.Name, ".."):
			err = fmt.Errorf("%s is not a plain file", header.Name)
		default:
			var content []byte
			content, err = io.ReadAll(archive)
			err = errors.Join(err, os.WriteFile(filepath.Join(dir, header.Name), content, header.FileInfo().Mode()&0o700))
		}
		if err != nil {
			return nil, err
		}
	}
}

func (s *story) needsBundle() *pulled {
	if bundle == nil {
		s.Skip("run with -deckhouse")
	}
	return bundle
}

func expectStatic(t *testing.T, path string) {
	if runtime.GOOS != "linux" {
		return
	}
	program, err := elf.Open(path)
	require.NoError(t, err)
	assert.Nil(t, program.Section(".interp"), "%s needs a loader", path)
	assert.NoError(t, program.Close())
}

func TestTheBundleMeetsDeckhousesRules(t *testing.T) {
	s := together(t)
	p := s.needsBundle()
	read := func(name string) tree.Map {
		text, err := os.ReadFile(filepath.Join(p.dir, name))
		s.must(err)
		return scene.YAML("%s", text)
	}
	definition, chart := read("module.yaml"), read("Chart.yaml")
	assert.Equal(t, chart["name"], definition["name"])
	assert.InDelta(t, 949.5, definition["weight"], 49.5, "from 900 to 999")
	assert.Contains(t, []string{"Preview", "General Availability"}, definition["stage"])
	assert.Equal(t, []any{p.version, p.version}, []any{read("version.json")["version"], fmt.Sprint("v", chart["version"])})
	assert.Regexp(t, "^sha256:[0-9a-f]{64}$", read("images_digests.json")["sandboxRollout"])
	assert.NoFileExists(t, filepath.Join(p.dir, "enabled"))
	assert.Subset(t, slices.Collect(maps.Keys(tree.Object(definition, "disable"))), []string{"message", "messages"})
	tags, err := remote.List(p.repository.Repo(p.repository.RepositoryStr(), v1alpha1.ModuleName))
	s.must(err)
	assert.ElementsMatch(t, []string{p.version, "operator-" + p.version}, tags, "only a release may have a version for its tag")
	pages, err := filepath.Glob(filepath.Join(p.dir, "docs", "*.md"))
	s.must(err)
	require.NotEmpty(t, pages)
	for _, page := range pages {
		assert.FileExists(t, strings.TrimSuffix(strings.TrimSuffix(page, ".md"), ".ru")+".ru.md")
	}
	assert.Equal(t, "CustomResourceDefinition", read("crds/sandbox.deckhouse.io_poolrollouts.yaml")["kind"])
	_, err = p.unpack("/release:"+p.version, t.TempDir())
	assert.NoError(t, err)

	s.must(fs.WalkDir(os.DirFS(p.dir), ".", func(path string, _ fs.DirEntry, err error) error {
		assert.NotEqual(t, ".go", filepath.Ext(path))
		return err
	}))
	expectStatic(t, filepath.Join(p.dir, "hooks", "sandbox-rollout-hooks"))

	// This is how Deckhouse validates a release, with the registry that it adds to the values.
	config, values, err := utils.ReadOpenAPIFiles(filepath.Join(p.dir, "openapi"))
	s.must(err)
	module, err := modules.NewBasicModule(v1alpha1.ModuleName, p.dir, 900, utils.Values{"registry": tree.Map{"base": "example.com/modules", "dockercfg": "e30=", "scheme": "HTTPS"}}, config, values)
	s.must(err)
	var example struct {
		Spec struct{ Settings utils.Values }
	}
	s.must(yaml.Unmarshal([]byte(s.read("examples", "checks.yaml")), &example))
	module.SaveConfigValues(example.Spec.Settings)
	assert.NoError(t, module.Validate())
	module.SaveConfigValues(utils.Values{"pols": []any{}})
	assert.ErrorContains(t, module.Validate(), "pols")
	assert.Contains(t, read("openapi/config-values.yaml"), "x-deckhouse-validations")
}

func TestThePublishedOperatorIsStaticNotRootAndKnowsItsOwnImage(t *testing.T) {
	s := together(t)
	p, dir := s.needsBundle(), t.TempDir()
	image, err := p.unpack("/operator:"+p.version, dir)
	s.must(err)
	config, err := image.ConfigFile()
	s.must(err)
	assert.Equal(t, "64535:64535", config.Config.User)
	program := filepath.Join(dir, config.Config.Entrypoint[0])
	expectStatic(t, program)
	assert.Equal(t, p.version+"\n", s.run(s.command(program, "version")).out)
	assert.Contains(t, s.run(s.command(program, "manifests")).out, p.repository.Name()+"/sandbox-rollout/operator:"+p.version)
}
