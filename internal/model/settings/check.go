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
	at := pool.Path
	ps.checkIdentity(pool)
	ps.checkRevisionName(at+".revision", pool.Revision)
	ps.checkOptionalName(at+".lock.secretName", pool.Lock.SecretName)
	if !validName(pool.Lock.SecretName) {
		pool.Lock.SecretName = ""
	}
	if pool.Lock.BlockClaims && pool.Mode == Observe {
		ps.add(at+".lock.blockClaims", "would never let go in Observe mode, where only claims take stale members away: drop one of the two")
	}
	ps.checkStrategy(at+".strategy", pool.Strategy)
	ps.checkCanary(pool)
	ps.checkBlueGreen(pool)
	ps.checkPromotion(pool)
	ps.checkSteps(pool)
	ps.checkFreezes(at+".freezes", pool.Freezes)
	pool.Opens = ps.readWindows(at+".windows", pool.Windows)

	if pool.Managed() {
		ps.checkName(at+".templateName", cmp.Or(pool.TemplateName, pool.Template))
		if pool.Revision != "" {
			ps.add(at+".revision", "is for watched pools: set templates.%s.revision instead", pool.Template)
		}
		if grace := pool.ReadinessGracePeriodSeconds; grace != 0 && grace < minGracePeriod {
			ps.add(at+".readinessGracePeriodSeconds", "must be at least %d", minGracePeriod)
		}
		return
	}
	managedOnly := func(key string, set bool) {
		if set {
			ps.add(at+key, "is for managed pools: add `template`, or drop it to watch the pool")
		}
	}
	managedOnly(".templateName", pool.TemplateName != "")
	managedOnly(".replicas", pool.Replicas != nil)
	managedOnly(".readinessGracePeriodSeconds", pool.ReadinessGracePeriodSeconds != 0)
	managedOnly(".adopt", pool.Adopt)
	managedOnly(".deletionPolicy", pool.DeletionPolicy != "")
	managedOnly(".overrides", len(pool.Overrides) > 0)
}

// checkIdentity blanks a name or selector that is wrong, so that nothing is done under it.
func (ps *problems) checkIdentity(pool *Pool) {
	at := pool.Path
	before := len(*ps)
	if pool.Namespace != "" {
		ps.checkNamespace(at+".namespace", pool.Namespace)
	}
	switch {
	case pool.Selector != nil && (pool.Name != "" || pool.Managed()):
		ps.add(at+".selector", "picks pools to watch, and cannot stand beside `name` or `template`")
	case pool.Selector != nil:
		ps.checkSelector(at+".selector", pool.Selector)
		ps.checkSelector(at+".namespaceSelector", pool.NamespaceSelector)
	case pool.Name == "" || pool.Namespace == "":
		ps.add(at, "needs `namespace` and `name`, or a `selector`")
	case pool.NamespaceSelector != nil:
		ps.add(at+".namespaceSelector", "only narrows a `selector`: drop it")
	default:
		ps.checkName(at+".name", pool.Name)
	}
	// A selector that was only partly read would pick too much.
	misread := pool.Selector != nil && before > 0
	for _, problem := range *ps {
		misread = misread || strings.HasPrefix(problem.Path, at+".selector") || strings.HasPrefix(problem.Path, at+".namespace")
	}
	if len(*ps) > before || misread {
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

const invalidName = "%s is not a valid name: use lower-case letters, digits and '-', within Kubernetes' length limit"

func validName(name string) bool { return len(validation.IsDNS1123Subdomain(name)) == 0 }

func (ps *problems) checkName(path, name string) {
	if !validName(name) {
		ps.add(path, invalidName, show(name))
	}
}

func (ps *problems) checkOptionalName(path, name string) {
	if name != "" {
		ps.checkName(path, name)
	}
}

func (ps *problems) checkNamespace(path, name string) {
	if len(validation.IsDNS1123Label(name)) > 0 {
		ps.add(path, invalidName, show(name))
	}
}

func (ps *problems) checkRevisionName(path, name string) {
	if len(name) > revision.MaxNameLength || clip.Line(name) != name {
		ps.add(path, "must be one line of at most %d bytes, with no control or direction characters", revision.MaxNameLength)
	}
}

func (ps *problems) checkStrategy(path string, s Strategy) {
	noSurge := s.MaxSurge != nil && s.MaxSurge.String() == "0"
	noneUnavailable := s.MaxUnavailable == nil || s.MaxUnavailable.String() == "0"
	if noSurge && noneUnavailable {
		ps.add(path, "maxSurge and maxUnavailable are both 0, so no member could be replaced: raise one")
	}
	if s.Deadline() <= s.MinReady() {
		ps.add(path+".progressDeadlineSeconds", "must be more than minReadySeconds (%d)", s.MinReadySeconds)
	}
	if least := minMaxAge + 2*s.MinReady(); s.MaxAge != 0 && s.MaxAge < least {
		ps.add(path+".maxAge", "must be at least %s, or members would be renewed as fast as they boot", least)
	}
}
