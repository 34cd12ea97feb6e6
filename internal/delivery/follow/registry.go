package follow

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
	corev1 "k8s.io/api/core/v1"

	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/clip"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
)

const (
	maxTags = 100_000
	// maxUnreadable bounds the tags that are passed over in one check.
	maxUnreadable = 20
)

// check asks the registry. After any trouble the result is the last one, with an Error.
func check(ctx context.Context, follow *settings.Follow, credentials kube.Credentials, last settings.Found) settings.Found {
	r := registry{found: settings.Found{Repository: follow.Repository, Tag: last.Tag, Digest: last.Digest}}
	err := r.connect(follow.Repository, credentials)
	tags := []string{string(follow.Tag)}
	if err == nil && follow.Semver != "" {
		tags, err = r.candidates(ctx, follow.Semver)
	}
	if err == nil {
		err = r.takeFirstReadable(ctx, tags)
	}
	if status := statusOf(err); status == http.StatusUnauthorized || status == http.StatusForbidden {
		err = fmt.Errorf("the registry refuses access to %s: check the repository's name, and the pull secret in secretName",
			follow.Repository)
	}
	if err != nil {
		r.found.Error = clip.Error(err, r.auth.Password, r.auth.Auth, r.auth.IdentityToken, r.auth.RegistryToken)
	}
	return r.found
}

type registry struct {
	repository name.Repository
	auth       authn.AuthConfig
	puller     *remote.Puller
	found      settings.Found
}

func (r *registry) connect(repository string, credentials kube.Credentials) (err error) {
	if r.repository, err = name.NewRepository(repository); err != nil {
		return err
	}
	authenticator := authn.Anonymous
	text, isPullSecret := credentials[corev1.DockerConfigJsonKey]
	// A Secret may hold only a certificate authority.
	if isPullSecret || (credentials != nil && credentials["ca.crt"] == nil) {
		var config struct{ Auths map[string]authn.AuthConfig }
		if json.Unmarshal(text, &config) != nil {
			return errors.New("the Secret is not a pull secret: make it with `kubectl create secret docker-registry`")
		}
		for _, address := range slices.Sorted(maps.Keys(config.Auths)) {
			host, _, _ := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(address, "https://"), "http://"), "/")
			if named, err := name.NewRegistry(host); err == nil && named.RegistryStr() == r.repository.RegistryStr() {
				r.auth = config.Auths[address]
				authenticator = authn.FromConfig(r.auth)
			}
		}
		if authenticator == authn.Anonymous {
			return fmt.Errorf("the pull secret has nothing for %s: make it with --docker-server=%[1]s", r.repository.RegistryStr())
		}
	}
	trusting, err := credentials.Transport()
	if err == nil {
		// The next check is the retry.
		r.puller, err = remote.NewPuller(remote.WithAuth(authenticator), remote.WithTransport(trusting),
			remote.WithRetryStatusCodes(http.StatusRequestTimeout))
	}
	return err
}

// candidates returns the tags in a range, the highest first. None is lower than the last one, so a list that lacks some changes nothing.
func (r *registry) candidates(ctx context.Context, within string) ([]string, error) {
	constraint, err := semver.NewConstraint(within)
	if err != nil {
		return nil, err
	}
	last := versionOf(r.found.Tag)
	versions := map[string]*semver.Version{}
	pages, err := r.puller.Lister(ctx, r.repository)
	for listed := 0; err == nil && pages.HasNext(); {
		var page *remote.Tags
		if page, err = pages.Next(ctx); err != nil {
			break
		}
		listed += len(page.Tags)
		if listed > maxTags {
			return nil, fmt.Errorf("%s has more than %d tags: delete old ones, or follow one tag", r.repository, maxTags)
		}
		for _, tag := range page.Tags {
			if version := versionOf(tag); version != nil && constraint.Check(version) && (last == nil || !version.LessThan(last)) {
				versions[tag] = version
			}
		}
	}
	switch {
	case statusOf(err) == http.StatusNotFound:
		return nil, fmt.Errorf("the registry has no repository %s: correct the image", r.repository)
	case err != nil:
		return nil, fmt.Errorf("listing the tags of %s: %w", r.repository, err)
	case len(versions) == 0 && last == nil:
		return nil, fmt.Errorf("no tag of %s is in %q: push one such as 1.4.0 or v1.4.0, or widen the range", r.repository, within)
	case len(versions) == 0:
		return nil, fmt.Errorf("%s no longer lists the tag %s: push a higher one, or change the range to go back",
			r.repository, r.found.Tag)
	}
	return slices.SortedFunc(maps.Keys(versions), func(a, b string) int {
		return cmp.Or(versions[b].Compare(versions[a]), cmp.Compare(a, b))
	}), nil
}

// versionOf wants all three numbers. A tag such as 20260101 or 1.4 is a date, or moves.
func versionOf(tag string) *semver.Version {
	version, _ := semver.StrictNewVersion(strings.TrimPrefix(tag, "v")) // Most tags are no versions.
	return version
}

// takeFirstReadable passes over a tag that is broken, but not over a registry that is down or busy.
func (r *registry) takeFirstReadable(ctx context.Context, tags []string) (first error) {
	for _, tag := range tags[:min(len(tags), maxUnreadable)] {
		// Registries do not count a HEAD toward their pull limits.
		descriptor, err := r.puller.Head(ctx, r.repository.Tag(tag))
		if err == nil {
			r.found.Tag, r.found.Digest = tag, descriptor.Digest.String()
			break
		}
		first = cmp.Or(first, fmt.Errorf("the tag %s cannot be read, so check that it has been pushed whole: %w", tag, err))
		_, unreachable := errors.AsType[*url.Error](err)
		if unreachable || statusOf(err) == http.StatusTooManyRequests || statusOf(err) > http.StatusInternalServerError {
			return fmt.Errorf("the registry is down or busy: %w", err)
		}
	}
	return first
}

func statusOf(err error) int {
	if answer, ok := errors.AsType[*transport.Error](err); ok {
		return answer.StatusCode
	}
	return 0
}
