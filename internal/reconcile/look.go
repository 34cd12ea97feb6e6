package reconcile

import (
	"context"
	"errors"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/history"
	"github.com/sandbox-rollout/sandbox-rollout/internal/members"
	"github.com/sandbox-rollout/sandbox-rollout/internal/plan"
	"github.com/sandbox-rollout/sandbox-rollout/internal/revision"
	"github.com/sandbox-rollout/sandbox-rollout/internal/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/snapshot"
	"github.com/sandbox-rollout/sandbox-rollout/internal/tree"
)

// look is one pool as the API server has it now.
type look struct {
	*run
	key key
	in  plan.Input

	pool      *unstructured.Unstructured
	templates map[string]*unstructured.Unstructured
	// sandboxes holds the members and the preflight sandbox, by name.
	sandboxes map[string]*unstructured.Unstructured
	lock      *secret
	// preflight names the throwaway pool of the status as it was read.
	preflight string
	// contents holds what is at hand of the revisions, by ID.
	contents map[string]settings.Content
	judge    revision.Judge
}

func (r *run) newLook(pool key) *look {
	return &look{
		run: r, key: pool,
		templates: map[string]*unstructured.Unstructured{}, sandboxes: map[string]*unstructured.Unstructured{},
		contents: map[string]settings.Content{},
	}
}

var errResting = errors.New("the pool rests after a setback")

// read fills the input. Members come last, so that they are the newest thing that a deletion or an unlock rests on.
func (l *look) read(ctx context.Context, t *task) (err error) {
	l.in = plan.Input{
		Now: time.Now(), Entry: t.in.Entry, Unavailable: l.Unavailable, Peers: t.in.Peers, Allowance: t.in.Allowance,
		Templates: map[string]*plan.Template{},
	}
	if l.in.Rollout, err = l.readRollout(ctx); err != nil {
		return err
	}
	// The snapshot of the run after a failure is too old to have its setback.
	if plan.Resting(l.in.Rollout.Status.Memory.Setback, l.in.Now) && !t.mayLie() {
		return errResting
	}
	if err = l.readLock(ctx); err != nil || l.Unavailable != "" {
		return err
	}
	if l.pool, err = l.Client.Find(ctx, agentsandbox.Pool, l.key.Namespace, l.key.Name); err != nil {
		return err
	}
	if l.pool != nil {
		l.in.Pool = snapshot.PoolOf(l.pool)
	}
	if err = l.readTemplates(ctx); err != nil {
		return err
	}
	l.in.Turn = l.turn(&l.in)
	if err = l.check(ctx); err != nil {
		return err
	}
	l.in.Claimed = l.claimed[key{Namespace: l.key.Namespace, Name: l.in.LiveName()}]
	if err = l.readPreflight(ctx); err != nil {
		return err
	}
	onTrial := l.templates[l.in.LiveName()]
	if l.in.Preflight != nil {
		onTrial = l.sandboxes[l.in.Preflight.Name]
	}
	l.in.Unprobed = onTrial != nil && unprobed(onTrial)
	return l.readMembers(ctx)
}

// unprobed takes a SandboxTemplate or a Sandbox.
func unprobed(object *unstructured.Unstructured) bool {
	return slices.ContainsFunc(tree.Objects(object.Object, "spec", "podTemplate", "spec", "containers"), func(container tree.Map) bool {
		return container["readinessProbe"] == nil && container["startupProbe"] == nil
	})
}

func (l *look) readTemplates(ctx context.Context) error {
	names := []string{l.in.LiveName()}
	if l.in.Entry.Managed() && l.in.Entry.Invalid == "" {
		memory := &l.in.Rollout.Status.Memory
		names = append(names, l.in.Entry.TemplateName)
		if memory.Applied != nil {
			names = append(names, memory.Applied.Template)
		}
		if rollout := memory.Rollout; rollout != nil && rollout.Failure != nil && rollout.Failure.RollbackTo != nil {
			names = append(names, rollout.Failure.RollbackTo.Template)
		}
	}
	for _, name := range names {
		if _, done := l.templates[name]; done || name == "" {
			continue
		}
		object, err := l.Client.Find(ctx, agentsandbox.Template, l.key.Namespace, name)
		if err != nil {
			return err
		}
		if l.templates[name] = object; object == nil {
			continue
		}
		template, content := revision.Of(object), settings.ContentOf(object)
		template.Content = content.ID()
		l.contents[template.Content] = content
		l.in.Templates[name] = &plan.Template{Row: snapshot.TemplateOf(object), Revision: template.Revision}
		if name == l.in.LiveName() {
			l.judge.Templates = append(l.judge.Templates, template)
		}
	}
	return nil
}

func (l *look) readMembers(ctx context.Context) error {
	live, err := members.List(ctx, l.Client, l.key, l.slots(l.key)...)
	if err != nil {
		return err
	}
	for _, member := range live {
		l.sandboxes[member.Row.Name] = member.Object
	}
	status := &l.in.Rollout.Status
	if status.Memory.JudgedAgainst != l.in.JudgedAgainst() || hasNewKind(live, status.Members) {
		l.judge.Admit = members.Admission(ctx, l.Client)
	}
	l.in.Members = members.Judge(&l.judge, live, status.Members)
	return nil
}

func hasNewKind(live []members.Live, kinds []v1alpha1.MemberKind) bool {
	known := map[string]bool{}
	for _, kind := range kinds {
		known[kind.Kind] = true
	}
	for _, member := range live {
		if !known[member.Row.Kind] && !member.Row.Deleting {
			return true
		}
	}
	return false
}

// content returns a revision's content, from what is at hand or from the history.
func (l *look) content(ctx context.Context, id string) (settings.Content, error) {
	if content, ok := l.contents[id]; ok {
		return content, nil
	}
	if source := l.in.Entry.Source; source != nil {
		if content := (settings.Content{Template: source.Template, Overrides: l.in.Entry.Overrides}); content.ID() == id {
			return content, nil
		}
	}
	content, err := history.Load(ctx, l.Client, l.key, id)
	if err == nil {
		l.contents[id] = content
	}
	return content, err
}
