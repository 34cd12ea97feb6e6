package gitrepo

import (
	"cmp"
	"errors"
	"net"
	"net/url"
	"os"
	"path/filepath"

	"github.com/go-git/go-git/v5/plumbing/transport"
	"github.com/go-git/go-git/v5/plumbing/transport/http"
	"github.com/go-git/go-git/v5/plumbing/transport/ssh"

	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
)

// authOf reads the keys that Flux's Secrets have too.
func authOf(address *url.URL, credentials kube.Credentials, dir string) (transport.AuthMethod, error) {
	if address.Scheme != "ssh" {
		if address.Scheme == "git" || credentials.Text("password") == "" {
			return nil, nil
		}
		return &http.BasicAuth{Username: cmp.Or(credentials.Text("username"), "git"), Password: credentials.Text("password")}, nil
	}
	// `password` is the token for pull requests, and not a passphrase.
	keys, err := ssh.NewPublicKeys(cmp.Or(address.User.Username(), "git"), credentials["identity"], "")
	if err != nil {
		return nil, errors.New("SSH needs a private key without a passphrase as `identity` in the Secret of git.secretName")
	}
	file := filepath.Join(dir, "known_hosts")
	if err := os.WriteFile(file, credentials["known_hosts"], 0o600); err != nil {
		return nil, err
	}
	hosts, err := ssh.NewKnownHostsDb(file)
	if err != nil {
		return nil, errors.New("the Secret's known_hosts cannot be read: put the output of `ssh-keyscan` there")
	}
	keys.HostKeyCallback = hosts.HostKeyCallback()
	keys.HostKeyAlgorithms = hosts.HostKeyAlgorithms(net.JoinHostPort(address.Hostname(), cmp.Or(address.Port(), "22")))
	return keys, nil
}
