package follow

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/checksum"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

func digestOf(tag string) string { return "sha256:" + checksum.Of(tag) + checksum.Of(tag) }

// serve is a registry that lists two tags to a page. A status is for the requests that end in its key.
func serve(t *testing.T, tags string, statuses map[string]int) (repository string, secret kube.Credentials) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != "hunter2" {
			w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		if status := statuses[path.Base(r.RequestURI)]; status != 0 {
			http.Error(w, "not for hunter2", status)
			return
		}
		if all := strings.Fields(tags); strings.HasSuffix(r.URL.Path, "/tags/list") {
			from, _ := strconv.Atoi(r.FormValue("last"))
			if from+2 < len(all) {
				w.Header().Set("Link", fmt.Sprintf(`<%s?last=%d>; rel="next"`, r.URL.Path, from+2))
			}
			assert.NoError(t, json.NewEncoder(w).Encode(tree.Map{"tags": all[from:min(from+2, len(all))]}))
			return
		}
		assert.True(t, r.Method == http.MethodHead || r.URL.Path == "/v2/", "a GET of a manifest counts as a pull")
		w.Header().Set("Content-Type", "application/vnd.oci.image.index.v1+json")
		w.Header().Set("Content-Length", "0")
		w.Header().Set("Docker-Content-Digest", digestOf(path.Base(r.URL.Path)))
	}))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String() + "/team/agent", kube.Credentials{".dockerconfigjson": fmt.Appendf(nil, `{"auths": {"%s/v1/": {"username": "u", "password": "hunter2"}}}`, server.URL)}
}

func TestWhatIsFound(t *testing.T) {
	const tags = "latest 1.4.0 2.0.0 v1.10.0 20260101 1.11 1.12.0-rc.1 1.9.0"
	for name, c := range map[string]struct {
		tags, last string
		statuses   map[string]int
		want, says string
	}{
		"the highest in the range, on any page": {tags, "", nil, "v1.10.0", ""},
		"an unreadable tag hides no other":      {tags, "1.4.0", map[string]int{"v1.10.0": 404}, "1.9.0", "the tag v1.10.0 cannot be read"},
		"nor does it lead back":                 {tags, "v1.10.0", map[string]int{"v1.10.0": 404}, "v1.10.0", "cannot be read"},
		"a passing fault":                       {tags, "1.4.0", map[string]int{"v1.10.0": 500}, "1.4.0", "down or busy"},
		"a rate limit":                          {tags, "1.4.0", map[string]int{"v1.10.0": 429}, "1.4.0", "down or busy"},
		"a page that fails":                     {tags, "1.4.0", map[string]int{"list?last=6": 503}, "1.4.0", "listing the tags"},
		"a list that lacks the last one":        {"1.4.0", "1.9.0", nil, "1.9.0", "no longer lists the tag 1.9.0"},
		"nothing in the range":                  {"3.0.0", "", nil, "", "widen the range"},
	} {
		repository, secret := serve(t, c.tags, c.statuses)
		last := settings.Found{Tag: c.last, Digest: digestOf(c.last)}
		found, _ := check(t.Context(), &settings.Follow{Repository: repository, Semver: ">=1.4 <2"}, secret, last)
		assert.Equal(t, []any{c.want, digestOf(c.want), c.says == ""}, []any{found.Tag, found.Digest, found.Error == ""}, name)
		assert.Contains(t, found.Error, c.says, name)
		assert.NotContains(t, found.Error, "hunter2", name)
	}
}

func TestAMovingTagAndItsSecret(t *testing.T) {
	repository, secret := serve(t, "", nil)
	follow := &settings.Follow{Repository: repository, Tag: "main"}
	found, _ := check(t.Context(), follow, secret, settings.Found{Tag: "main", Digest: "old"})
	assert.Equal(t, settings.Found{Repository: repository, Tag: "main", Digest: digestOf("main")}, found)
	for says, wrong := range map[string]kube.Credentials{
		"refuses access":       nil,
		"is not a pull secret": {"password": []byte("hunter2")},
		"has nothing for":      {".dockerconfigjson": []byte(`{"auths": {"example.com": {}}}`)},
	} {
		found, _ := check(t.Context(), follow, wrong, settings.Found{})
		assert.Contains(t, found.Error, says)
	}
}

func TestDatesAreFollowedAndTagsThatArePassedOverAreNamed(t *testing.T) {
	for _, c := range []struct{ tags, within, want, named string }{
		{"2026.11.05 2026.9.30 2026.02.28 latest", ">=2026", "2026.11.05", ""},
		{"1.4.0 1.5.0-alpine 1.6 1.3.0-alpine 3.0.0-alpine", "1.x", "1.4.0", "1.6, 1.5.0-alpine passed over"},
		{"1.5.0-alpine", ">=1.4", "", "1.5.0-alpine passed over"},
		{"1.5.0-alpine", ">=1.4.0-0 <2.0.0-0", "1.5.0-alpine", ""},
	} {
		repository, secret := serve(t, c.tags, nil)
		found, _ := check(t.Context(), &settings.Follow{Repository: repository, Semver: c.within}, secret, settings.Found{})
		named, _, _ := strings.Cut(found.PassedOver, ":")
		assert.Equal(t, []string{c.want, c.named}, []string{found.Tag, named}, c.tags)
		assert.Equal(t, c.want == "", strings.Contains(found.Error, "passed over"), found.Error)
	}
}

