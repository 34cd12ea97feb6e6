package cluster

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/sandbox-rollout/sandbox-rollout/internal/model/checksum"
)

// Tools finds, fetches or builds programs, and keeps them in the user's cache folder.
type Tools struct {
	// Root is the checkout.
	Root     string
	Progress io.Writer
}

// NewTools finds the checkout from the working directory.
func NewTools(progress io.Writer) (*Tools, error) {
	dir, err := os.Getwd()
	for ; err == nil && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "module.yaml")); err == nil {
			return &Tools{Root: dir, Progress: progress}, nil
		}
	}
	return nil, errors.Join(errors.New("run this inside the sandbox-rollout checkout"), err)
}

// kubernetesFlags give a control plane that is built here its version, which clients go by.
const kubernetesFlags = " -X k8s.io/component-base/version.gitVersion=v1.37.2 -X k8s.io/component-base/version.gitMajor=1 -X k8s.io/component-base/version.gitMinor=37"

// A program comes from conda-forge if it has packages there and micromamba is present, and else from a module under tools/.
// kwok is in agent-sandbox's module, so that their Kubernetes libraries are compiled once.
var programs = map[string]struct{ module, pkg, conda string }{
	"etcd":                    {"kubernetes", "go.etcd.io/etcd/server/v3", "etcd=3.4.16"},
	"kube-apiserver":          {"kubernetes", "k8s.io/kubernetes/cmd/kube-apiserver", "kubernetes-server=1.34.3"},
	"kube-controller-manager": {"kubernetes", "k8s.io/kubernetes/cmd/kube-controller-manager", "kubernetes-server=1.34.3"},
	"kube-scheduler":          {"kubernetes", "k8s.io/kubernetes/cmd/kube-scheduler", "kubernetes-server=1.34.3"},
	"kubectl":                 {"kubernetes", "k8s.io/kubernetes/cmd/kubectl", "kubernetes-client=1.34.3"},
	"prometheus":              {"prometheus", "github.com/prometheus/prometheus/cmd/prometheus", "prometheus=2.34.0"},
	"promtool":                {"prometheus", "github.com/prometheus/prometheus/cmd/promtool", ""},
	"golangci-lint":           {"golangci-lint", "github.com/golangci/golangci-lint/v2/cmd/golangci-lint", "golangci-lint=2.12.2"},
	"helm":                    {"helm", "helm.sh/helm/v4/cmd/helm", "kubernetes-helm=4.2.0"},
	"gitea":                   {"", "", "gitea=1.25.5"},
	"kwok":                    {"agent-sandbox", "sigs.k8s.io/kwok/cmd/kwok", ""},
	"agent-sandbox":           {"agent-sandbox", "sigs.k8s.io/agent-sandbox/cmd/agent-sandbox-controller", ""},
	"agent-sandbox-oldest":    {"agent-sandbox-oldest", "sigs.k8s.io/agent-sandbox/cmd/agent-sandbox-controller", ""},
	"argo-rollouts":           {"argo-rollouts", "github.com/argoproj/argo-rollouts/cmd/rollouts-controller", ""},
	"addon-operator":          {"addon-operator", "github.com/flant/addon-operator/cmd/addon-operator", ""},
	"controller-gen":          {"controller-gen", "sigs.k8s.io/controller-tools/cmd/controller-gen", ""},
}

// ErrOnlyFromConda is a program that Go cannot build from a module.
var ErrOnlyFromConda = errors.New("comes only from conda-forge, which needs micromamba")

// Path returns a program, from KUBEBUILDER_ASSETS if it is there. SANDBOX_ROLLOUT_TOOLS=go rules conda-forge out.
func (t *Tools) Path(ctx context.Context, name string) (string, error) {
	program, ok := programs[name]
	if !ok {
		return "", fmt.Errorf("no program is called %q", name)
	}
	if assets := os.Getenv("KUBEBUILDER_ASSETS"); assets != "" {
		if path, err := exec.LookPath(filepath.Join(assets, name)); err == nil {
			return filepath.Abs(path)
		}
	}
	if _, err := exec.LookPath("micromamba"); err == nil && program.conda != "" && os.Getenv("SANDBOX_ROLLOUT_TOOLS") != "go" {
		dir, err := t.cached(ctx, strings.ReplaceAll(program.conda, "=", "-"), "fetching "+program.conda+" from conda-forge", func(dir string) *exec.Cmd {
			return exec.CommandContext(ctx, "micromamba", "create", "--yes", "--quiet", "--prefix", dir, "--override-channels", "--channel", "conda-forge", program.conda)
		})
		if err == nil || ctx.Err() != nil || program.module == "" {
			return filepath.Join(dir, "bin", name), err
		}
		t.say("conda-forge did not work out, so Go will build it: %v", err)
	}

	if program.module == "" {
		return "", fmt.Errorf("%s %w", name, ErrOnlyFromConda)
	}
	module := filepath.Join(t.Root, "tools", program.module)
	pins, err := os.ReadFile(filepath.Join(module, "go.mod"))
	if err != nil {
		return "", err
	}
	dir, err := t.cached(ctx, name+"-"+checksum.Short(checksum.Of(pins)), "building "+name+" (once; this can take minutes)", func(dir string) *exec.Cmd {
		return goCommand(ctx, module, "build", "-ldflags", "-s -w"+kubernetesFlags, "-o", filepath.Join(dir, name), program.pkg)
	})
	return filepath.Join(dir, name), err
}

