package e2e

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
	"github.com/sandbox-rollout/sandbox-rollout/test/cluster"
)

const giteaConfig = `I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = %[1]s
ROOT_URL = http://127.0.0.1:%[1]s/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
[security]
INSTALL_LOCK = true
[cron.update_checker]
ENABLED = false
[indexer]
ISSUE_INDEXER_TYPE = db
`

// gitea is a real one, with the repository team/deploy.
type gitea struct {
	*story
	url, token string
}

func (s *story) startGitea() *gitea {
	program, err := s.Path(s.ctx, "gitea")
	if errors.Is(err, cluster.ErrOnlyFromConda) {
		s.Skip(err)
	}
	s.must(err)
	dir, port := s.TempDir(), cluster.FreePort()
	s.must(os.WriteFile(filepath.Join(dir, "app.ini"), fmt.Appendf(nil, giteaConfig, port), 0o600))
	// conda-forge's git lies beside it.
	env := []string{"PATH=" + filepath.Dir(program) + ":" + os.Getenv("PATH"), "HOME=" + dir, "USER=gitea"}
	flags := []string{"--work-path", dir, "--config", filepath.Join(dir, "app.ini")}
	var output []string
	for _, line := range []string{"migrate", "admin user create --username team --email team@example.com --random-password --must-change-password=false --access-token"} {
		command := s.command(program, append(strings.Fields(line), flags...)...)
		command.Env = env
		result := s.run(command)
		require.Zero(s, result.code, "%s%s", result.out, result.err)
		_, rest, _ := strings.Cut(result.out, "Access token was successfully created... ")
		output = strings.Fields(rest)
	}
	g := &gitea{s, "http://127.0.0.1:" + port, output[0]}
	process, err := s.Cluster.Run("gitea", env, append([]string{program, "web"}, flags...)...)
	s.must(err)
	s.Cleanup(func() { process.Stop(sigkill) })
	s.must(process.Await(s.ctx, func() error { _, err := g.try("GET", "user", nil); return err }))
	_, err = g.try("POST", "user/repos", tree.Map{"name": "deploy", "auto_init": true, "private": true, "default_branch": "main"})
	s.must(err)
	return g
}

func (g *gitea) try(method, path string, body tree.Map) ([]byte, error) {
	text, _ := json.Marshal(body)
	request, _ := http.NewRequestWithContext(g.ctx, method, g.url+"/api/v1/"+path, bytes.NewReader(text))
	request.Header = http.Header{"Authorization": {"token " + g.token}, "Content-Type": {"application/json"}}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	if text, err = io.ReadAll(response.Body); response.StatusCode >= 300 {
		err = fmt.Errorf("%s %s: %s", response.Status, path, text)
	}
	return text, errors.Join(err, response.Body.Close())
}

// call asks the API about the repository.
func (g *gitea) call(method, path string, body tree.Map) []byte {
	g.Helper()
	text, err := g.try(method, "repos/team/deploy/"+path, body)
	g.must(err)
	return text
}

func (g *gitea) addFile(path, text string) {
	g.call("POST", "contents/"+path, tree.Map{"content": base64.StdEncoding.EncodeToString([]byte(text))})
}

// merge waits until Gitea has found that it can.
func (g *gitea) merge(number int) {
	g.poll("the merge", func() bool {
		_, err := g.try("POST", fmt.Sprintf("repos/team/deploy/pulls/%d/merge", number), tree.Map{"Do": "squash"})
		return err == nil
	})
}

// states lists those of the pull requests, the oldest first.
func (g *gitea) states() (states []string) {
	var requests []struct{ State string }
	g.must(json.Unmarshal(g.call("GET", "pulls?state=all&sort=oldest", nil), &requests))
	for _, request := range requests {
		states = append(states, request.State)
	}
	return states
}
