package follow

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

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
		"nor does it lead back":                 {tags, "v1.10.0", map[string]int{"v1.10.0": 500}, "v1.10.0", "cannot be read"},
		"a rate limit":                          {tags, "1.4.0", map[string]int{"v1.10.0": 429}, "1.4.0", "down or busy"},
		"a page that fails":                     {tags, "1.4.0", map[string]int{"list?last=6": 503}, "1.4.0", "listing the tags"},
		"a list that lacks the last one":        {"1.4.0", "1.9.0", nil, "1.9.0", "no longer lists the tag 1.9.0"},
		"nothing in the range":                  {"3.0.0", "", nil, "", "widen the range"},
	} {
		repository, secret := serve(t, c.tags, c.statuses)
		last := settings.Found{Tag: c.last, Digest: digestOf(c.last)}
		found := check(t.Context(), &settings.Follow{Repository: repository, Semver: ">=1.4 <2"}, secret, last)
		assert.Equal(t, []any{c.want, digestOf(c.want), c.says == ""}, []any{found.Tag, found.Digest, found.Error == ""}, name)
		assert.Contains(t, found.Error, c.says, name)
		assert.NotContains(t, found.Error, "hunter2", name)
	}
}

func TestAMovingTagAndItsSecret(t *testing.T) {
	repository, secret := serve(t, "", nil)
	follow := &settings.Follow{Repository: repository, Tag: "main"}
	assert.Equal(t, settings.Found{Repository: repository, Tag: "main", Digest: digestOf("main")}, check(t.Context(), follow, secret, settings.Found{Tag: "main", Digest: "old"}))
	for says, wrong := range map[string]kube.Credentials{
		"refuses access":       nil,
		"is not a pull secret": {"password": []byte("hunter2")},
		"has nothing for":      {".dockerconfigjson": []byte(`{"auths": {"example.com": {}}}`)},
	} {
		assert.Contains(t, check(t.Context(), follow, wrong, settings.Found{}).Error, says)
	}
}
