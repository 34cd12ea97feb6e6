package settings

import (
	"cmp"
	_ "crypto/sha256" // The reference parser takes only digests whose hash is linked in.
	_ "crypto/sha512"
	"fmt"
	"slices"

	"github.com/sandbox-rollout/sandbox-rollout/internal/model/revision"

	"github.com/distribution/reference"

	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

// apply changes the chosen container, and every other that runs the same repository.
func (i *Image) apply(spec tree.Map) error {
	all := revision.AllContainers(spec)
	chosen := i.chosen(all)
	if chosen < 0 {
		return fmt.Errorf("the template has no container %q; %s", i.Container, nearest(i.Container, names(all)))
	}
	if i.Repository != "" {
		if parts, err := splitImage(i.Repository); err != nil || parts != (imageParts{repository: i.Repository}) {
			return fmt.Errorf("repository %q must be a lower-case name without a tag or digest, "+
				"such as example.com:5000/team/agent", i.Repository)
		}
	}
	repository := normalRepository(all[chosen])
	for n, container := range all {
		sameRepository := repository != "" && normalRepository(container) == repository
		if n != chosen && !sameRepository {
			continue
		}
		image, err := i.rewrite(tree.Text(container, "image"))
		if err != nil {
			return fmt.Errorf("container %q: %w", container["name"], err)
		}
		container["image"] = image
		if i.PullPolicy != "" {
			container["imagePullPolicy"] = i.PullPolicy
		}
	}
	return nil
}

func (i *Image) chosen(containers []tree.Map) int {
	return slices.IndexFunc(containers, func(c tree.Map) bool { return i.Container == "" || c["name"] == i.Container })
}

func (i *Image) rewrite(image string) (string, error) {
	parts, err := splitImage(cmp.Or(image, i.Repository))
	if err != nil {
		return "", fmt.Errorf("its image %q cannot be read (%w): correct it, or leave it out and set repository", image, err)
	}
	// An old digest would outrank a new tag.
	if i.Tag != "" {
		parts.tag, parts.digest = string(i.Tag), ""
	}
	image = cmp.Or(i.Repository, parts.repository)
	if parts.tag != "" {
		image += ":" + parts.tag
	}
	if digest := cmp.Or(i.Digest, parts.digest); digest != "" {
		image += "@" + digest
	}
	if result, err := splitImage(image); err != nil || result.tag != parts.tag {
		return "", fmt.Errorf("%q is not an image: a tag has only letters, digits, '.', '_' and '-', "+
			"and a digest is sha256: with 64 hex digits", image)
	}
	return image, nil
}

type imageParts struct{ repository, tag, digest string }

func splitImage(image string) (imageParts, error) {
	if _, err := reference.Parse(image); err != nil {
		return imageParts{}, err
	}
	match := reference.ReferenceRegexp.FindStringSubmatch(image)
	return imageParts{match[1], match[2], match[3]}, nil
}

// normalRepository spells a container's repository in full, so that a short name equals its long form.
func normalRepository(container tree.Map) string {
	named, err := reference.ParseNormalizedNamed(tree.Text(container, "image"))
	if err != nil {
		return ""
	}
	return named.Name()
}

func names(objects []tree.Map) (list []string) {
	for _, object := range objects {
		list = append(list, tree.Text(object, "name"))
	}
	return list
}
