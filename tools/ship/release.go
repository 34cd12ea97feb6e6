package main

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/operator/chart"
)

const plugin = "kubectl-sandbox_rollout"

// krewPlugin is the manifest that `kubectl krew install --manifest` reads.
type krewPlugin struct {
	metav1.TypeMeta
	Metadata struct {
		Name string `json:"name"`
	} `json:"metadata"`
	Spec struct {
		Version          string         `json:"version"`
		ShortDescription string         `json:"shortDescription"`
		Platforms        []krewPlatform `json:"platforms"`
	} `json:"spec"`
}

type krewPlatform struct {
	Selector metav1.LabelSelector `json:"selector"`
	URI      string               `json:"uri"`
	SHA256   string               `json:"sha256"`
	Bin      string               `json:"bin"`
	Files    []krewFile           `json:"files"`
}

type krewFile struct {
	From string `json:"from"`
	To   string `json:"to"`
}

// release writes dist/release: an archive for each platform, the krew manifest, the chart, the install, and their checksums.
func (s *shipment) release() error {
	if s.url == "" {
		return errors.New("the krew manifest needs to know where the archives will be: " +
			"make release DOWNLOAD_URL=https://example.com/" + s.version)
	}
	dir := emptyDir("release")
	var checksums []byte
	write := func(name string, content []byte) {
		checksums = fmt.Appendf(checksums, "%x  %s\n", sha256.Sum256(content), name)
		writeFile(dir, name, content)
	}

	krew := krewPlugin{TypeMeta: metav1.TypeMeta{APIVersion: "krew.googlecontainertools.github.com/v1alpha2", Kind: "Plugin"}}
	krew.Metadata.Name = module
	krew.Spec.Version = s.version
	krew.Spec.ShortDescription = "See and steer rollouts of sandbox warm pools"
	for _, platform := range s.platforms {
		name := fmt.Sprintf("%s_%s_%s_%s.tar.gz", module, s.version, platform.OS, platform.Architecture)
		archive := s.archive(platform)
		write(name, archive)
		krew.Spec.Platforms = append(krew.Spec.Platforms, krewPlatform{
			Selector: metav1.LabelSelector{MatchLabels: map[string]string{"os": platform.OS, "arch": platform.Architecture}},
			URI:      strings.TrimSuffix(s.url, "/") + "/" + name, SHA256: fmt.Sprintf("%x", sha256.Sum256(archive)),
			Bin: plugin, Files: []krewFile{{plugin, "."}, {"LICENSE", "."}},
		})
	}
	write("krew.yaml", must(yaml.Marshal(krew)))
	write(s.chartName(), s.packedChart())
	if s.registry != "" {
		operator := s.tag(s.version, module, "operator").String()
		write("install.yaml", must(chart.Manifests(chart.Install{Namespace: v1alpha1.DefaultNamespace}, operator)))
	}
	writeFile(dir, "checksums.txt", checksums)
	return nil
}

func (s *shipment) archive(platform v1.Platform) []byte {
	return gzipped(pack(
		file{"LICENSE", "LICENSE"}, file{"README.md", "README.md"},
		s.binary(platform, "./images/sandbox-rollout"), s.binary(platform, "./cmd/"+plugin),
	))
}
