package settings

import (
	"cmp"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/sandbox-rollout/sandbox-rollout/internal/model/clip"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/revision"
)

const (
	minMaxAge = 10 * time.Second
	// minGracePeriod is agent-sandbox's own minimum.
	minGracePeriod = 30
)

// checkPool checks one entry by itself, before its defaults are set.
func (ps *problems) checkPool(pool *Pool) {
	at := func(key string) string { return pool.Path + "." + key }
	ps.checkIdentity(pool)
	ps.checkRevisionName(at("revision"), pool.Revision)
	if name := pool.Lock.SecretName; name != "" && !ps.checkName(at("lock.secretName"), name, validation.IsDNS1123Subdomain) {
		pool.Lock.SecretName = ""
	}
	if pool.Lock.BlockClaims && pool.Mode == Observe {
		ps.add(at("lock.blockClaims"), "would never let go in Observe mode, where only claims take stale members away: drop one of the two")
	}
	ps.checkStrategy(at("strategy"), pool.Strategy)
	ps.checkCanary(pool)
	ps.checkPromotion(pool)
	ps.checkSteps(pool)
	ps.checkFreezes(at("freezes"), pool.Freezes)
	pool.Opens = ps.readWindows(at("windows"), pool.Windows)

	if pool.Managed() {
		ps.checkName(at("templateName"), cmp.Or(pool.TemplateName, pool.Template), validation.IsDNS1123Subdomain)
		if pool.Revision != "" {
			ps.add(at("revision"), "is for watched pools: set templates.%s.revision instead", pool.Template)
		}
		if grace := pool.ReadinessGracePeriodSeconds; grace != 0 && grace < minGracePeriod {
			ps.add(at("readinessGracePeriodSeconds"), "must be at least %d", minGracePeriod)
		}
		return
	}
	for _, managedOnly := range []struct {
		key string
		set bool
	}{
		{"templateName", pool.TemplateName != ""},
		{"replicas", pool.Replicas != nil},
		{"readinessGracePeriodSeconds", pool.ReadinessGracePeriodSeconds != 0},
		{"adopt", pool.Adopt},
		{"deletionPolicy", pool.DeletionPolicy != ""},
		{"overrides", len(pool.Overrides) > 0},
	} {
		if managedOnly.set {
			ps.add(at(managedOnly.key), "is for managed pools: add `template`, or drop it to watch the pool")
		}
	}
}

// checkIdentity blanks a name or selector that is wrong, so that nothing is done under it.
func (ps *problems) checkIdentity(pool *Pool) {
	before := len(*ps)
	if pool.Namespace != "" {
		ps.checkName(pool.Path+".namespace", pool.Namespace, validation.IsDNS1123Label)
	}
	switch {
	case pool.Selector != nil && (pool.Name != "" || pool.Managed()):
		ps.add(pool.Path+".selector", "picks pools to watch, and cannot stand beside `name` or `template`")
	case pool.Selector != nil:
		ps.checkSelector(pool.Path+".selector", pool.Selector)
		ps.checkSelector(pool.Path+".namespaceSelector", pool.NamespaceSelector)
	case pool.Name == "" || pool.Namespace == "":
		ps.add(pool.Path, "needs `namespace` and `name`, or a `selector`")
	case pool.NamespaceSelector != nil:
		ps.add(pool.Path+".namespaceSelector", "only narrows a `selector`: drop it")
	default:
		ps.checkName(pool.Path+".name", pool.Name, validation.IsDNS1123Subdomain)
	}
	// A selector that was only partly read would pick too much.
	misread := false
	for _, problem := range *ps {
		misread = misread || strings.HasPrefix(problem.Path, pool.Path+".selector") || strings.HasPrefix(problem.Path, pool.Path+".namespace")
	}
	if len(*ps) > before || misread || (pool.Selector != nil && before > 0) {
		pool.Name, pool.Selector = "", nil
	}
}

// Identified reports whether it is clear which pools the entry is about.
func (p *Pool) Identified() bool { return p.Name != "" || p.Selector != nil }

func (ps *problems) checkSelector(path string, selector *metav1.LabelSelector) {
	if _, err := metav1.LabelSelectorAsSelector(selector); err != nil {
		ps.add(path, "%v", err)
	}
}

func (ps *problems) checkName(path, name string, rule func(string) []string) bool {
	if len(rule(name)) == 0 {
		return true
	}
	ps.add(path, "%s is not a valid name: use lower-case letters, digits and '-', within Kubernetes' length limit", show(name))
	return false
}

func (ps *problems) checkRevisionName(path, name string) {
	if len(name) > revision.MaxNameLength || clip.Line(name) != name {
		ps.add(path, "must be one line of at most %d bytes, with no control or direction characters", revision.MaxNameLength)
	}
}

func (ps *problems) checkStrategy(path string, s Strategy) {
	if s.MaxSurge != nil && s.MaxSurge.String() == "0" && (s.MaxUnavailable == nil || s.MaxUnavailable.String() == "0") {
		ps.add(path, "maxSurge and maxUnavailable are both 0, so no member could be replaced: raise one")
	}
	if s.Deadline() <= s.MinReady() {
		ps.add(path+".progressDeadlineSeconds", "must be more than minReadySeconds (%d)", s.MinReadySeconds)
	}
	if s.MaxAge != 0 && s.MaxAge < minMaxAge+2*s.MinReady() {
		ps.add(path+".maxAge", "must be at least %s, or members would be renewed as fast as they boot", minMaxAge+2*s.MinReady())
	}
}
