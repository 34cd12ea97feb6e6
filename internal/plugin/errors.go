package plugin

import (
	"errors"
	"fmt"
	"net/url"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/tools/clientcmd"
)

// explain adds the way out to the errors that any command can meet.
func explain(err error) string {
	text := err.Error()
	if missing, ok := errors.AsType[*meta.NoKindMatchError](err); ok {
		text = missing.GroupKind.Group
	}
	unreachable, _ := errors.AsType[*url.Error](err)
	switch {
	case meta.IsNoMatchError(err) && strings.Contains(text, "agents.x-k8s.io"):
		return "this cluster does not serve agent-sandbox's v1beta1 API: install agent-sandbox v0.5.0 or later, with its extensions"
	case meta.IsNoMatchError(err):
		return "this cluster lacks the CRDs of sandbox-rollout: install it, " +
			"or run `kubectl sandbox-rollout check -A`, which works without it"
	case apierrors.IsForbidden(err):
		return text + ": ask an administrator for that right"
	case apierrors.IsUnauthorized(err):
		return "the API server does not accept your credentials: log in again, or check --kubeconfig"
	case clientcmd.IsEmptyConfig(err):
		return "found no cluster: set KUBECONFIG or --kubeconfig"
	case unreachable != nil:
		return fmt.Sprintf("the API server does not answer (%v): check --kubeconfig and --context, and that the cluster is up", unreachable)
	}
	return text
}

// transient reports whether an error may be gone at the next try.
func transient(err error) bool {
	_, unreachable := errors.AsType[*url.Error](err)
	return unreachable || apierrors.IsInternalError(err) || apierrors.IsServiceUnavailable(err) ||
		apierrors.IsTooManyRequests(err) || apierrors.IsTimeout(err)
}
