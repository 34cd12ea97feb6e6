// Package settings reads the ModuleConfig's settings: it takes what people
// type, fills in defaults, and says what is wrong with each entry on its own.
package settings

import (
	"cmp"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/sandbox-rollout/sandbox-rollout/internal/tree"
)

// Settings is the whole of a ModuleConfig's settings.
type Settings struct {
	// Pools holds the entries in their order, the invalid ones included.
	Pools                     []*Pool
	MaxConcurrentReplacements int
	// Problems lists everything that is wrong, each once.
	Problems []Problem
}

// Template is an item of `templates`. Its JSON is stored in ControllerRevisions.
type Template struct {
	Revision string   `json:"revision,omitempty"`
	Image    *Image   `json:"image,omitempty"`
	Spec     tree.Map `json:"spec,omitempty"`
}

// Image changes parts of a container's image.
type Image struct {
	Container  string `json:"container,omitempty"`
	Repository string `json:"repository,omitempty"`
	Tag        Tag    `json:"tag,omitempty"`
	Digest     string `json:"digest,omitempty"`
	PullPolicy string `json:"pullPolicy,omitempty" enum:"Always IfNotPresent Never"`
}

// Tag is text that must be quoted, because YAML reads 1.10 as 1.1 and 22.0 as 22.
type Tag string

// The values of the enumerated settings.
const (
	Delete   = "Delete"
	Keep     = "Keep"
	Observe  = "Observe"
	Rollback = "Rollback"
	Halt     = "Halt"
	Any      = "Any"
)

// Pool is an item of `pools`.
type Pool struct {
	Namespace         string                `json:"namespace,omitempty"`
	Name              string                `json:"name,omitempty"`
	Selector          *metav1.LabelSelector `json:"selector,omitempty"`
	NamespaceSelector *metav1.LabelSelector `json:"namespaceSelector,omitempty"`

	Template                    string         `json:"template,omitempty"`
	TemplateName                string         `json:"templateName,omitempty"`
	Replicas                    *int           `json:"replicas,omitempty"`
	ReadinessGracePeriodSeconds int            `json:"readinessGracePeriodSeconds,omitempty"`
	Adopt                       bool           `json:"adopt,omitempty"`
	DeletionPolicy              string         `json:"deletionPolicy,omitempty" enum:"Delete Keep"`
	DeletionDelay               *time.Duration `json:"deletionDelay,omitempty"`
	Overrides                   tree.Map       `json:"overrides,omitempty"`
	After                       *After         `json:"after,omitempty"`

	Revision   string    `json:"revision,omitempty"`
	Mode       string    `json:"mode,omitempty" enum:"Roll Observe"`
	Strategy   Strategy  `json:"strategy,omitzero"`
	Lock       Lock      `json:"lock,omitzero"`
	Preflight  Preflight `json:"preflight,omitzero"`
	BeforeRoll []Step    `json:"beforeRoll,omitempty"`
	Verify     []Step    `json:"verify,omitempty"`

	// Path is the entry's place in the settings.
	Path string `json:"-"`
	// Invalid says why the entry cannot be applied. Only its identity and lock are then reliable.
	Invalid string `json:"-"`
	// Checksum covers the entry and its template, as they were typed.
	Checksum string `json:"-"`
	// OwnChecksum covers the entry alone.
	OwnChecksum string `json:"-"`
	// Rules covers the strategy and the steps.
	Rules string `json:"-"`
	// Source is the template that the entry names.
	Source *Source `json:"-"`
}

// Source is a template of the settings, with its identity.
type Source struct {
	Template
	ID   string
	Name string
}

// Managed reports whether the module applies the pool and its template.
func (p *Pool) Managed() bool { return p.Template != "" }

