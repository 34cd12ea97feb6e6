package inventory

import (
	"errors"
	"regexp"
	"strings"

	"github.com/distribution/reference"

	"github.com/sandbox-rollout/sandbox-rollout/internal/model/revision"
)

// Filter is the value of --image: a repository or its end, with or without a tag or digest; or a tag or a digest alone.
// The zero value matches nothing.
type Filter struct {
	text string
	image
}

// image is a reference in its parts. Any of them may be empty.
type image struct{ repository, tag, digest string }

var (
	// A digest may be cut short, as `history` shows it.
	digestPattern = regexp.MustCompile(`^(sha256:)?[0-9a-f]{12,64}$`)
	tagPattern    = regexp.MustCompile(`^` + reference.TagRegexp.String() + `$`)
	namePattern   = regexp.MustCompile(`^` + reference.NameRegexp.String() + `$`)
)

func split(text string) (parts image) {
	parts.repository, parts.digest, _ = strings.Cut(text, "@")
	if at := strings.LastIndexByte(parts.repository, ':'); at > strings.LastIndexByte(parts.repository, '/') {
		parts.repository, parts.tag = parts.repository[:at], parts.repository[at+1:]
	}
	return parts
}

func (f *Filter) String() string { return f.text }

// Type is for the flag's help.
func (f *Filter) Type() string { return "image" }

// Set reads the flag.
func (f *Filter) Set(text string) error {
	text = strings.TrimSpace(text)
	*f = Filter{text: text, image: split(text)}
	if strings.HasPrefix(text, "sha256:") {
		f.image = image{digest: text}
	}
	named := f.repository == "" || namePattern.MatchString(f.repository) || f.isOneWord()
	tagged := f.tag == "" || tagPattern.MatchString(f.tag)
	if f.image == (image{}) || !named || !tagged || (f.digest != "" && !digestPattern.MatchString(f.digest)) {
		return errors.New("give a repository or its end, a tag, or a digest, such as agent:1.2 or sha256:…")
	}
	return nil
}

// isOneWord is true for text such as 1.4, which may be a tag, the end of a repository or the start of a digest.
func (f *Filter) isOneWord() bool { return tagPattern.MatchString(f.text) }

// ByDigest reports whether only a digest can match, which a tag alone does not show.
func (f *Filter) ByDigest() bool { return f.digest != "" }

// Matches takes an image's reference. It finds a digest under any name, since a mirror serves the same image.
func (f *Filter) Matches(text string) bool {
	other := split(text)
	if strings.HasPrefix(text, "sha256:") {
		other = image{digest: text}
	}
	if other.tag == "" && other.digest == "" {
		other.tag = "latest"
	}
	hasDigest := func(start string) bool {
		return digestPattern.MatchString(start) && strings.HasPrefix(other.digest, "sha256:"+strings.TrimPrefix(start, "sha256:"))
	}
	switch {
	case f.text == "":
		return false
	case f.ByDigest():
		return hasDigest(f.digest)
	case f.isOneWord() && (other.tag == f.text || hasDigest(f.text)):
		return true
	}
	return f.hasRepository(other.repository) && (f.tag == "" || f.tag == other.tag)
}

func (f *Filter) hasRepository(other string) bool {
	full := revision.Repository(other)
	return f.repository == "" || full == revision.Repository(f.repository) || strings.HasSuffix("/"+full, "/"+f.repository)
}
