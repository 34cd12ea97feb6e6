package settings

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/sandbox-rollout/sandbox-rollout/internal/model/calendar"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/checksum"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/revision"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

// MaxPools is the most entries that `pools` may have.
const MaxPools = 5000

const defaultMaxConcurrentReplacements = 200

// document is the top level. Templates and entries are decoded one by one, so that each has its own problems.
type document struct {
	Templates                 tree.Map          `json:"templates"`
	Pools                     []any             `json:"pools"`
	MaxConcurrentReplacements *int              `json:"maxConcurrentReplacements"`
	Freezes                   []calendar.Freeze `json:"freezes"`
	Notifications             []any             `json:"notifications"`
	// The chart alone reads these. They are here so that their keys are checked.
	RestrictSteering bool       `json:"restrictSteering"`
	HighAvailability bool       `json:"highAvailability"`
	Shards           []string   `json:"shards"`
	Monitoring       Monitoring `json:"monitoring"`
}

// Parse reads settings from JSON. An error means that nothing in them can be
// trusted; a fault in one entry or template is in that entry's Invalid instead.
func Parse(text []byte) (*Settings, error) {
	var raw any
	if err := kjson.Unmarshal(text, &raw); err != nil {
		return nil, fmt.Errorf("the settings are not JSON: %w", err)
	}
	// The runtime adds these to the values.
	delete(tree.Object(raw), "internal")
	delete(tree.Object(raw), "registry")

	var doc document
	var top problems
	if typed := tree.Object(raw); typed != nil {
		top.checkPassable("", typed, 0)
		raw = WithoutNulls(typed)
	}
	top.decode("", raw, reflect.ValueOf(&doc).Elem())
	if len(doc.Pools) > MaxPools {
		top.add("pools", "has %d entries, and the limit is %d: use a selector for the watched ones", len(doc.Pools), MaxPools)
	}
	if limit := doc.MaxConcurrentReplacements; limit != nil && *limit == 0 && len(top) == 0 {
		top.add("maxConcurrentReplacements", "must be at least 1; to stop a rollout, pause it")
	}
	top.checkFreezes("freezes", doc.Freezes)
	top.tooMany("notifications", len(doc.Notifications), maxNotifications)
	if len(top) > 0 {
		return nil, Unreadable(top)
	}

	p := parser{freezes: doc.Freezes, templates: map[string]*parsedTemplate{}, found: map[*Pool]problems{}, rendered: map[string]error{}}
	s := &Settings{MaxConcurrentReplacements: defaultMaxConcurrentReplacements, Follows: map[string]*Follow{}}
	if doc.MaxConcurrentReplacements != nil {
		s.MaxConcurrentReplacements = *doc.MaxConcurrentReplacements
	}
	s.Notifications, s.Problems = parseNotifications(doc.Notifications)
	for _, key := range slices.Sorted(maps.Keys(doc.Templates)) {
		p.templates[key] = parseTemplate("templates."+key, doc.Templates[key])
		s.Problems = append(s.Problems, p.templates[key].problems...)
		if follow := p.templates[key].follow; follow != nil && len(p.templates[key].problems) == 0 && (s.Follows[follow.Key()] == nil || s.Follows[follow.Key()].Suspended) {
			s.Follows[follow.Key()] = follow
		}
	}
	for i, entry := range doc.Pools {
		s.Pools = append(s.Pools, p.parsePool(fmt.Sprintf("pools[%d]", i), entry))
	}
	p.relate(s.Pools)
	for _, pool := range s.Pools {
		found := p.found[pool]
		s.Problems = append(s.Problems, found...)
		if template := p.templates[pool.Template]; template != nil {
			found = append(found, template.problems...)
		}
		pool.Invalid = Summary(found)
	}
	return s, nil
}

// Unreadable is the error for settings whose top level is wrong.
type Unreadable []Problem

func (u Unreadable) Error() string { return Summary(u) }

// Problems returns all that Parse found, from either of its results.
func Problems(s *Settings, err error) []Problem {
	if unreadable, ok := errors.AsType[Unreadable](err); ok {
		return unreadable
	}
	if err != nil {
		return []Problem{{Message: err.Error()}}
	}
	return s.Problems
}

type parser struct {
	templates map[string]*parsedTemplate
	found     map[*Pool]problems
	// rendered spares a fleet from merging the same overrides for every pool.
	rendered map[string]error
	// freezes are those of all pools.
	freezes []calendar.Freeze
	// selects is true if any entry has a selector.
	selects bool
}

type parsedTemplate struct {
	follow   *Follow
	source   *Source
	metadata Metadata
	checksum string
	problems problems
}

