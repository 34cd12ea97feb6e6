package follow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/outbound"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/clip"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
)

const (
	maxAnswerBytes = 8 << 20
	maxTags        = 100_000
	// pageSize is the most that ECR takes. A page counts as leastPage tags or more, so that empty ones end too.
	pageSize, leastPage = 1000, 50
	// maxUnreadable bounds the tags that are passed over in one check.
	maxUnreadable = 20
)

var errNoRepository = errors.New("the registry has no repository")

// check asks the registry. After any trouble the result is the last one, with an Error, and the time that the registry wants us to wait.
func check(
	ctx context.Context, follow *settings.Follow, credentials kube.Credentials, last settings.Found,
) (settings.Found, time.Duration) {
	// go-containerregistry leaves an answer open that it could not read.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	r := registry{follow: follow, found: settings.Found{Repository: follow.Repository, Tag: last.Tag, Digest: last.Digest}}
	next, err := outbound.Transport(credentials["ca.crt"])
	if credentials != nil {
		next = encrypted{next}
	}
	if err == nil {
		r.transport = outbound.Limited{Next: next, MaxBytes: maxAnswerBytes}
		err = r.logInAndFind(ctx, credentials)
	}
	if err != nil {
		r.found.Error = clip.Error(err, r.secrets...)
	}
	return r.found, outbound.Wait(err, 0)
}

// encrypted refuses plain HTTP, which go-containerregistry falls back to for a private address or a name in .local.
type encrypted struct{ http.RoundTripper }

func (e encrypted) RoundTrip(request *http.Request) (*http.Response, error) {
	host := request.URL.Hostname()
	if request.URL.Scheme != "https" && host != "localhost" && !net.ParseIP(host).IsLoopback() {
		return nil, errors.New("a registry with a secretName is reached only over HTTPS: put its authority in the Secret as ca.crt")
	}
	return e.RoundTripper.RoundTrip(request)
}

type registry struct {
	follow     *settings.Follow
	transport  http.RoundTripper
	repository name.Repository
	login      authn.Authenticator
	// secrets are what no error may show.
	secrets []string
	found   settings.Found
}

// logInAndFind tries each login of the pull secret. Without one it asks as nobody, and then with the workload identity.
func (r *registry) logInAndFind(ctx context.Context, credentials kube.Credentials) (err error) {
	if r.repository, err = name.NewRepository(r.follow.Repository); err != nil {
		return err
	}
	logins := []authn.AuthConfig{{}}
	// A Secret may hold only a certificate authority.
	anonymous := credentials == nil || (len(credentials) == 1 && credentials["ca.crt"] != nil)
	if !anonymous {
		if logins, err = loginsFor(r.repository, credentials); err != nil {
			return err
		}
	}
	for _, login := range logins {
		// A registry may hide a repository from a login behind a 404.
		if err = r.find(ctx, login); !refused(err) && !errors.Is(err, errNoRepository) {
			return err
		}
	}
	if anonymous && refused(err) {
		login, failed := workloadLogin(ctx, outbound.Client(r.transport), r.repository.RegistryStr())
		if failed != nil {
			return fmt.Errorf("%s needs a pull secret in secretName, or the operator's workload identity, which fails: %w",
				r.repository, failed)
		}
		if login != nil {
			err = r.find(ctx, *login)
		}
	}
	if refused(err) {
		return fmt.Errorf("the registry refuses access to %s: check the repository's name, and the pull secret in secretName", r.repository)
	}
	return err
}

func (r *registry) find(ctx context.Context, login authn.AuthConfig) (err error) {
	r.login = authn.Anonymous
	if login != (authn.AuthConfig{}) {
		r.login = authn.FromConfig(login)
		r.secrets = append(r.secrets, login.Password, login.Auth, login.IdentityToken, login.RegistryToken)
	}
	tags := []string{string(r.follow.Tag)}
	if r.follow.Semver != "" {
		if tags, err = r.candidates(ctx); err != nil {
			return err
		}
	}
	return r.takeFirstReadable(ctx, tags)
}

// puller retries nothing: the next check is the retry.
func (r *registry) puller(pageSize int) (*remote.Puller, error) {
	return remote.NewPuller(remote.WithAuth(r.login), remote.WithTransport(r.transport), remote.WithPageSize(pageSize),
		remote.WithRetryStatusCodes(http.StatusRequestTimeout))
}

