package settings

import (
	"cmp"
	"encoding/json"
	"strings"
	"time"

	"github.com/Masterminds/semver/v3"
	"github.com/distribution/reference"

	"github.com/sandbox-rollout/sandbox-rollout/internal/model/checksum"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/revision"
)

const (
	defaultFollowInterval = 5 * time.Minute
	minFollowInterval     = time.Second
)

// Follow takes a template's image from a registry.
type Follow struct {
	Semver     string        `json:"semver,omitempty"`
	Tag        Tag           `json:"tag,omitempty"`
	Interval   time.Duration `json:"interval,omitempty"`
	SecretName string        `json:"secretName,omitempty"`

	// Repository is that of the template's image, spelled in full. Path is the place in the settings.
	Repository string `json:"-"`
	Path       string `json:"-"`
	// Suspended is true beside a digest.
	Suspended bool `json:"-"`
}

// Key is what the result is stored under. Templates that follow the same thing share it.
func (f *Follow) Key() string { return checksum.Of(f.Repository, f.Semver, f.Tag) }

// Found is the newest image that a Follow has led to.
type Found struct {
	Repository string `json:"repository"`
	Tag        string `json:"tag,omitempty"`
	Digest     string `json:"digest,omitempty"`
	// PassedOver names the higher tags that only their spelling keeps out of the range.
	PassedOver string `json:"passedOver,omitempty"`
	// Error says what went wrong the last time that the registry was asked.
	Error string `json:"error,omitempty"`
}

// FoundIn reads the data of the ConfigMap v1alpha1.ImagesName. What cannot be read has not been found.
func (f *Follow) FoundIn(data map[string]string) (found Found) {
	if err := json.Unmarshal([]byte(data[f.Key()]), &found); err != nil {
		return Found{}
	}
	return found
}

// Resolved returns the entry with the image that its template follows, given that ConfigMap's data. The entry may be nil.
func (p *Pool) Resolved(data map[string]string) *Pool {
	if p == nil || p.Invalid != "" || p.Follows() == nil {
		return p
	}
	resolved := *p
	found := p.Follows().FoundIn(data)
	if found.Digest == "" {
		resolved.AwaitsImage = strings.TrimSuffix(p.Follows().Path+" has found no image yet: "+found.Error, ": ")
	} else {
		resolved.Source = newSource(p.Source.pinned(found.Tag, found.Digest))
	}
	return &resolved
}

// Follows returns what has yet to be resolved in the entry's template, or nil.
func (p *Pool) Follows() *Follow {
	if p.Source == nil || p.Source.Image == nil {
		return nil
	}
	return p.Source.Image.Follow
}

// pinned has an image in place of `follow`, and is named after it.
func (t Template) pinned(tag, digest string) Template {
	image := *t.Image
	t.Revision = strings.TrimPrefix(t.Revision+"-"+image.Follow.nameOf(tag, digest), "-")
	image.Tag, image.Digest = Tag(tag), digest
	image.Follow = nil
	t.Image = &image
	return t
}

func (f *Follow) nameOf(tag, digest string) string {
	if _, hex, _ := strings.Cut(digest, ":"); f.Tag != "" || tag == "" {
		return strings.TrimPrefix(tag+"-"+checksum.Short(hex), "-")
	}
	return tag
}

// BeforePinning returns the revision's name that, beside `follow` and the template's digest, gives this template.
// Not every template can be said so.
func (t Template) BeforePinning(follow *Follow) (name string, ok bool) {
	if t.Image == nil || t.Image.Digest == "" {
		return "", false
	}
	name, ok = strings.CutSuffix("-"+t.Revision, "-"+follow.nameOf(string(t.Image.Tag), t.Image.Digest))
	return strings.TrimPrefix(name, "-"), ok
}

// readFollow completes a template's `follow`. Beside a digest it is suspended, and the template is pinned to that.
func (ps *problems) readFollow(path string, template Template) Template {
	if template.Image == nil || template.Image.Follow == nil {
		return template
	}
	image, follow := template.Image, template.Image.Follow
	path += ".image.follow"
	follow.Path = path
	follow.Interval = cmp.Or(follow.Interval, defaultFollowInterval)
	if (follow.Semver == "") == (follow.Tag == "") {
		ps.add(path, "needs exactly one of semver and tag")
	} else if _, err := semver.NewConstraint(follow.Semver); follow.Semver != "" && err != nil {
		ps.add(path+".semver", `%s is not a range: write one such as ">=1.4 <2" or "1.x"`, show(follow.Semver))
	} else if reference.TagRegexp.FindString(string(follow.Tag)) != string(follow.Tag) {
		ps.add(path+".tag", "%s is not a tag: use letters, digits, '.', '_' and '-'", show(follow.Tag))
	}
	if follow.Interval < minFollowInterval {
		ps.add(path+".interval", "must be at least %s", minFollowInterval)
	}
	ps.checkOptionalName(path+".secretName", follow.SecretName)
	// The caller reports a template that cannot be rendered.
	if spec, err := (Content{Template: template}).Render(); err == nil {
		all := revision.AllContainers(spec)
		follow.Repository = normalRepository(all[image.chosen(all)])
		if follow.Repository == "" {
			ps.add(path, "has no repository to follow: set image.repository")
		}
	}
	follow.Suspended = image.Digest != ""
	if follow.Suspended {
		return template.pinned(string(image.Tag), image.Digest)
	}
	return template
}