func TestAPullSecretsLoginsAreTriedAsTheKubeletWould(t *testing.T) {
	secret := func(addresses string) kube.Credentials {
		auths := tree.Map{}
		for _, address := range strings.Fields(addresses) {
			auths[address] = tree.Map{"username": "u", "password": address}
		}
		text, _ := json.Marshal(tree.Map{"auths": auths})
		return kube.Credentials{".dockerconfigjson": text}
	}
	for _, c := range []struct{ repository, addresses, want string }{
		{"r.example.com/a/agent", "r.example.com/a r.example.com/b https://r.example.com/v2/", "r.example.com/a https://r.example.com/v2/"},
		{"r.example.com/a/agent", "*.example.com *.com example.com r.example.com:5000", "*.example.com"},
		{"r.example.com/a-b/agent", "r.example.com/a/ r.example.com/a-b/", "r.example.com/a-b/"},
		{"r.example.com:5000/agent", "r.example.com r.*.com:5000", "r.*.com:5000"},
		{"docker.io/library/agent", "https://index.docker.io/v1/ docker.io/library docker.io/team", "docker.io/library https://index.docker.io/v1/"},
	} {
		repository, err := name.NewRepository(c.repository)
		require.NoError(t, err)
		logins, err := loginsFor(repository, secret(c.addresses))
		require.NoError(t, err)
		var got []string
		for _, login := range logins {
			got = append(got, login.Password)
		}
		assert.Equal(t, c.want, strings.Join(got, " "))
	}

	repository, _ := serve(t, "", nil)
	found, _ := check(t.Context(), &settings.Follow{Repository: repository, Tag: "main"}, kube.Credentials{".dockercfg": fmt.Appendf(nil,
		`{%q: {"username": "u", "password": "expired"}, %q: {"username": "u", "password": "hunter2"}}`, repository, path.Dir(repository))}, settings.Found{})
	assert.Equal(t, digestOf("main"), found.Digest, found.Error)
}

type recorded []string

func (r *recorded) RoundTrip(request *http.Request) (*http.Response, error) {
	*r = append(*r, request.URL.Scheme)
	return nil, errors.New("the certificate is not trusted")
}

func TestALoginNeverFallsBackToPlainHTTP(t *testing.T) {
	var schemes recorded
	was := http.DefaultTransport
	http.DefaultTransport = &schemes
	t.Cleanup(func() { http.DefaultTransport = was })
	secret := kube.Credentials{".dockerconfigjson": []byte(`{"auths": {"harbor.corp.local": {"username": "u", "password": "hunter2"}}}`)}
	found, _ := check(t.Context(), &settings.Follow{Repository: "harbor.corp.local/agent", Tag: "main"}, secret, settings.Found{})
	assert.Equal(t, recorded{"https"}, schemes)
	assert.Contains(t, found.Error, "not trusted")
}

func TestRegistriesThatLackOptionalPartsOrAskTooMuch(t *testing.T) {
	const manifest = `{"schemaVersion": 2}`
	versions := make([]string, 1200)
	for i := range versions {
		versions[i] = fmt.Sprintf("1.%d.0", i)
	}
	for what, c := range map[string]struct {
		list       http.HandlerFunc
		want, says string
		waits      bool
	}{
		"no Link, and no digest in a HEAD": {want: "1.1199.0", list: func(w http.ResponseWriter, r *http.Request) {
			n, _ := strconv.Atoi(r.FormValue("n"))
			_ = json.NewEncoder(w).Encode(tree.Map{"tags": versions[:cmp.Or(n, len(versions))]})
		}},
		"a list without end": {says: "larger than 8 MiB", list: func(w http.ResponseWriter, _ *http.Request) {
			for _, err := fmt.Fprint(w, `{"tags": [`); err == nil; {
				_, err = fmt.Fprint(w, strings.Repeat(`"1.0.0",`, 1000))
			}
		}},
		"pages without end": {says: "more than 100000", list: func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Link", "<"+r.URL.Path+`>; rel="next"`)
			_, _ = fmt.Fprint(w, "{}")
		}},
		"a time to wait": {says: "busy", waits: true, list: func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", time.Now().Add(time.Hour).UTC().Format(http.TimeFormat))
			w.WriteHeader(http.StatusServiceUnavailable)
		}},
	} {
		routes := http.NewServeMux()
		routes.Handle("/v2/agent/tags/list", c.list)
		routes.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprint(w, manifest) })
		server := httptest.NewServer(routes)
		found, wait := check(t.Context(), &settings.Follow{Repository: server.Listener.Addr().String() + "/agent", Semver: "1.x"}, nil, settings.Found{})
		server.Close()
		assert.Equal(t, []any{c.want, c.waits}, []any{found.Tag, wait > 30*time.Minute}, what)
		assert.Contains(t, found.Error, c.says, what)
		if c.want != "" {
			assert.Equal(t, fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(manifest))), found.Digest)
		}
	}
}
