package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"log"
	"path"
	"path/filepath"
	"slices"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
)

const module = v1alpha1.ModuleName

var channels = []string{"alpha", "beta", "early-access", "stable", "rock-solid"}

// images is all that goes to a registry.
type images struct {
	bundle, release, listing v1.Image
	// operators has one for each platform, and operator is the index of them.
	operators []v1.Image
	operator  v1.ImageIndex
}

// repository is the registry's, or a path under it. Images that stay on disk get a name that no registry has.
func (s *shipment) repository(under ...string) (name.Repository, error) {
	return name.NewRepository(path.Join(append([]string{cmp.Or(s.registry, "example.com/modules")}, under...)...), name.StrictValidation)
}

func (s *shipment) tag(tag string, under ...string) name.Tag {
	return must(s.repository(under...)).Tag(tag)
}

func image(platform v1.Platform, config v1.Config, files ...file) v1.Image {
	archive := pack(files...)
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(archive)), nil }
	layer := must(tarball.LayerFromOpener(open, tarball.WithCompressedCaching))
	base := must(mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS: platform.OS, Architecture: platform.Architecture, Config: config, RootFS: v1.RootFS{Type: "layers"},
	}))
	return must(mutate.AppendLayers(base, layer))
}

func (s *shipment) images() images {
	all := images{operator: mutate.IndexMediaType(empty.Index, types.DockerManifestList)}
	for _, platform := range s.platforms {
		binary := s.binary(platform, "./images/sandbox-rollout")
		operator := image(platform, v1.Config{
			User: "64535:64535", Entrypoint: []string{"/" + binary.name}, Cmd: []string{"start"},
			Labels: map[string]string{"org.opencontainers.image.version": s.version, "org.opencontainers.image.licenses": "Apache-2.0"},
		}, binary, file{"LICENSE", "LICENSE"})
		all.operators = append(all.operators, operator)
		entry := mutate.IndexAddendum{Add: operator, Descriptor: v1.Descriptor{Platform: &platform}}
		all.operator = mutate.AppendManifests(all.operator, entry)
	}
	dir := s.module(must(all.operator.Digest()))
	plain := func(files ...file) v1.Image { return image(s.platforms[0], v1.Config{}, files...) }
	all.bundle = plain(filesIn(dir)...)
	all.release = plain(file{"version.json", filepath.Join(dir, "version.json")}, file{"module.yaml", "module.yaml"})
	all.listing = plain()
	return all
}

// bundle writes the module, and each image as a tar that a container runtime can load.
func (s *shipment) bundle() error {
	all := s.images()
	dir := emptyDir("images")
	write := func(name string, image v1.Image, under ...string) {
		exitOn(tarball.WriteToFile(filepath.Join(dir, name+".tar"), s.tag(s.version, under...), image))
	}
	write("bundle", all.bundle, module)
	write("release", all.release, module, "release")
	for i, operator := range all.operators {
		write("operator-"+s.platforms[i].Architecture, operator, module, "operator")
	}
	return nil
}

// publish pushes the channel after all that it points at, so that Deckhouse never sees half a release.
func (s *shipment) publish() error {
	if s.registry == "" {
		return errors.New("say where to: make publish REGISTRY=example.com/modules")
	}
	if !slices.Contains(channels, s.channel) {
		return fmt.Errorf("CHANNEL %q must be one of %v", s.channel, channels)
	}
	all, login := s.images(), remote.WithAuthFromKeychain(authn.DefaultKeychain)
	pushed := func(tag name.Tag, err error) error {
		if err != nil {
			return fmt.Errorf("pushing %s: check REGISTRY, and that you are logged in to it (%w)", tag, err)
		}
		log.Print("pushed ", tag)
		return nil
	}
	for _, push := range []struct {
		tag     name.Tag
		content remote.Taggable
	}{
		{s.tag(s.version, module, "operator"), all.operator},
		// The chart finds it here by its digest. Deckhouse would take a tag that is a version for a release.
		{s.tag("operator-"+s.version, module), all.operator},
		{s.tag(s.version, module), all.bundle},
		{s.tag(s.version, module, "release"), all.release},
		{s.tag(s.channel, module, "release"), all.release},
		{s.tag(module), all.listing},
	} {
		if err := pushed(push.tag, remote.Push(push.tag, push.content, login)); err != nil {
			return err
		}
	}
	chart := s.tag(s.chartVersion(), "charts", module)
	return pushed(chart, s.pushChart(chart, login))
}
