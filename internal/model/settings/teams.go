package settings

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

// Teams is what the platform lets a team do by itself.
type Teams struct {
	NamespaceSelector *metav1.LabelSelector `json:"namespaceSelector"`
	Prometheus        []TeamsPrometheus     `json:"prometheus"`
}

// TeamsPrometheus is a server that a policy may query.
type TeamsPrometheus struct {
	Address            string                `json:"address"`
	SecretName         string                `json:"secretName"`
	InsecureSkipVerify bool                  `json:"insecureSkipVerify"`
	NamespaceSelector  *metav1.LabelSelector `json:"namespaceSelector"`
}

// Selects reports whether an annotation or a policy needs no entry in a namespace with these labels.
func (t Teams) Selects(namespace labels.Set) bool { return selects(t.NamespaceSelector, namespace) }

func selects(selector *metav1.LabelSelector, set labels.Set) bool {
	parsed, err := metav1.LabelSelectorAsSelector(cmp.Or(selector, &metav1.LabelSelector{}))
	return err == nil && parsed.Matches(set)
}

// PolicyKeys are those of an entry that a PoolPolicy has.
var PolicyKeys = []string{
	"after", "beforeRoll", "canary", "claimed", "deletionDelay", "freezes", "lock", "mode", "pin",
	"prePull", "preflight", "revision", "strategy", "trackConfig", "verify", "windows",
}

// DefaultsKeys are those that `defaults` has. `after` and `revision` are about one pool.
var DefaultsKeys = append(
	slices.DeleteFunc(slices.Clone(PolicyKeys), func(key string) bool { return key == "after" || key == "revision" }),
	"deletionPolicy")

// PolicyObjects has the apiVersion of each kind that a policy's `fields` may read. templates/pool-policy.yaml checks the right to each.
var PolicyObjects = map[string]string{
	"ConfigMap": "v1", "PersistentVolumeClaim": "v1", "Pod": "v1", "Service": "v1",
	"DaemonSet": "apps/v1", "Deployment": "apps/v1", "StatefulSet": "apps/v1", "Job": "batch/v1",
}

// Policy is a team's PoolPolicy, with what decides how much it may ask for.
type Policy struct {
	Spec tree.Map
	// Namespace holds the labels of its own.
	Namespace labels.Set
	// Admitted is true where admission holds a policy's author to their own rights.
	Admitted bool
	// OperatorNamespace has the Secrets of teams.prometheus.
	OperatorNamespace string
	// AnyPrometheus is for a check that cannot know the platform's settings.
	AnyPrometheus bool
}

// Combine returns a pool's entry, given the platform's and the team's policy. Either may be nil.
func (s *Settings) Combine(pool types.NamespacedName, entry *Pool, policy *Policy) *Pool {
	if entry != nil && (policy == nil || entry.Managed() || entry.Invalid != "") {
		return entry
	}
	path, own := "SandboxWarmPool "+pool.Name, tree.Map{}
	team := part{origin: origin{FromPolicy, "PoolPolicy " + pool.Name + ": spec"}}
	var found problems
	if policy != nil {
		path, team.keys = "PoolPolicy "+pool.Name, found.only(team.path, WithoutNulls(policy.Spec), PolicyKeys)
	}
	if entry != nil {
		path, own = entry.Path, maps.Clone(entry.typed)
		delete(own, "selector")
		delete(own, "namespaceSelector")
	}
	own["namespace"], own["name"] = pool.Namespace, pool.Name
	if entry != nil && entry.After == nil {
		// A selector's first stage has had its `after` taken away. A policy's must not decide what these write.
		delete(own, "after")
		delete(own, "git")
		delete(own, "argoCD")
	}

	combined := s.parser.parsePool(path, own, team)
	combined.Namespace, combined.Name = pool.Namespace, pool.Name
	if entry != nil && entry.After != nil {
		combined.After = entry.After
	} else if combined.After != nil {
		found.checkSoak(combined.PathOf("after"), combined.After)
		combined.After = combined.After.For(pool)
	}
	if policy != nil {
		found.checkPolicy(combined, policy, s.Teams)
	}
	if combined.From("deletionDelay") == FromPolicy && (entry != nil || s.RuleEveryPool()) {
		// It is also how long the platform's rules hold.
		combined.DeletionDelay = new(max(combined.Delay(), s.Combine(pool, entry, nil).Delay()))
	}
	combined.problems = append(found, combined.problems...)
	combined.Invalid = Summary(combined.problems)
	return combined
}

// Problems lists what is wrong with the entry.
func (p *Pool) Problems() []Problem { return p.problems }

// only returns those of a part's keys that are allowed.
func (ps *problems) only(path string, keys tree.Map, allowed []string) tree.Map {
	kept := tree.Map{}
	for _, key := range sortedKeys(keys) {
		if slices.Contains(allowed, key) {
			kept[key] = keys[key]
		} else {
			ps.add(join(path, key), "unknown key; %s", nearest(key, allowed))
		}
	}
	return kept
}