// DeletionPolicyAfter returns a managed entry's policy, given the one that its pool had before.
// The default is Keep for a pool that was adopted, also once `adopt` is gone from its entry.
func (p *Pool) DeletionPolicyAfter(before string) string {
	if p.Adopt {
		return cmp.Or(p.DeletionPolicy, Keep)
	}
	return cmp.Or(p.DeletionPolicy, before, Delete)
}

// RunsPreflight reports whether a new revision gets one. A first install and a pool that is declared empty get none unless they ask.
func (p *Pool) RunsPreflight(poolExists bool) bool {
	empty := p.Replicas != nil && *p.Replicas == 0
	return *p.Preflight.Enabled && (p.Preflight.Always || (poolExists && !empty))
}

// Content is what a managed entry's SandboxTemplate is made from.
func (p *Pool) Content() Content { return Content{Template: p.Source.Template, Overrides: p.Overrides} }

// DefaultDeletionDelay is how long a managed pool outlives an entry that has no deletionDelay.
const DefaultDeletionDelay = 5 * time.Minute

// Key is the pool's namespace and name.
func (p *Pool) Key() types.NamespacedName {
	return types.NamespacedName{Namespace: p.Namespace, Name: p.Name}
}

// Strategy is the pace of a roll.
type Strategy struct {
	MaxSurge                *intstr.IntOrString `json:"maxSurge,omitempty"`
	MaxUnavailable          *intstr.IntOrString `json:"maxUnavailable,omitempty"`
	MinReadySeconds         int                 `json:"minReadySeconds,omitempty"`
	ProgressDeadlineSeconds *int                `json:"progressDeadlineSeconds,omitempty"`
	MaxAge                  time.Duration       `json:"maxAge,omitempty"`
	OnFailure               string              `json:"onFailure,omitempty" enum:"Rollback Halt"`
}

// Window resolves maxSurge and maxUnavailable for a size. Where rounding leaves
// both at 0, the surge is 1: the floor is a promise, and the surge only a cost.
func (s Strategy) Window(replicas int) (surge, unavailable int) {
	surge, _ = intstr.GetScaledValueFromIntOrPercent(intstr.ValueOrDefault(s.MaxSurge, intstr.FromString("25%")), replicas, true)
	unavailable, _ = intstr.GetScaledValueFromIntOrPercent(intstr.ValueOrDefault(s.MaxUnavailable, intstr.FromInt32(0)), replicas, false)
	if surge == 0 && unavailable == 0 {
		surge = 1
	}
	return min(surge, replicas), min(unavailable, replicas)
}

// MinReady is how long a new member must stay Ready before it counts.
func (s Strategy) MinReady() time.Duration { return time.Duration(s.MinReadySeconds) * time.Second }

// Deadline is how long a rollout may go without progress.
func (s Strategy) Deadline() time.Duration {
	if s.ProgressDeadlineSeconds == nil {
		return 10 * time.Minute
	}
	return time.Duration(*s.ProgressDeadlineSeconds) * time.Second
}

// Lock says which Secret is the lock, and whether it also refuses claims.
type Lock struct {
	SecretName  string `json:"secretName,omitempty"`
	BlockClaims bool   `json:"blockClaims,omitempty"`
}

// After makes a pool follow others.
type After struct {
	Pools    []string      `json:"pools,omitempty"`
	Require  string        `json:"require,omitempty" enum:"All Any"`
	Soak     time.Duration `json:"soak,omitempty"`
	Approval bool          `json:"approval,omitempty"`

	// Previous is Pools, resolved.
	Previous []types.NamespacedName `json:"-"`
}

// Preflight proves a revision on a throwaway sandbox.
type Preflight struct {
	Enabled *bool  `json:"enabled,omitempty"`
	Steps   []Step `json:"steps,omitempty"`
	// Always is true where the entry asks for it in so many words, or gives it steps.
	Always bool `json:"-"`
}

// Monitoring is what the chart adds to its monitoring objects.
type Monitoring struct {
	Labels map[string]string `json:"labels,omitempty"`
}
