package follow

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
)

// inProcess answers every request itself, whatever its host.
type inProcess struct{ http.Handler }

func (p inProcess) RoundTrip(request *http.Request) (*http.Response, error) {
	recorder := httptest.NewRecorder()
	p.ServeHTTP(recorder, request)
	response := recorder.Result()
	response.Request = request
	return response, nil
}

// clouds stands in for the three token services, and for registries that want what those give.
func clouds(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	user, password, _ := r.BasicAuth()
	switch {
	case r.URL.Host == "sts.eu-west-1.amazonaws.com" && r.FormValue("WebIdentityToken") == "projected":
		_, _ = fmt.Fprint(w, `<AssumeRoleWithWebIdentityResponse><AssumeRoleWithWebIdentityResult><Credentials><AccessKeyId>key</AccessKeyId>
			<SecretAccessKey>s</SecretAccessKey><SessionToken>t</SessionToken><Expiration>2100-01-01T00:00:00Z</Expiration>
			</Credentials></AssumeRoleWithWebIdentityResult></AssumeRoleWithWebIdentityResponse>`)
	case r.URL.Host == "api.ecr.eu-west-1.amazonaws.com" && strings.Contains(r.Header.Get("Authorization"), "Credential=key/"):
		_, _ = fmt.Fprintf(w, `{"authorizationData": [{"authorizationToken": %q}]}`, base64.StdEncoding.EncodeToString([]byte("AWS:granted")))
	case strings.HasSuffix(r.URL.Path, "/service-accounts/default/token") && r.Header.Get("Metadata-Flavor") == "Google":
		_, _ = fmt.Fprint(w, `{"access_token": "granted", "expires_in": 3600}`)
	case r.URL.Path == "/tenant/oauth2/v2.0/token" && r.FormValue("client_assertion") == "projected":
		_, _ = fmt.Fprint(w, `{"access_token": "entra"}`)
	case r.URL.Path == "/oauth2/exchange" && r.FormValue("access_token") == "entra":
		_, _ = fmt.Fprint(w, `{"refresh_token": "granted"}`)
	case password == "granted" && user != "":
		w.Header().Set("Content-Length", "0")
		w.Header().Set("Docker-Content-Digest", digestOf(user))
	default:
		w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
		w.WriteHeader(http.StatusUnauthorized)
	}
}

func TestEachCloudsRegistryIsReachedByWorkloadIdentity(t *testing.T) {
	metadata, dir := httptest.NewServer(http.HandlerFunc(clouds)), t.TempDir()
	defer metadata.Close()
	token := filepath.Join(dir, "token")
	require.NoError(t, os.WriteFile(token, []byte("projected"), 0o600))
	for _, variable := range os.Environ() {
		if key, _, _ := strings.Cut(variable, "="); strings.HasPrefix(key, "AWS_") || strings.HasPrefix(key, "GOOGLE_") {
			t.Setenv(key, "")
		}
	}
	for key, value := range map[string]string{
		"HOME": dir, "GCE_METADATA_HOST": metadata.Listener.Addr().String(),
		"AWS_ROLE_ARN": "arn:aws:iam::123456789012:role/ours", "AWS_WEB_IDENTITY_TOKEN_FILE": token, "AWS_EC2_METADATA_DISABLED": "true",
		"AZURE_FEDERATED_TOKEN_FILE": token, "AZURE_TENANT_ID": "tenant", "AZURE_AUTHORITY_HOST": "https://login.example.com/",
	} {
		t.Setenv(key, value)
	}
	for host, user := range map[string]string{
		"123456789012.dkr.ecr.eu-west-1.amazonaws.com": "AWS",
		"europe-docker.pkg.dev":                        "oauth2accesstoken",
		"team.azurecr.io":                              "00000000-0000-0000-0000-000000000000",
		"team.azurecr.io.example.com":                  "",
	} {
		r := registry{follow: &settings.Follow{Repository: host + "/agent", Tag: "main"}, transport: inProcess{http.HandlerFunc(clouds)}}
		if err := r.logInAndFind(t.Context(), nil); user == "" {
			assert.ErrorContains(t, err, "refuses access", "it is no cloud's, so it gets no token")
		} else if assert.NoError(t, err, host) {
			assert.Equal(t, digestOf(user), r.found.Digest)
		}
	}
}