// checkPolicy keeps a policy to what its author could do by themselves, and gives its queries the platform's credentials.
func (ps *problems) checkPolicy(pool *Pool, policy *Policy, teams Teams) {
	needsRight := func(key string, set bool) {
		if set && !policy.Admitted && pool.From(key) == FromPolicy {
			ps.add(pool.PathOf(key), "acts with the operator's rights, and this cluster does not check its author's: "+
				"drop it, or have sandbox-rollout's admission policies installed, which need Kubernetes 1.30")
		}
	}
	needsRight("prePull", pool.PrePull != nil)
	needsRight("lock.secretName", pool.Lock.SecretName != "")
	needsRight("lock.blockClaims", pool.Lock.BlockClaims)
	needsRight("strategy.maxAge", pool.Strategy.MaxAge > 0)
	needsRight("preflight.claim", pool.Preflight.Claim != nil)
	needsRight("claimed.mark", pool.Claimed.Mark)
	needsRight("claimed.updateSuspended", pool.Claimed.UpdateSuspended)
	if !policy.Admitted && pool.From("lock.secretName") == FromPolicy {
		// An entry that is invalid still has its lock written.
		pool.Lock.SecretName = ""
	}
	verifies := slices.ContainsFunc(pool.Verify, func(step Step) bool { return step.From == FromRequired || step.From == FromEntry })
	evadesVerify := func(key string, set bool) {
		if set && verifies && pool.From(key) == FromPolicy {
			ps.add(pool.PathOf(key), "would leave a revision live that has not passed the platform's verify steps: drop it")
		}
	}
	evadesVerify("mode", pool.Mode == Observe)
	evadesVerify("strategy.onFailure", pool.halts)
	for at, step := range pool.typedSteps() {
		if step.From != FromPolicy {
			continue
		}
		needsRight(at, step.Prometheus == nil && step.Apply == nil)
		at = pool.PathOf(at)
		switch {
		case step.Apply != nil:
			ps.add(at+".apply", "is not for a policy: put the objects in your chart")
		case step.AnalysisTemplate != nil && step.AnalysisTemplate.ClusterScope:
			ps.add(at+".analysisTemplate.clusterScope", "is not for a policy: use an AnalysisTemplate of the pool's namespace")
		case step.Prometheus != nil:
			ps.grantPrometheus(at+".prometheus", step.Prometheus, policy, teams)
		}
		for at, field := range items(at+".fields", step.Fields) {
			for _, object := range []*Object{field.Object, cmp.Or(field.ValueFrom, &Operand{}).Object} {
				if object != nil && PolicyObjects[object.Kind] != object.APIVersion {
					ps.add(at, "a policy cannot read %s of %s: choose from %s",
						show(object.Kind), show(object.APIVersion), strings.Join(sortedKeys(PolicyObjects), ", "))
				}
			}
		}
	}
}

func (ps *problems) grantPrometheus(path string, query *Prometheus, policy *Policy, teams Teams) {
	if query.SecretName != "" || query.SecretNamespace != "" || query.InsecureSkipVerify {
		ps.add(path, "takes its credentials from the platform's teams.prometheus: drop secretName, secretNamespace and insecureSkipVerify")
	}
	var allowed []string
	for _, server := range teams.Prometheus {
		if !selects(server.NamespaceSelector, policy.Namespace) {
			continue
		}
		if strings.TrimRight(server.Address, "/") == strings.TrimRight(query.Address, "/") {
			query.SecretName, query.SecretNamespace = server.SecretName, policy.OperatorNamespace
			query.InsecureSkipVerify = server.InsecureSkipVerify
			return
		}
		allowed = append(allowed, server.Address)
	}
	if !policy.AnyPrometheus {
		ps.add(path+".address", "%s is not one that this namespace may query (%s): ask your platform team to list it in teams.prometheus",
			show(query.Address), cmp.Or(strings.Join(allowed, ", "), "there are none"))
	}
}

// checkPlatform tries `defaults` and `required` on a pool of their own. A fault in them is every pool's, so it refuses the settings.
func (ps *problems) checkPlatform(doc *document) {
	doc.Defaults = ps.only(FromDefaults, doc.Defaults, DefaultsKeys)
	doc.Required = ps.only(FromRequired, doc.Required, []string{"beforeRoll", "preflight", "verify"})
	ps.only(FromRequired+".preflight", tree.Object(doc.Required, "preflight"), []string{"steps"})
	ps.decode(FromDefaults, tree.Map{"deletionPolicy": doc.Defaults["deletionPolicy"]}, &Pool{})
	alone := parser{defaults: doc.Defaults, required: doc.Required}
	*ps = append(*ps, alone.parsePool(FromDefaults, tree.Map{"namespace": "any", "name": "any"}, part{}).problems...)

	ps.checkSelector("teams.namespaceSelector", doc.Teams.NamespaceSelector)
	for at, server := range items("teams.prometheus", doc.Teams.Prometheus) {
		ps.checkAddress(at+".address", server.Address)
		ps.checkOptionalName(at+".secretName", server.SecretName)
		ps.checkSelector(at+".namespaceSelector", server.NamespaceSelector)
	}
}
