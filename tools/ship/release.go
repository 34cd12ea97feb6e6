package main

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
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

// release writes dist/release: an archive for each platform, the krew manifest, the install, and their checksums.
func (s *shipment) release() error {
	if s.url == "" {
		return errors.New("the krew manifest needs to know where the archives will be: make release DOWNLOAD_URL=https://example.com/" + s.version)
	}
	dir, err := emptyDir("release")
	if err != nil {
		return err
	}
	var checksums bytes.Buffer
	write := func(name string, content []byte, err error) error {
		fmt.Fprintf(&checksums, "%x  %s\n", sha256.Sum256(content), name)
		return errors.Join(err, os.WriteFile(filepath.Join(dir, name), content, 0o644))
	}

	krew := krewPlugin{TypeMeta: metav1.TypeMeta{APIVersion: "krew.googlecontainertools.github.com/v1alpha2", Kind: "Plugin"}}
	krew.Metadata.Name, krew.Spec.Version, krew.Spec.ShortDescription = module, s.version, "See and steer rollouts of sandbox warm pools"
	for _, platform := range s.platforms {
		name := fmt.Sprintf("%s_%s_%s_%s.tar.gz", module, s.version, platform.OS, platform.Architecture)
		archive, err := s.archive(platform)
		if err := write(name, archive, err); err != nil {
			return err
		}
		krew.Spec.Platforms = append(krew.Spec.Platforms, krewPlatform{
			Selector: metav1.LabelSelector{MatchLabels: map[string]string{"os": platform.OS, "arch": platform.Architecture}},
			URI:      strings.TrimSuffix(s.url, "/") + "/" + name, SHA256: fmt.Sprintf("%x", sha256.Sum256(archive)),
			Bin: plugin, Files: []krewFile{{plugin, "."}, {"LICENSE", "."}},
		})
	}
	text, err := yaml.Marshal(krew)
	if err = write("krew.yaml", text, err); err == nil && s.registry != "" {
		text, err = chart.Manifests(chart.Install{Namespace: v1alpha1.DefaultNamespace}, s.tag(s.version, module, "operator").String())
		err = write("install.yaml", text, err)
	}
	return errors.Join(err, os.WriteFile(filepath.Join(dir, "checksums.txt"), checksums.Bytes(), 0o644))
}

func (s *shipment) archive(platform v1.Platform) ([]byte, error) {
	files := []file{{"LICENSE", "LICENSE"}, {"README.md", "README.md"}}
	for _, pkg := range []string{"./images/sandbox-rollout", "./cmd/" + plugin} {
		binary, err := s.binary(platform, pkg)
		if err != nil {
			return nil, err
		}
		files = append(files, binary)
	}
	archive, packErr := pack(files...)
	var compressed bytes.Buffer
	writer := gzip.NewWriter(&compressed)
	_, err := writer.Write(archive)
	err = errors.Join(packErr, err, writer.Close())
	return compressed.Bytes(), err
}
