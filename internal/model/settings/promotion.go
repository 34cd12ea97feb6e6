package settings

import (
	"fmt"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/sandbox-rollout/sandbox-rollout/internal/model/checksum"
)

const maxUpdates = 50

// Git is where a pool's team keeps its template.
type Git struct {
	Repo        string       `json:"repo"`
	Branch      string       `json:"branch,omitempty"`
	SecretName  string       `json:"secretName,omitempty"`
	PullRequest *PullRequest `json:"pullRequest,omitempty"`
	Updates     []FileUpdate `json:"updates"`
	Author      Author       `json:"author,omitzero"`
}

// Author is that of our commits, for a host that wants one it knows.
type Author struct {
	Name  string `json:"name,omitempty"`
	Email string `json:"email,omitempty"`
}

// The providers of pull requests.
const (
	GitHub = "GitHub"
	GitLab = "GitLab"
	Gitea  = "Gitea"
)

// PullRequest has the change reviewed.
type PullRequest struct {
	Provider string `json:"provider" enum:"GitHub GitLab Gitea"`
	URL      string `json:"url,omitempty"`
}

// Update says how an image is written: into a kustomization's images, or as a Value.
type Update struct {
	KustomizeImage string `json:"kustomizeImage,omitempty"`
	Value          string `json:"value,omitempty" enum:"Tag ImageAndTag Digest ImageAndDigest"`
}

// FileUpdate is an item of `git.updates`.
type FileUpdate struct {
	File string `json:"file"`
	Key  string `json:"key,omitempty"`
	Update
}

// ArgoCD names the Application that applies a pool's template.
type ArgoCD struct {
	Namespace string              `json:"namespace"`
	Name      string              `json:"name"`
	Updates   []ApplicationUpdate `json:"updates,omitempty"`
}

// ApplicationUpdate is an item of `argoCD.updates`.
type ApplicationUpdate struct {
	HelmParameter string `json:"helmParameter,omitempty"`
	Update
}

// Promotes reports whether the module writes the previous stage's image where the pool's team keeps its template.
func (p *Pool) Promotes() bool {
	return (p.Git != nil || p.ArgoCD != nil) && p.After != nil && p.Invalid == ""
}

// PromotionRules covers where and how the image is written.
func (p *Pool) PromotionRules() string { return checksum.Of(p.Git, p.ArgoCD) }

// TagAndDigest returns those of an image. Either may be empty.
func TagAndDigest(image string) (tag, digest string) {
	parts, _ := splitImage(image) // What is no image has neither.
	return parts.tag, parts.digest
}

// Text returns an update's Value for an image.
func (u Update) Text(image string) (string, error) {
	parts, _ := splitImage(image) // What is no image has no part to write.
	part, separator, lacks := parts.tag, ":", "tag: write a Digest"
	if u.WritesDigest() {
		part, separator, lacks = parts.digest, "@", "digest: write a Tag, or have the previous stage pin its image"
	}
	switch {
	case part == "":
		return "", fmt.Errorf("%s has no %s", image, lacks)
	case u.writesName():
		return parts.repository + separator + part, nil
	}
	return part, nil
}

func (u Update) writesName() bool { return strings.HasPrefix(u.Value, "ImageAnd") }

// WritesDigest reports whether an update writes one wherever the image has one.
func (u Update) WritesDigest() bool {
	return u.KustomizeImage != "" || strings.HasSuffix(u.Value, "Digest")
}

// WritesRepository reports whether an update changes the image's name too.
func (p *Pool) WritesRepository() bool {
	inGit := p.Git != nil && slices.ContainsFunc(p.Git.Updates, FileUpdate.writesName)
	inApplication := p.ArgoCD != nil && slices.ContainsFunc(p.ArgoCD.Updates, func(u ApplicationUpdate) bool {
		return u.writesName() || u.KustomizeImage != ""
	})
	return inGit || inApplication
}

// ImageNamedLike returns the first of some images that has another's name, or nothing.
// The registry and the folders may differ, as with a mirror.
func ImageNamedLike(images []string, other string) string {
	want, _ := splitImage(other) // What is no image matches none.
	for _, image := range images {
		if has, err := splitImage(image); err == nil && path.Base(has.repository) == path.Base(want.repository) {
			return image
		}
	}
	return ""
}

// FromMirror returns an image in the repository of another, if the two have one name.
func FromMirror(image, other string) string {
	if ImageNamedLike([]string{image}, other) == "" {
		return image
	}
	has, _ := splitImage(image)    // ImageNamedLike has read it.
	mirror, _ := splitImage(other) // And this.
	return mirror.repository + strings.TrimPrefix(image, has.repository)
}

// Carries reports whether one of the pool's images is what its updates make of an image of the previous stage.
func (p *Pool) Carries(images []string, promoted string) bool {
	want, _ := splitImage(promoted) // What is no image matches none.
	digestInGit := p.Git != nil && slices.ContainsFunc(p.Git.Updates, FileUpdate.WritesDigest)
	digestInApplication := p.ArgoCD != nil && slices.ContainsFunc(p.ArgoCD.Updates, ApplicationUpdate.WritesDigest)
	return slices.ContainsFunc(images, func(image string) bool {
		has, err := splitImage(image)
		switch {
		case err != nil || path.Base(has.repository) != path.Base(want.repository):
			return false
		case want.digest != "" && (has.digest != "" || digestInGit || digestInApplication):
			return has.digest == want.digest
		}
		return has.tag == want.tag
	})
}

var (
	gitSchemes = []string{"https", "http", "ssh", "git"}
	scpAddress = regexp.MustCompile(`^([\w.-]+)@([\w.-]+):/?([^:\s]+)$`)
	branchName = regexp.MustCompile(`^[^\x00-\x20\x7f~^:?*\[\\-][^\x00-\x20\x7f~^:?*\[\\]*$`)
)

// URL reads Repo, which may also be written as user@host:path. It is nil for anything but an address on the network with no password.
func (g *Git) URL() *url.URL {
	address, err := url.Parse(scpAddress.ReplaceAllString(g.Repo, "ssh://$1@$2/$3"))
	if err != nil || address.Host == "" || address.RawQuery != "" || !slices.Contains(gitSchemes, address.Scheme) {
		return nil
	}
	if _, hasPassword := address.User.Password(); hasPassword || (address.User != nil && address.Scheme != "ssh") {
		return nil
	}
	return address
}
