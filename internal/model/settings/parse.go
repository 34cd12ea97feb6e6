package settings

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/sandbox-rollout/sandbox-rollout/internal/model/calendar"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/checksum"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/clip"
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
	ClusterName               string            `json:"clusterName"`
	Defaults                  tree.Map          `json:"defaults"`
	Required                  tree.Map          `json:"required"`
	Teams                     Teams             `json:"teams"`
	// The chart alone reads these. They are here so that their keys are checked.
	RestrictSteering bool     `json:"restrictSteering"`
	HighAvailability bool     `json:"highAvailability"`
	Shards           []string `json:"shards"`
	Monitoring       struct {
		Labels map[string]string `json:"labels"`
	} `json:"monitoring"`
}

// Parse reads settings from JSON. An error means that nothing in them can be
// trusted; a fault in one entry or template is in that entry's Invalid instead.
func Parse(text []byte) (*Settings, error) {
	doc, empty, err := readDocument(text)
	if err != nil {
		return nil, err
	}
	s := &Settings{
		MaxConcurrentReplacements: *cmp.Or(doc.MaxConcurrentReplacements, new(defaultMaxConcurrentReplacements)),
		Follows:                   map[string]*Follow{},
		ClusterName:               clip.To(clip.Line(doc.ClusterName), 100),
		Teams:                     doc.Teams,
		Empty:                     empty,
		parser:                    parser{freezes: doc.Freezes, defaults: doc.Defaults, required: doc.Required},
	}
	s.Notifications, s.Problems = parseNotifications(doc.Notifications)
	p := s.parser
	p.templates, p.rendered = map[string]*parsedTemplate{}, map[string]error{}
	for _, key := range sortedKeys(doc.Templates) {
		template := parseTemplate("templates."+key, doc.Templates[key])
		p.templates[key] = template
		s.Problems = append(s.Problems, template.problems...)
		if follow := template.follow; follow != nil && len(template.problems) == 0 {
			if known := s.Follows[follow.Key()]; known == nil || known.Suspended {
				s.Follows[follow.Key()] = follow
			}
		}
	}
	for at, entry := range items("pools", doc.Pools) {
		s.Pools = append(s.Pools, p.parsePool(at, entry, part{}))
	}
	relate(s.Pools)
	for _, pool := range s.Pools {
		s.Problems = append(s.Problems, pool.problems...)
		if template := p.templates[pool.Template]; template != nil {
			pool.problems = append(pool.problems, template.problems...)
		}
		pool.Invalid = Summary(pool.problems)
	}
	return s, nil
}

func readDocument(text []byte) (doc document, empty bool, err error) {
	var raw any
	if err := kjson.Unmarshal(text, &raw); err != nil {
		return doc, false, fmt.Errorf("the settings are not JSON: %w", err)
	}
	var top problems
	if typed := tree.Object(raw); typed != nil {
		// The runtime adds these to the values.
		delete(typed, "internal")
		delete(typed, "registry")
		top.checkPassable("", typed, 0)
		raw = WithoutNulls(typed)
	}
	top.decode("", raw, &doc)
	if len(doc.Pools) > MaxPools {
		top.add("pools", "has %d entries, and the limit is %d: use a selector for the watched ones", len(doc.Pools), MaxPools)
	}
	if limit := doc.MaxConcurrentReplacements; limit != nil && *limit == 0 && len(top) == 0 {
		top.add("maxConcurrentReplacements", "must be at least 1; to stop a rollout, pause it")
	}
	top.checkFreezes("freezes", doc.Freezes)
	checkLength(&top, "notifications", doc.Notifications, maxNotifications)
	top.checkPlatform(&doc)
	if len(top) > 0 {
		return doc, false, unreadable(top)
	}
	return doc, len(tree.Object(raw)) == 0, nil
}

// unreadable is the error for settings whose top level is wrong.
type unreadable []Problem

func (u unreadable) Error() string { return Summary(u) }

// Problems returns all that Parse found, from either of its results.
func Problems(s *Settings, err error) []Problem {
	if found, ok := errors.AsType[unreadable](err); ok {
		return found
	}
	if err != nil {
		return []Problem{{Message: err.Error()}}
	}
	return s.Problems
}

