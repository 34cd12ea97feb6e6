package follow

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	corev1 "k8s.io/api/core/v1"

	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
)

// loginsFor returns those of a pull secret that the kubelet would try for a repository, in its order: the longest path first.
// go-containerregistry's keychain gives only the first, and does not know Docker Hub by both its names.
func loginsFor(repository name.Repository, credentials kube.Credentials) (logins []authn.AuthConfig, err error) {
	var config struct{ Auths map[string]authn.AuthConfig }
	if old, ok := credentials[corev1.DockerConfigKey]; ok {
		err = json.Unmarshal(old, &config.Auths)
	} else {
		err = json.Unmarshal(credentials[corev1.DockerConfigJsonKey], &config)
	}
	if err != nil {
		return nil, errors.New("the Secret is not a pull secret: make it with `kubectl create secret docker-registry`")
	}
	byScope := map[string][]authn.AuthConfig{}
	for _, address := range slices.Sorted(maps.Keys(config.Auths)) {
		byScope[scopeOf(address)] = append(byScope[scopeOf(address)], config.Auths[address])
	}
	for _, scope := range slices.Backward(slices.Sorted(maps.Keys(byScope))) {
		if covers(scope, repository) {
			logins = append(logins, byScope[scope]...)
		}
	}
	if len(logins) == 0 {
		return nil, fmt.Errorf("the pull secret has nothing for %s: make it with --docker-server=%s", repository, repository.RegistryStr())
	}
	return logins, nil
}

// scopeOf takes the scheme and the API's version out of a pull secret's key.
func scopeOf(address string) string {
	host, folder, _ := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(address, "https://"), "http://"), "/")
	if host == "docker.io" {
		host = name.DefaultRegistry
	}
	if strings.HasPrefix(folder, "v1/") || strings.HasPrefix(folder, "v2/") {
		folder = folder[len("v1/"):]
	}
	if folder == "" {
		return host
	}
	return host + "/" + folder
}

// covers takes a * for one label of the host. The port must be the same.
func covers(scope string, repository name.Repository) bool {
	host, folder, _ := strings.Cut(scope, "/")
	labels := strings.NewReplacer(".", "/", ":", "/:")
	matches, _ := path.Match(labels.Replace(host), labels.Replace(repository.RegistryStr())) // A wrong pattern covers nothing.
	return (matches || host == repository.RegistryStr()) && strings.HasPrefix(repository.RepositoryStr(), folder)
}
