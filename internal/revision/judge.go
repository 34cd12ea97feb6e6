package revision

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sandbox-rollout/sandbox-rollout/internal/agentsandbox"
)

// Judge finds out which revision a member was built from.
type Judge struct {
	// Templates are the revisions that matter: the live one, and the target.
	Templates []Template
	// Admit shows a Sandbox as admission would store it. It is optional.
	Admit func(*unstructured.Unstructured) (*unstructured.Unstructured, error)

	admitted map[string]string
}

// Fingerprint returns that of the template which built the member, or else of the
// member's own content. Earlier is a past verdict on its kind, if there is one.
//
// No single test is enough. Content misleads under a mutating webhook, and
// upstream's hash when it is upgraded; where both fail, admission is asked what
// it would make of the template today.
func (j *Judge) Fingerprint(member *unstructured.Unstructured, earlier string) string {
	own := Fingerprint(member)
	for _, template := range j.Templates {
		if own == template.Fingerprint || template.Stamped(member) {
			return template.Fingerprint
		}
	}
	if earlier != "" && earlier != own {
		return earlier
	}
	for _, template := range j.Templates {
		if j.admittedAs(template, member) == own {
			return template.Fingerprint
		}
	}
	return own
}

func (j *Judge) admittedAs(template Template, member *unstructured.Unstructured) string {
	if known, ok := j.admitted[template.Fingerprint]; ok || j.Admit == nil {
		return known
	}
	sandbox := &unstructured.Unstructured{}
	sandbox.SetGroupVersionKind(agentsandbox.Sandbox)
	sandbox.SetNamespace(member.GetNamespace())
	sandbox.SetGenerateName("sandbox-rollout-")
	labels := member.GetLabels()
	if labels == nil {
		labels = map[string]string{}
	}
	labels[agentsandbox.TemplateRefHashLabel] = agentsandbox.Hash(template.Template)
	sandbox.SetLabels(labels)
	sandbox.Object["spec"] = template.Builds

	if j.admitted == nil {
		j.admitted = map[string]string{}
	}
	j.admitted[template.Fingerprint] = ""
	if stored, err := j.Admit(sandbox); err == nil {
		j.admitted[template.Fingerprint] = Fingerprint(stored)
	}
	return j.admitted[template.Fingerprint]
}