// candidates returns the tags in the range, the highest first.
func (r *registry) candidates(ctx context.Context) ([]string, error) {
	tags, err := r.list(ctx, pageSize)
	if len(tags) == pageSize {
		// A registry need not say that there are more. Asked for no number, it has to give them all.
		tags, err = r.list(ctx, 0)
	}
	switch {
	case statusOf(err) == http.StatusNotFound:
		return nil, fmt.Errorf("%w %s, or lists no tags: correct the image, or follow one tag", errNoRepository, r.repository)
	case err != nil:
		return nil, fmt.Errorf("listing the tags of %s: %w", r.repository, outbound.TooLarge(err, "delete old tags, or follow one tag"))
	}
	within, passedOver, err := choose(tags, r.follow.Semver, r.found.Tag)
	r.found.PassedOver = passedOver
	switch {
	case err != nil || len(within) > 0:
		return within, err
	case passedOver != "":
		return nil, fmt.Errorf("no tag of %s is in %q: %s", r.repository, r.follow.Semver, passedOver)
	case r.found.Tag == "":
		return nil, fmt.Errorf("no tag of %s is in %q: push one such as 1.4.0 or v1.4.0, or widen the range", r.repository, r.follow.Semver)
	}
	return nil, fmt.Errorf("%s no longer lists the tag %s: push a higher one, or change the range to go back", r.repository, r.found.Tag)
}

func (r *registry) list(ctx context.Context, pageSize int) (tags []string, err error) {
	puller, err := r.puller(pageSize)
	if err != nil {
		return nil, err
	}
	pages, err := puller.Lister(ctx, r.repository)
	for listed := 0; err == nil && pages.HasNext(); {
		var page *remote.Tags
		if page, err = pages.Next(ctx); err != nil {
			break
		}
		listed += max(len(page.Tags), leastPage)
		if listed > maxTags {
			return nil, fmt.Errorf("it has more than %d: delete old ones, or follow one tag", maxTags)
		}
		// No tag of the specification is longer.
		for _, tag := range page.Tags {
			tags = append(tags, clip.To(tag, 128))
		}
	}
	return tags, err
}

// takeFirstReadable passes over a tag that is broken, but not over a registry that is down or busy.
func (r *registry) takeFirstReadable(ctx context.Context, tags []string) (first error) {
	puller, err := r.puller(0)
	if err != nil {
		return err
	}
	for _, tag := range tags[:min(len(tags), maxUnreadable)] {
		digest, err := digestOfTag(ctx, puller, r.repository.Tag(tag))
		switch {
		case err == nil:
			r.found.Tag, r.found.Digest = tag, digest
			return first
		case refused(err):
			return err
		case unreachable(err) || passing(statusOf(err)):
			return fmt.Errorf("the registry is down or busy: %w", err)
		}
		first = cmp.Or(first, fmt.Errorf("the tag %s cannot be read, so check that it has been pushed whole: %w", tag, err))
	}
	return first
}

// digestOfTag begins with a HEAD, which registries do not count toward their pull limits. Not all of them give the digest there.
func digestOfTag(ctx context.Context, puller *remote.Puller, tag name.Tag) (string, error) {
	head, err := puller.Head(ctx, tag)
	if err == nil {
		return head.Digest.String(), nil
	}
	if status := statusOf(err); unreachable(err) || (status != 0 && status != http.StatusMethodNotAllowed) {
		return "", err
	}
	manifest, err := puller.Get(ctx, tag)
	if err != nil {
		return "", err
	}
	return manifest.Digest.String(), nil
}

func unreachable(err error) bool {
	_, is := errors.AsType[*url.Error](err)
	return is
}

func passing(status int) bool {
	return status == http.StatusRequestTimeout || status == http.StatusTooManyRequests || status >= http.StatusInternalServerError
}

func refused(err error) bool {
	return statusOf(err) == http.StatusUnauthorized || statusOf(err) == http.StatusForbidden
}

func statusOf(err error) int {
	if answer, ok := errors.AsType[*transport.Error](err); ok {
		return answer.StatusCode
	}
	return 0
}