type parser struct {
	templates map[string]*parsedTemplate
	// rendered spares a fleet from merging the same overrides for every pool.
	rendered map[string]error
	// These are for all pools.
	freezes            []calendar.Freeze
	defaults, required tree.Map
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
	found := &parsed.problems
	var template Template
	found.decode(path, raw, &template)
	parsed.metadata = found.readMetadata(path+".spec.metadata", tree.Object(template.Spec, "metadata"))
	template.Spec = unwrapped(template.Spec)
	revision.QuoteQuantities(template.Spec)
	parsed.follow = cmp.Or(template.Image, &Image{}).Follow
	template = found.readFollow(path, template)
	parsed.source = newSource(template)

	found.checkRevisionName(path+".revision", template.Revision)
	if len(parsed.problems) > 0 {
		return parsed
	}
	if len(revision.Containers(template.Spec)) == 0 {
		found.add(path+".spec", "has no podTemplate.spec.containers: put a SandboxTemplate's spec here")
	} else if _, err := (Content{Template: template}).Render(); err != nil {
		found.add(path+".image", "%v", err)
	}
	return parsed
}

// newSource gives a template its identity.
func newSource(template Template) *Source {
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
	ps.decode(path, tree.Map{"labels": written["labels"], "annotations": written["annotations"]}, &metadata)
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

func (p *parser) parsePool(path string, raw any, policy part) *Pool {
	pool := &Pool{Path: path, typed: tree.Object(raw)}
	if pool.typed != nil && len(p.required)+len(p.defaults)+len(policy.keys) > 0 {
		raw, pool.origins = merge(part{origin{FromRequired, FromRequired}, p.required}, part{origin{FromEntry, path}, pool.typed},
			policy, part{origin{FromDefaults, FromDefaults}, p.defaults})
	}
	found := &pool.problems
	found.decode(path, raw, pool)
	pool.Overrides = unwrapped(pool.Overrides)
	revision.QuoteQuantities(pool.Overrides)
	found.checkPool(pool)
	pool.locateProblems()
	setDefaults(pool)
	pool.OwnChecksum = checksum.Of(raw)
	pool.Checksum = pool.OwnChecksum
	anySize := maps.Clone(tree.Object(raw))
	delete(anySize, "replicas")
	pool.RetryChecksum = checksum.Of(anySize)
	pool.Rules = checksum.Of(pool.Strategy, pool.Preflight, pool.BeforeRoll, pool.Verify)
	// An entry with no canary and no freezes keeps the checksums that are stored for it.
	if len(pool.Canary) > 0 {
		pool.Rules = checksum.Of(pool.Rules, pool.Canary)
	}
	if len(p.freezes) > 0 {
		pool.Freezes = slices.Concat(pool.Freezes, p.freezes)
		pool.Checksum = checksum.Of(pool.Checksum, p.freezes)
	}
	if !pool.Managed() {
		return pool
	}

	template := p.templates[pool.Template]
	if template == nil {
		found.add(path+".template", "%q is not in templates; %s", pool.Template, nearest(pool.Template, sortedKeys(p.templates)))
		return pool
	}
	pool.Source, pool.TemplateMetadata = template.source, template.metadata
	pool.Checksum = checksum.Of(pool.Checksum, template.checksum)
	if err := p.render(pool); err != nil && len(template.problems) == 0 {
		found.add(path+".overrides", "%v", err)
	}
	return pool
}

func (p *parser) render(pool *Pool) error {
	if len(pool.Overrides) == 0 {
		return nil
	}
	key := checksum.Of(pool.Source.ID, pool.Overrides)
	err, done := p.rendered[key]
	if !done {
		_, err = pool.Content().Render()
		p.rendered[key] = err
	}
	return err
}

func setDefaults(pool *Pool) {
	preflight := &pool.Preflight
	preflight.Always = preflight.Enabled != nil || preflight.hasChecks()
	preflight.Enabled = cmp.Or(preflight.Enabled, new(pool.Managed() || preflight.hasChecks()))
	if pull := pool.PrePull; pull != nil {
		step := Step{Name: prePullStep, Timeout: cmp.Or(pull.Timeout, defaultPrePullTimeout), PrePull: pull, From: pool.From("prePull")}
		pool.BeforeRoll = slices.Insert(pool.BeforeRoll, 0, step)
	}
	for at, step := range pool.typedSteps() {
		step.From = pool.From(at)
		step.setDefaults(pool.Strategy.Deadline())
	}
	pool.halts = pool.Strategy.OnFailure == Halt
	if pool.Managed() {
		pool.Strategy.OnFailure = cmp.Or(pool.Strategy.OnFailure, Rollback)
		pool.TemplateName = cmp.Or(pool.TemplateName, pool.Template)
	} else {
		pool.Strategy.OnFailure = Halt
	}
}
