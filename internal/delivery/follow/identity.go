package follow

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/ecr"
	"github.com/google/go-containerregistry/pkg/authn"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"
	"golang.org/x/oauth2/google"
)

// A cloud's token goes only to that cloud's own registries.
var (
	amazonHost = regexp.MustCompile(`^\d{12}\.dkr[.-]ecr(?:-fips)?\.([a-z0-9-]+)\.(?:amazonaws\.(?:com(?:\.cn)?|eu)|on\.aws)$`)
	googleHost = regexp.MustCompile(`^(?:(?:[a-z0-9-]+\.)?gcr\.io|[a-z0-9-]+-docker\.pkg\.dev)$`)
	azureHost  = regexp.MustCompile(`^[a-z0-9-]+(?:\.[a-z0-9]+\.geo)?\.azurecr\.(?:io|cn|us)$`)
)

// workloadLogin returns what the operator's workload identity gets for a registry, or nil if that is no cloud's.
func workloadLogin(ctx context.Context, client *http.Client, host string) (login *authn.AuthConfig, err error) {
	ctx = context.WithValue(ctx, oauth2.HTTPClient, client)
	switch {
	case amazonHost.MatchString(host):
		return amazonLogin(ctx, client, amazonHost.FindStringSubmatch(host)[1])
	case googleHost.MatchString(host):
		return googleLogin(ctx)
	case azureHost.MatchString(host):
		return azureLogin(ctx, client, host)
	}
	return nil, nil
}

func amazonLogin(ctx context.Context, client *http.Client, region string) (*authn.AuthConfig, error) {
	loaded, err := config.LoadDefaultConfig(ctx, config.WithRegion(region), config.WithHTTPClient(client))
	if err != nil {
		return nil, err
	}
	answer, err := ecr.NewFromConfig(loaded).GetAuthorizationToken(ctx, &ecr.GetAuthorizationTokenInput{})
	if err != nil || len(answer.AuthorizationData) == 0 {
		return nil, cmp.Or(err, errors.New("ECR gives no token"))
	}
	return &authn.AuthConfig{Auth: aws.ToString(answer.AuthorizationData[0].AuthorizationToken)}, nil
}

func googleLogin(ctx context.Context) (*authn.AuthConfig, error) {
	source, err := google.DefaultTokenSource(ctx, "https://www.googleapis.com/auth/cloud-platform")
	if err != nil {
		return nil, err
	}
	token, err := source.Token()
	if err != nil {
		return nil, err
	}
	return &authn.AuthConfig{Username: "oauth2accesstoken", Password: token.AccessToken}, nil
}

// azureLogin trades the token that Azure's webhook has mounted for one of Entra ID, and that for one of the registry.
func azureLogin(ctx context.Context, client *http.Client, host string) (*authn.AuthConfig, error) {
	assertion, err := os.ReadFile(os.Getenv("AZURE_FEDERATED_TOKEN_FILE"))
	if err != nil {
		return nil, errors.New("the operator's Pod has no token of Azure's: give it the label azure.workload.identity/use")
	}
	tenant := os.Getenv("AZURE_TENANT_ID")
	token, err := (&clientcredentials.Config{
		ClientID: os.Getenv("AZURE_CLIENT_ID"), AuthStyle: oauth2.AuthStyleInParams,
		TokenURL: strings.TrimSuffix(os.Getenv("AZURE_AUTHORITY_HOST"), "/") + "/" + tenant + "/oauth2/v2.0/token",
		Scopes:   []string{"https://containerregistry.azure.net/.default"},
		EndpointParams: url.Values{
			"client_assertion_type": {"urn:ietf:params:oauth:client-assertion-type:jwt-bearer"}, "client_assertion": {string(assertion)},
		},
	}).Token(ctx)
	if err != nil {
		return nil, err
	}
	form := url.Values{"grant_type": {"access_token"}, "service": {host}, "tenant": {tenant}, "access_token": {token.AccessToken}}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "https://"+host+"/oauth2/exchange", strings.NewReader(form.Encode()))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	var exchanged struct {
		Token string `json:"refresh_token"`
	}
	if json.NewDecoder(response.Body).Decode(&exchanged) != nil || exchanged.Token == "" {
		return nil, fmt.Errorf("the registry answers %d to its token", response.StatusCode)
	}
	return &authn.AuthConfig{Username: "00000000-0000-0000-0000-000000000000", Password: exchanged.Token}, nil
}
