package steps

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"strings"
	"time"

	"github.com/prometheus/client_golang/api"
	promv1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/transport"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/outbound"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/expr"
)

const maxQueryBytes = 4 << 20

// prometheusStep measures a query until it has passed often enough in a row.
type prometheusStep struct{ *attempt }

func (s prometheusStep) matches() bool { return s.step.Prometheus != nil }

// probe takes one measurement. A bad one fails the step; one that says nothing starts the count again.
func (s prometheusStep) probe(ctx context.Context) verdict {
	step := s.step.Prometheus
	found := s.measure(ctx)
	found.wait = max(found.wait, step.Interval)
	if found.result != v1alpha1.ResultSuccessful {
		s.Passes = 0
		return found
	}
	s.Passes++
	found.message = fmt.Sprintf("%s (measurement %d of %d)", found.message, s.Passes, step.Count)
	if s.Passes < step.Count {
		found.result = v1alpha1.ResultInconclusive
		found.final = false
	}
	return found
}

func (s prometheusStep) measure(ctx context.Context) verdict {
	step := s.step.Prometheus
	query, queryErr := expr.Query(step.Query, s.variables)
	condition, conditionErr := expr.ParseCondition(step.Condition)
	if err := errors.Join(queryErr, conditionErr); err != nil {
		return final(v1alpha1.ResultError, "%v", err)
	}
	server, err := s.prometheusAPI(ctx)
	if err != nil {
		return verdictOf(err)
	}
	answer, warnings, err := server.Query(ctx, query, time.Time{})
	if err != nil {
		found := soFar(v1alpha1.ResultError, "Prometheus at %s did not answer %s: %v", step.Address, query,
			outbound.TooLarge(err, "aggregate the series in the query"))
		found.wait = min(outbound.Wait(err, 0), s.step.Timeout)
		refusal, ok := errors.AsType[*promv1.Error](err)
		found.final = ok && refusal.Type == promv1.ErrBadData
		return found
	}
	for _, warning := range warnings {
		// A remote store that is down gives a success with a warning. PromQL's own are about the query.
		if !strings.HasPrefix(warning, "PromQL ") {
			return soFar(v1alpha1.ResultInconclusive, "%s may have only part of the data: %s", query, warning)
		}
	}

	var values []float64
	switch answer := answer.(type) {
	case *model.Scalar:
		values = append(values, float64(answer.Value))
	case model.Vector:
		for _, sample := range answer {
			if sample.Histogram != nil {
				return final(v1alpha1.ResultError, "%s returns histograms: reduce them to numbers", query)
			}
			values = append(values, float64(sample.Value))
		}
	}
	if len(values) == 0 {
		return soFar(v1alpha1.ResultInconclusive, "%s returns no data", query)
	}
	found := final(v1alpha1.ResultSuccessful, "%s is %v, which is %s", query, values[0], step.Condition)
	for _, value := range values {
		if math.IsNaN(value) {
			found = soFar(v1alpha1.ResultInconclusive, "%s returns NaN", query)
		} else if !condition.Holds(value) {
			return final(v1alpha1.ResultFailed, "%s is %v, and should be %s", query, value, step.Condition)
		}
	}
	return found
}

func (s prometheusStep) prometheusAPI(ctx context.Context) (promv1.API, error) {
	step := s.step.Prometheus
	var secret corev1.Secret
	config := &transport.Config{}
	if step.SecretName != "" {
		name := types.NamespacedName{Namespace: cmp.Or(step.SecretNamespace, s.Pool.Namespace), Name: step.SecretName}
		if err := s.client.Get(ctx, name, &secret); err != nil {
			return nil, fmt.Errorf("reading Secret %s: %w", name, err)
		}
		config.BearerToken = strings.TrimSpace(string(secret.Data["token"]))
		if strings.ContainsAny(config.BearerToken, "\r\n\x00") {
			return nil, fmt.Errorf("the token in Secret %s has more than one line", name)
		}
	}
	base, err := outbound.Transport(secret.Data["ca.crt"])
	if step.InsecureSkipVerify {
		base = outbound.Unverified()
	} else if err != nil {
		return nil, fmt.Errorf("reading Secret %s: %w", step.SecretName, err)
	}
	roundTripper, err := transport.HTTPWrappersForConfig(config, base)
	if err != nil {
		return nil, err
	}
	httpClient := outbound.Client(getIfForbidden{outbound.Limited{Next: roundTripper, MaxBytes: maxQueryBytes}})
	server, err := api.NewClient(api.Config{Address: step.Address, Client: httpClient})
	return promv1.NewAPI(server), err
}

// getIfForbidden has the client repeat a forbidden POST as a GET, which it does by itself only after a 405.
// Behind kube-rbac-proxy, as on Deckhouse, a token with the verb `get` may not POST.
type getIfForbidden struct{ http.RoundTripper }

func (g getIfForbidden) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := g.RoundTripper.RoundTrip(request)
	if err == nil && request.Method == http.MethodPost && response.StatusCode == http.StatusForbidden {
		response.StatusCode = http.StatusMethodNotAllowed
	}
	return response, err
}
