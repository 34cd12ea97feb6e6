// Command ship builds what users install, into dist/. The Makefile calls it from the root of the checkout.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
)

const (
	dist           = "dist"
	versionPackage = "github.com/sandbox-rollout/sandbox-rollout/internal/operator/version"
)

// shipment is one release.
type shipment struct {
	version, registry, channel, url string
	platforms                       []v1.Platform
}

func main() {
	log.SetFlags(0)
	var s shipment
	flag.StringVar(&s.version, "version", "", "the release, as v1.2.3")
	flag.StringVar(&s.registry, "registry", "", "the repository of a ModuleSource, as example.com/modules")
	flag.StringVar(&s.channel, "channel", "alpha", "the release channel to point at this version")
	flag.StringVar(&s.url, "url", "", "where the archives will be downloaded from")
	platforms := flag.String("platforms", "", "os/arch, separated by blanks; the hook binary is for the first")
	flag.Parse()

	commands := map[string]func() error{
		"bundle": s.bundle, "chart": s.chart, "module": s.layOut, "publish": s.publish, "release": s.release,
	}
	do := commands[flag.Arg(0)]
	if do == nil {
		log.Fatal("error: say bundle, chart, module, publish or release")
	}
	exitOn(s.check(*platforms))
	exitOn(do())
}

// exitOn ends the program at the first error. The next run empties what this one leaves in dist/.
func exitOn(err error) {
	if err != nil {
		log.Fatal("error: ", err)
	}
}

func must[T any](value T, err error) T {
	exitOn(err)
	return value
}

var releaseVersion = regexp.MustCompile(`^v(0|[1-9]\d*)(\.(0|[1-9]\d*)){2}$`)

func (s *shipment) check(platforms string) error {
	if !releaseVersion.MatchString(s.version) {
		return fmt.Errorf("VERSION %q must look like v1.2.3: Deckhouse takes no prerelease", s.version)
	}
	s.registry = strings.TrimSuffix(s.registry, "/")
	if s.registry != "" {
		if _, err := s.repository(); err != nil || strings.Contains(s.registry, "://") {
			return fmt.Errorf("REGISTRY %q must be a host and a path, such as example.com/modules, with no scheme or tag", s.registry)
		}
	}
	for text := range strings.FieldsSeq(platforms) {
		system, architecture, ok := strings.Cut(text, "/")
		if !ok {
			return fmt.Errorf("PLATFORMS has %q, which must look like linux/amd64", text)
		}
		s.platforms = append(s.platforms, v1.Platform{OS: system, Architecture: architecture})
	}
	if len(s.platforms) == 0 {
		return errors.New("PLATFORMS is empty: name one, such as linux/amd64")
	}
	return nil
}

// compile builds a static binary, with the release stamped into it.
func (s *shipment) compile(platform v1.Platform, pkg, output string) {
	log.Printf("building %s for %s", filepath.Base(output), platform)
	flags := fmt.Sprintf("-s -w -X %[1]s.stamped=%s -X %[1]s.registry=%[3]s", versionPackage, s.version, s.registry)
	command := exec.Command("go", "build", "-trimpath", "-buildvcs=false", "-ldflags", flags, "-o", output, pkg)
	command.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+platform.OS, "GOARCH="+platform.Architecture)
	command.Stdout, command.Stderr = os.Stderr, os.Stderr
	exitOn(command.Run())
}

// binary compiles a program into a folder of its platform, and returns it as a file to pack.
func (s *shipment) binary(platform v1.Platform, pkg string) file {
	name := filepath.Base(pkg)
	path := filepath.Join(dist, platform.OS+"-"+platform.Architecture, name)
	s.compile(platform, pkg, path)
	return file{name, path}
}

// emptyDir returns a folder under dist/ with nothing in it.
func emptyDir(name string) string {
	dir := filepath.Join(dist, name)
	exitOn(os.RemoveAll(dir))
	exitOn(os.MkdirAll(dir, 0o755))
	return dir
}

func readFile(path string) []byte { return must(os.ReadFile(path)) }

func writeFile(dir, name string, content []byte) {
	exitOn(os.WriteFile(filepath.Join(dir, name), content, 0o644))
}