// Source returns the folder of a Go module that a module under tools/ pins.
func (t *Tools) Source(ctx context.Context, tool, module string) (string, error) {
	dir := filepath.Join(t.Root, "tools", tool)
	if output, err := goCommand(ctx, dir, "mod", "download", module).CombinedOutput(); err != nil {
		return "", fmt.Errorf("downloading %s: %w\n%s", module, err, output)
	}
	output, err := goCommand(ctx, dir, "list", "-m", "-f", "{{.Dir}}", module).Output()
	return strings.TrimSpace(string(output)), err
}

// Make runs make in the checkout.
func (t *Tools) Make(ctx context.Context, arguments ...string) error {
	command := exec.CommandContext(ctx, "make", arguments...)
	command.Dir = t.Root
	return t.run("make "+strings.Join(arguments, " "), command)
}

// goFlags are the Makefile's, so that all builds share Go's cache.
const goFlags = "-trimpath -buildvcs=false -gcflags=all=-dwarf=false"

func goCommand(ctx context.Context, dir string, arguments ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, "go", arguments...)
	command.Dir, command.Env = dir, append(os.Environ(), "CGO_ENABLED=0", "GOWORK=off", "GOFLAGS="+goFlags)
	return command
}

// cached fills a folder once, also when several tests ask at the same time.
func (t *Tools) cached(ctx context.Context, name, doing string, fill func(dir string) *exec.Cmd) (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(cache, "sandbox-rollout", name)
	if err := os.MkdirAll(filepath.Dir(dir), 0o750); err != nil {
		return "", err
	}
	lock := flock.New(dir + ".lock")
	if _, err := lock.TryLockContext(ctx, 200*time.Millisecond); err != nil {
		return "", err
	}
	defer func() { _ = lock.Unlock() }()

	done := filepath.Join(dir, ".complete")
	if _, err := os.Stat(done); err == nil {
		return dir, nil
	}
	if err := errors.Join(os.RemoveAll(dir), t.run(doing, fill(dir))); err != nil {
		return "", err
	}
	return dir, os.WriteFile(done, nil, 0o600)
}

// run shows that a long command is alive, and its output only if it fails.
func (t *Tools) run(doing string, command *exec.Cmd) error {
	var output bytes.Buffer
	command.Stdout, command.Stderr = &output, &output
	command.Cancel = func() error { return command.Process.Signal(os.Interrupt) }
	command.WaitDelay = 5 * time.Second
	t.say("%s", doing)
	finished := make(chan error, 1)
	go func() { finished <- command.Run() }()
	for start := time.Now(); ; {
		select {
		case err := <-finished:
			if err != nil {
				return fmt.Errorf("%s: %w\n%s", doing, err, &output)
			}
			return nil
		case <-time.After(20 * time.Second):
			t.say("  still at it, %s", time.Since(start).Round(time.Second))
		}
	}
}

func (t *Tools) say(format string, args ...any) {
	_, _ = fmt.Fprintf(t.Progress, format+"\n", args...)
}

// These are the commits of the releases. This checkout must open what they have stored.
const (
	FirstRelease = "d79353a"
	LastRelease  = "62852d3"
)

// Released returns a folder with a release's source, and its programs in bin/. It needs the repository's history.
// It is built with this checkout's libraries, which Go has compiled already, and one that only it needs.
func (t *Tools) Released(ctx context.Context, commit string) (string, error) {
	return t.cached(ctx, "released-"+commit, "building release "+commit, func(dir string) *exec.Cmd {
		const script = `mkdir "$0" && git archive --output "$0/source.tar" "$1" && tar -C "$0" -xf "$0/source.tar" && cp go.mod go.sum "$0" &&
			go -C "$0" get github.com/jenkins-x/go-scm/scm/driver/gitea@v1.17.2 github.com/jenkins-x/go-scm/scm/driver/github@v1.17.2 \
				github.com/jenkins-x/go-scm/scm/driver/gitlab@v1.17.2 && make -C "$0" build GOFLAGS="$2"`
		command := exec.CommandContext(ctx, "sh", "-c", script, dir, commit, goFlags)
		command.Dir = t.Root
		return command
	})
}
