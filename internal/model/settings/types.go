// Package settings reads the ModuleConfig's settings: it takes what people
// type, fills in defaults, and says what is wrong with each entry on its own.
package settings

import (
	"cmp"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/sandbox-rollout/sandbox-rollout/internal/model/calendar"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

// Settings is the whole of a ModuleConfig's settings.
type Settings struct {
	// Pools holds the entries in their order, the invalid ones included.
	Pools                     []*Pool
	MaxConcurrentReplacements int
	ClusterName               string
	Notifications             []*Notification
	// Follows holds those of the valid templates, by their Key.
	Follows map[string]*Follow
	// Problems lists everything that is wrong, each once.
	Problems []Problem
	Teams    Teams
	// Empty is true where they have no key at all, as without a ModuleConfig.
	Empty bool

	parser parser
}

// RuleEveryPool reports whether they have rules for a pool that has no entry too.
func (s *Settings) RuleEveryPool() bool {
	return len(s.parser.defaults)+len(s.parser.required)+len(s.parser.freezes) > 0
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
	// Follow is never stored: Resolved puts a tag and a digest in its place.
	Follow *Follow `json:"follow,omitempty"`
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

	After       *After        `json:"after,omitempty"`
	Git         *Git          `json:"git,omitempty"`
	ArgoCD      *ArgoCD       `json:"argoCD,omitempty"`
	TrackConfig bool          `json:"trackConfig,omitempty"`
	Pin         Pin           `json:"pin,omitzero"`
	PrePull     *PrePull      `json:"prePull,omitempty"`
	Claimed     Claimed       `json:"claimed,omitzero"`
	Canary      []CanaryStage `json:"canary,omitempty"`
	Windows     []Window      `json:"windows,omitempty"`
	// Freezes also holds those of all pools, once the settings have been read.
	Freezes    []calendar.Freeze `json:"freezes,omitempty"`
	Revision   string            `json:"revision,omitempty"`
	Mode       string            `json:"mode,omitempty" enum:"Roll Observe"`
	Strategy   Strategy          `json:"strategy,omitzero"`
	Lock       Lock              `json:"lock,omitzero"`
	Preflight  Preflight         `json:"preflight,omitzero"`
	BeforeRoll []Step            `json:"beforeRoll,omitempty"`
	Verify     []Step            `json:"verify,omitempty"`

	// Opens is Windows, as read.
	Opens []calendar.Window `json:"-"`
	// Path is the entry's place in the settings. For a pool that has none there, it names the policy or the pool.
	Path string `json:"-"`
	// Invalid says why the entry cannot be applied. Only its identity and lock are then reliable.
	Invalid string `json:"-"`
	// Checksum covers the entry, all that was merged into it and its template, as they were typed.
	Checksum string `json:"-"`
	// OwnChecksum leaves out the template, and the freezes of all pools.
	OwnChecksum string `json:"-"`
	// RetryChecksum leaves `replicas` out of that. A failed revision is tried again when it changes.
	RetryChecksum string `json:"-"`
	// Rules covers the strategy and the steps.
	Rules string `json:"-"`
	// Source is the template that the entry names or, for a guarded pool, that its team edits.
	Source *Source `json:"-"`
	// TemplateMetadata is that of the whole SandboxTemplate which a managed pool's template may be given as.
	TemplateMetadata Metadata `json:"-"`
	// Guard is the name of a guarded pool's source template. Only Guarded sets it.
	Guard string `json:"-"`

	// AwaitsImage says why the image that the template follows is not known. Only Resolved sets it.
	AwaitsImage string `json:"-"`
	// halts is true where the entry says `onFailure: Halt` in so many words.
	halts bool
	// problems is what Parse has found wrong with it.
	problems problems
	// typed is the entry alone, and origins says where the keys of the other parts are from.
	typed   tree.Map
	origins map[string]origin
}

// Source is a template of the settings, with its identity.
type Source struct {
	Template
	ID   string
	Name string
	// Annotation is the revision annotation of a guarded pool's source.
	Annotation string
}

// Managed reports whether the module applies the pool and its template.
func (p *Pool) Managed() bool { return p.Template != "" }

// OwnsTemplate reports whether the module writes the template that the pool points at.
func (p *Pool) OwnsTemplate() bool { return p.Managed() || p.Guard != "" }

// Guarded returns the entry for a pool whose live template is a copy of another. It has a managed pool's defaults.
// The source is nil where that template does not exist.
func (p *Pool) Guarded(name, live string, source *Source) *Pool {
	guarded := *p
	guarded.Guard, guarded.TemplateName, guarded.Source = name, live, source
	if !p.Preflight.Always {
		guarded.Preflight.Enabled = new(true)
	}
	if !p.halts {
		guarded.Strategy.OnFailure = Rollback
	}
	return &guarded
}

// DeletionPolicyAfter returns a managed entry's policy, given the one that its pool had before.
// The default is Keep for a pool that was adopted, also once `adopt` is gone from its entry.
func (p *Pool) DeletionPolicyAfter(before string) string {
	if p.Adopt {
		return cmp.Or(p.DeletionPolicy, Keep)
	}
	return cmp.Or(p.DeletionPolicy, before, Delete)
}

// RunsPreflight reports whether a new revision gets one. A first install makes a pool and changes no template
// that is there, so its own members show whether the revision boots, if it has any.
func (p *Pool) RunsPreflight(firstInstall bool) bool {
	empty := p.Replicas != nil && *p.Replicas == 0
	return *p.Preflight.Enabled && (p.Preflight.Always || !firstInstall || empty)
}

// Content is what the SandboxTemplate of a managed or guarded pool is made from.
func (p *Pool) Content() Content {
	return Content{Template: p.Source.Template, Overrides: p.Overrides, Annotation: p.Source.Annotation}
}

// DefaultDeletionDelay is how long a pool's record, and a managed pool, outlive an entry that has no deletionDelay.
const DefaultDeletionDelay = 5 * time.Minute

// Delay returns the deletionDelay, or its default.
func (p *Pool) Delay() time.Duration { return *cmp.Or(p.DeletionDelay, new(DefaultDeletionDelay)) }

// Key is the pool's namespace and name.
func (p *Pool) Key() types.NamespacedName {
	return types.NamespacedName{Namespace: p.Namespace, Name: p.Name}
}

// Strategy is the pace of a roll.
type Strategy struct {
	Type      string    `json:"type,omitempty" enum:"Rolling BlueGreen"`
	BlueGreen BlueGreen `json:"blueGreen,omitzero"`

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
	surge = scaled(s.MaxSurge, "25%", replicas, true)
	unavailable = scaled(s.MaxUnavailable, "0%", replicas, false)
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

// Pin says what a revision covers besides its template's text. What is not set is on.
type Pin struct {
	Images *bool `json:"images,omitempty"`
	Config *bool `json:"config,omitempty"`
}

// PinsConfig reports whether the pool's ConfigMaps and Secrets are copied.
func (p *Pool) PinsConfig() bool { return *cmp.Or(p.Pin.Config, new(true)) }

// PinsImages reports whether its tags get a digest.
func (p *Pool) PinsImages() bool { return *cmp.Or(p.Pin.Images, new(true)) }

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

// For returns the same for one pool of a selector, which may have picked the previous stage too.
func (a *After) For(pool types.NamespacedName) *After {
	own := *a
	own.Previous = nil
	for _, name := range a.Pools {
		if previous := poolKey(pool.Namespace, name); previous != pool {
			own.Previous = append(own.Previous, previous)
		}
	}
	if len(own.Previous) == 0 && len(a.Pools) > 0 {
		return nil
	}
	return &own
}

// poolKey reads namespace/name, or a name in the given namespace.
func poolKey(namespace, name string) types.NamespacedName {
	if namespace, name, ok := strings.Cut(name, "/"); ok {
		return types.NamespacedName{Namespace: namespace, Name: name}
	}
	return types.NamespacedName{Namespace: namespace, Name: name}
}

// Preflight proves a revision on a throwaway sandbox.
type Preflight struct {
	Enabled *bool  `json:"enabled,omitempty"`
	Steps   []Step `json:"steps,omitempty"`
	Claim   *Claim `json:"claim,omitempty"`
	// Always is true where the entry says whether it runs, or gives it steps or a claim.
	Always bool `json:"-"`
}

func (p Preflight) hasChecks() bool { return len(p.Steps) > 0 || p.Claim != nil }

// Claim is part of a SandboxClaim's spec.
type Claim struct {
	Env                   []ClaimVariable `json:"env,omitempty"`
	AdditionalPodMetadata Metadata        `json:"additionalPodMetadata,omitzero"`
}

// ClaimVariable is an item of a claim's env.
type ClaimVariable struct {
	Name          string `json:"name"`
	Value         string `json:"value"`
	ContainerName string `json:"containerName,omitempty"`
}

// Metadata is an object's labels and annotations.
type Metadata struct {
	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
}

// Claimed says what to do about claimed sandboxes that run an older revision.
type Claimed struct {
	Mark            bool          `json:"mark,omitempty"`
	UpdateSuspended bool          `json:"updateSuspended,omitempty"`
	AlertAfter      time.Duration `json:"alertAfter,omitempty"`
}

// PrePull pulls a revision's images onto the nodes before the roll.
type PrePull struct {
	MinNodes *intstr.IntOrString `json:"minNodes,omitempty"`
	Timeout  time.Duration       `json:"timeout,omitempty"`
}

// Enough returns how many of so many nodes must have the images.
func (p *PrePull) Enough(nodes int) int {
	return min(scaled(p.MinNodes, "100%", nodes, true), nodes)
}

// scaled resolves a count, or a percentage of a total.
func scaled(value *intstr.IntOrString, byDefault string, total int, roundUp bool) int {
	count, _ := intstr.GetScaledValueFromIntOrPercent(cmp.Or(value, new(intstr.FromString(byDefault))), total, roundUp)
	return count
}
