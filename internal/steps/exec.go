package steps

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/httpstream"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/remotecommand"
	"k8s.io/client-go/util/exec"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/clip"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

// execStep runs a command in the preflight sandbox.
type execStep struct{ *attempt }

func (s execStep) matches() bool { return s.step.Exec != nil }

// probeTimeout is the whole step's, because probe waits for the command.
func (s execStep) probeTimeout() time.Duration { return s.step.Timeout }

func (s execStep) probe(ctx context.Context) verdict {
	if !s.inPreflight() {
		return final(v1alpha1.ResultError, "exec runs only in a preflight sandbox")
	}
	containers := tree.Objects(s.sandboxObject.Object, "spec", "podTemplate", "spec", "containers")
	container := cmp.Or(s.step.Exec.Container, tree.Text(containers[0], "name"))
	query := url.Values{"stdout": {"true"}, "stderr": {"true"}, "container": {container}}
	for _, argument := range s.step.Exec.Command {
		query.Add("command", s.variables.Argument(argument))
	}
	executor, err := s.executor(query)
	if err != nil {
		return final(v1alpha1.ResultError, "%v", err)
	}

	output := &lastBytes{}
	err = executor.StreamWithContext(ctx, remotecommand.StreamOptions{Stdout: output, Stderr: output})
	// Those who read a status or a notification may have no right to exec, and the output can hold the sandbox's secrets.
	ofSuccess, ofFailure := "", "; `kubectl sandbox-rollout preflight -f TEMPLATE.yaml` runs it with your own rights, and shows its output"
	if !s.published() {
		ofSuccess, ofFailure = output.String(), output.String()
	}
	if exit, ok := errors.AsType[exec.CodeExitError](err); ok {
		return final(v1alpha1.ResultFailed, "the command exited with %d%s", exit.Code, ofFailure)
	}
	switch {
	case err == nil:
		return final(v1alpha1.ResultSuccessful, "the command exited with 0%s", ofSuccess)
	case ctx.Err() != nil:
		return final(v1alpha1.ResultFailed, "the command was still running at the step's timeout of %s%s", s.step.Timeout, ofFailure)
	}
	found := soFar(v1alpha1.ResultError, "the command cannot be run: %v", err)
	found.final = kube.Refused(err) || says(err, "executable file not found") || says(err, "no such file")
	found.wait = 2 * pollInterval
	return found
}

// executor speaks WebSocket, or SPDY to a server that will not, as kubectl does.
func (s execStep) executor(query url.Values) (remotecommand.Executor, error) {
	config := s.client.Config
	server, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return nil, err
	}
	target := server.JoinPath("/api/v1/namespaces", s.Pool.Namespace, "pods", s.Sandbox, "exec")
	target.RawQuery = query.Encode()
	webSocket, err := remotecommand.NewWebSocketExecutor(config, http.MethodGet, target.String())
	if err != nil {
		return nil, err
	}
	spdy, err := remotecommand.NewSPDYExecutor(config, http.MethodPost, target)
	if err != nil {
		return nil, err
	}
	return remotecommand.NewFallbackExecutor(webSocket, spdy, func(err error) bool {
		return httpstream.IsUpgradeFailure(err) || httpstream.IsHTTPSProxyError(err)
	})
}

// lastBytes keeps the end of a command's output, where its error usually is.
type lastBytes struct {
	mutex sync.Mutex
	text  string
}

func (b *lastBytes) Write(p []byte) (int, error) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.text += string(p)
	b.text = b.text[max(0, len(b.text)-2*maxOutput):]
	return len(p), nil
}

func (b *lastBytes) String() string {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if text := tail(b.text, maxOutput); text != "" {
		return ": " + text
	}
	return ""
}

// tail keeps the end of a sandbox's text, without the control characters that could drive a terminal.
func tail(text string, bytes int) string {
	text = strings.TrimSpace(text)
	if len(text) > bytes {
		text = "…" + text[len(text)-bytes:]
	}
	return clip.Line(strings.ToValidUTF8(text, ""))
}