func parseTemplate(path string, raw any) *parsedTemplate {
	parsed := &parsedTemplate{checksum: checksum.Of(raw)}
	var template Template
	parsed.problems.decode(path, raw, reflect.ValueOf(&template).Elem())
	parsed.metadata = parsed.problems.readMetadata(path+".spec.metadata", tree.Object(template.Spec, "metadata"))
	template.Spec = unwrapped(template.Spec)
	revision.QuoteQuantities(template.Spec)
	parsed.follow = cmp.Or(template.Image, &Image{}).Follow
	template = parsed.problems.readFollow(path, template)
	parsed.source = NewSource(template)

	parsed.problems.checkRevisionName(path+".revision", template.Revision)
	if len(parsed.problems) > 0 {
		return parsed
	}
	if len(tree.Objects(template.Spec, "podTemplate", "spec", "containers")) == 0 {
		parsed.problems.add(path+".spec", "has no podTemplate.spec.containers: put a SandboxTemplate's spec here")
	} else if _, err := (Content{Template: template}).Render(); err != nil {
		parsed.problems.add(path+".image", "%v", err)
	}
	return parsed
}

// NewSource gives a template its identity.
func NewSource(template Template) *Source {
	id := checksum.Of(template)
	return &Source{Template: template, ID: id, Name: revision.Name(template.Revision, revision.Marker(template.Spec), id)}
}

// unwrapped takes the spec out of a whole SandboxTemplate that was pasted in its place.
func unwrapped(spec tree.Map) tree.Map {
	if inner := tree.Object(spec, "spec"); spec["podTemplate"] == nil && inner["podTemplate"] != nil {
		return inner
	}
	return spec
}

// readMetadata returns none if any of it is wrong, so that the pool's lock and status can still be written.
func (ps *problems) readMetadata(path string, written tree.Map) (metadata Metadata) {
	before := len(*ps)
	ps.decode(path, tree.Map{"labels": written["labels"], "annotations": written["annotations"]}, reflect.ValueOf(&metadata).Elem())
	wrong := slices.Concat(
		metavalidation.ValidateLabels(metadata.Labels, field.NewPath("labels")),
		apivalidation.ValidateAnnotations(metadata.Annotations, field.NewPath("annotations")),
	)
	if len(wrong) > 0 {
		ps.add(path, "%v", wrong.ToAggregate())
	}
	if len(*ps) > before {
		return Metadata{}
	}
	return metadata
}

func (p *parser) parsePool(path string, raw any) *Pool {
	pool := &Pool{Path: path}
	var found problems
	found.decode(path, raw, reflect.ValueOf(pool).Elem())
	pool.Overrides = unwrapped(pool.Overrides)
	revision.QuoteQuantities(pool.Overrides)
	found.checkPool(pool)
	setDefaults(pool)
	pool.OwnChecksum = checksum.Of(raw)
	pool.Checksum = pool.OwnChecksum
	anySize := maps.Clone(tree.Object(raw))
	delete(anySize, "replicas")
	pool.RetryChecksum = checksum.Of(anySize)
	pool.Rules = checksum.Of(pool.Strategy, pool.Preflight, pool.BeforeRoll, pool.Verify)
	// An entry that has neither keeps the checksums that are stored for it.
	if len(pool.Canary) > 0 {
		pool.Rules = checksum.Of(pool.Rules, pool.Canary)
	}
	if len(p.freezes) > 0 {
		pool.Freezes, pool.Checksum = slices.Concat(pool.Freezes, p.freezes), checksum.Of(pool.Checksum, p.freezes)
	}

	if template := p.templates[pool.Template]; template != nil && pool.Managed() {
		pool.Source, pool.TemplateMetadata = template.source, template.metadata
		pool.Checksum = checksum.Of(pool.Checksum, template.checksum)
		if err := p.render(pool); err != nil && len(template.problems) == 0 {
			found.add(path+".overrides", "%v", err)
		}
	} else if pool.Managed() {
		found.add(path+".template", "%q is not in templates; %s", pool.Template, nearest(pool.Template, slices.Sorted(maps.Keys(p.templates))))
	}
	p.found[pool] = found
	return pool
}

func (p *parser) render(pool *Pool) error {
	if len(pool.Overrides) == 0 {
		return nil
	}
	key := checksum.Of(pool.Source.ID, pool.Overrides)
	err, done := p.rendered[key]
	if !done {
		_, err = Content{Template: pool.Source.Template, Overrides: pool.Overrides}.Render()
		p.rendered[key] = err
	}
	return err
}

func setDefaults(pool *Pool) {
	hasChecks := len(pool.Preflight.Steps) > 0 || pool.Preflight.Claim != nil
	if pool.Preflight.Always = pool.Preflight.Enabled != nil || hasChecks; pool.Preflight.Enabled == nil {
		pool.Preflight.Enabled = new(pool.Managed() || hasChecks)
	}
	if pull := pool.PrePull; pull != nil {
		pool.BeforeRoll = slices.Insert(pool.BeforeRoll, 0, Step{Name: prePullStep, Timeout: cmp.Or(pull.Timeout, defaultPrePullTimeout), PrePull: pull})
	}
	for _, stage := range pool.Stages() {
		steps := pool.Steps(stage)
		for i := range steps {
			steps[i].setDefaults(pool.Strategy.Deadline())
		}
	}
	if pool.halts = pool.Strategy.OnFailure == Halt; !pool.Managed() {
		pool.Strategy.OnFailure = Halt
		return
	}
	if pool.Strategy.OnFailure == "" {
		pool.Strategy.OnFailure = Rollback
	}
	if pool.TemplateName == "" {
		pool.TemplateName = pool.Template
	}
}
