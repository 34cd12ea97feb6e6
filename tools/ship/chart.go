package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/partial"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"sigs.k8s.io/yaml"
)

// The media types of a chart in a registry.
const (
	chartConfigType  = "application/vnd.cncf.helm.config.v1+json"
	chartContentType = "application/vnd.cncf.helm.chart.content.v1.tar+gzip"
)

func (s *shipment) chartVersion() string { return strings.TrimPrefix(s.version, "v") }
func (s *shipment) chartName() string    { return fmt.Sprintf("%s-%s.tgz", module, s.chartVersion()) }

// chartMetadata is Chart.yaml with the release's version.
func (s *shipment) chartMetadata() []byte {
	return chartVersion.ReplaceAll(readFile("Chart.yaml"), []byte("version: "+s.chartVersion()))
}

// chart writes the chart into dist/.
func (s *shipment) chart() error {
	writeFile(dist, s.chartName(), s.packedChart())
	log.Print("wrote ", filepath.Join(dist, s.chartName()))
	return nil
}

// packedChart names the image in REGISTRY, if there is one.
func (s *shipment) packedChart() []byte {
	root := emptyDir("chart")
	dir := filepath.Join(root, module)
	for _, folder := range []string{"crds", "monitoring", "templates"} {
		exitOn(os.CopyFS(filepath.Join(dir, folder), os.DirFS(folder)))
	}
	for _, translation := range must(filepath.Glob(filepath.Join(dir, "crds", "doc-ru-*"))) {
		exitOn(os.Remove(translation))
	}
	values := readFile("values.yaml")
	if s.registry != "" {
		named := fmt.Appendf(nil, "repository: %q", must(s.repository(module, "operator")))
		values = bytes.Replace(values, []byte(`repository: ""`), named, 1)
	}
	writeFile(dir, "values.yaml", values)
	writeFile(dir, "Chart.yaml", s.chartMetadata())
	writeFile(dir, "values.schema.json", readFile("values.schema.json"))
	writeFile(dir, "LICENSE", readFile("LICENSE"))
	return gzipped(pack(filesIn(root)...))
}

// rawManifest is one that remote.Put takes as it is.
type rawManifest struct{ v1.Manifest }

func (m rawManifest) RawManifest() ([]byte, error) { return json.Marshal(m.Manifest) }

//nolint:unparam // remote.Put looks for this signature.
func (m rawManifest) MediaType() (types.MediaType, error) { return m.Manifest.MediaType, nil }

// pushChart does what `helm push` does.
func (s *shipment) pushChart(tag name.Tag, options ...remote.Option) error {
	config := static.NewLayer(must(yaml.YAMLToJSON(s.chartMetadata())), chartConfigType)
	content := static.NewLayer(s.packedChart(), chartContentType)
	for _, blob := range []v1.Layer{config, content} {
		if err := remote.WriteLayer(tag.Repository, blob, options...); err != nil {
			return err
		}
	}
	return remote.Put(tag, rawManifest{v1.Manifest{
		SchemaVersion: 2, MediaType: types.OCIManifestSchema1,
		Config: *must(partial.Descriptor(config)), Layers: []v1.Descriptor{*must(partial.Descriptor(content))},
	}}, options...)
}
