package promote

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sandbox-rollout/sandbox-rollout/internal/delivery/yamledit"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
)

// digest is the one to write where the old image is pinned. It may be empty.
func (o Order) digest() string {
	_, own := settings.TagAndDigest(o.Image)
	return cmp.Or(own, o.Digest)
}

func (o Order) wouldUnpin() error {
	return fmt.Errorf("the old image is pinned by digest, and none is known for %s: have the previous stage pin its image, "+
		"or take the digest out", o.Image)
}

// valueFor returns what an update writes in place of a value. A pin stays a pin.
func (o Order) valueFor(update settings.Update, old string) (string, error) {
	name, _, pinned := strings.Cut(old, "@")
	switch update.Value {
	case "Tag":
		if strings.ContainsAny(name, "/:") {
			return "", fmt.Errorf("it holds %.100q, which is no tag: name the key of the tag, or write ImageAndTag", old)
		}
	case "Digest":
		if pinned && name != "" {
			return "", fmt.Errorf("it holds %.100q, which is more than a digest: write Tag or ImageAndTag, which keep the pin", old)
		}
	}
	if update.WritesDigest() && o.digest() != "" {
		image, _, _ := strings.Cut(o.Image, "@")
		value, err := update.Text(image + "@" + o.digest())
		if pinned && name == "" {
			value = "@" + value
		}
		return value, err
	}
	value, err := update.Text(o.Image)
	switch {
	case err != nil || !pinned:
		return value, err
	case o.digest() == "":
		return "", o.wouldUnpin()
	}
	return value + "@" + o.digest(), nil
}

// edit makes one of an order's updates in a file.
func (o Order) edit(text []byte, update settings.FileUpdate) ([]byte, error) {
	if update.KustomizeImage != "" {
		tag, digest := settings.TagAndDigest(o.Image)
		pinned, err := yamledit.KustomizeDigest(text, update.KustomizeImage)
		if pinned != "" && o.digest() == "" {
			err = o.wouldUnpin()
		} else if pinned != "" {
			digest = o.digest()
		}
		if err != nil {
			return nil, err
		}
		return yamledit.SetKustomizeImage(text, update.KustomizeImage, tag, digest)
	}
	old, err := yamledit.Get(text, update.Key)
	if err != nil {
		return nil, err
	}
	value, err := o.valueFor(update.Update, old)
	if err := errors.Join(err, o.checkDigestBeside(text, update)); err != nil {
		return nil, fmt.Errorf("%s: %w", update.Key, err)
	}
	return yamledit.Set(text, update.Key, value)
}

// checkDigestBeside refuses a new tag beside an old digest, which charts prefer: the old image would run under the new name.
func (o Order) checkDigestBeside(text []byte, update settings.FileUpdate) error {
	parent, isTag := strings.CutSuffix(update.Key, "tag")
	if !isTag || update.Value != "Tag" {
		return nil
	}
	key := parent + "digest"
	digest, _ := yamledit.Get(text, key) // Most files have no such key.
	writesDigest := func(other settings.FileUpdate) bool { return other.File == update.File && other.Key == key }
	written := slices.ContainsFunc(o.Git.Updates, writesDigest)
	if digest != "" && digest != o.digest() && !written {
		return fmt.Errorf("%s beside it would keep the old image: add an update of that key, with `value: Digest`", key)
	}
	return nil
}
