// Package gitserver serves one repository with the real git, over HTTP and SSH on loopback. Its pull
// requests are stand-ins, written from the API references of GitHub and GitLab.
package gitserver

import (
	"bytes"
	"crypto/ed25519"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	server "github.com/gliderlabs/ssh"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
)

// Token is the password for Git and for both APIs.
const Token = "a-secret-token"

// Server has the repository org/deploy.
type Server struct {
	// Repo is its address, and Dir its bare copy.
	Repo, Dir string
	// Intercept, if set, gets each request with the handler that would serve it.
	Intercept func(http.ResponseWriter, *http.Request, http.Handler)

	t        testing.TB
	mutex    sync.Mutex
	requests []*PullRequest
	counted  int
}

// Start commits files, given as pairs of a path and its text, to main.
func Start(t testing.TB, files ...string) *Server {
	root := t.TempDir()
	s := &Server{t: t, Dir: filepath.Join(root, "org", "deploy.git")}
	require.NoError(t, os.MkdirAll(s.Dir, 0o700))
	s.Git("init", "--bare", "--initial-branch=main")
	s.Commit(files...)
	program, err := exec.LookPath("git")
	require.NoError(t, err)

	routes := http.NewServeMux()
	routes.Handle("/", &cgi.Handler{Path: program, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + root, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=git"}, Stderr: io.Discard})
	s.servePullRequests(routes)
	listening := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// CGI needs a body's length.
		body, _ := io.ReadAll(r.Body)
		r.Body, r.ContentLength, r.TransferEncoding = io.NopCloser(bytes.NewReader(body)), int64(len(body)), nil
		switch _, password, _ := r.BasicAuth(); {
		case password != Token && r.Header.Get("Authorization") != "Bearer "+Token:
			http.Error(w, "wrong password "+password, http.StatusUnauthorized)
		case strings.HasSuffix(r.URL.Path, "/git-upload-pack") && !bytes.Contains(body, []byte("multi_ack")):
			// As Azure DevOps does.
			http.Error(w, "the client must support multi_ack", http.StatusBadRequest)
		case s.Intercept != nil:
			s.Intercept(w, r, routes)
		default:
			routes.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(listening.Close)
	s.Repo = listening.URL + "/org/deploy.git"
	return s
}

// Git runs a command in the bare repository.
func (s *Server) Git(arguments ...string) string { return s.gitIn(s.Dir, arguments...) }

func (s *Server) gitIn(dir string, arguments ...string) string {
	command := exec.Command("git", append([]string{"-C", dir, "-c", "user.name=test", "-c", "user.email=test@example.com"}, arguments...)...)
	command.Env = []string{"GIT_CONFIG_NOSYSTEM=1", "PATH=" + os.Getenv("PATH")}
	output, err := command.CombinedOutput()
	require.NoError(s.t, err, "%s", output)
	return string(output)
}

// Commit is someone else's, to main. A text that begins with "-> " makes a symbolic link.
func (s *Server) Commit(files ...string) {
	work := s.t.TempDir()
	s.gitIn(work, "clone", s.Dir, ".")
	for pair := range slices.Chunk(files, 2) {
		path := filepath.Join(work, pair[0])
		require.NoError(s.t, os.MkdirAll(filepath.Dir(path), 0o700))
		if target, ok := strings.CutPrefix(pair[1], "-> "); ok {
			require.NoError(s.t, os.Symlink(target, path))
		} else {
			require.NoError(s.t, os.WriteFile(path, []byte(pair[1]), 0o600))
		}
	}
	s.gitIn(work, "add", ".")
	s.gitIn(work, "commit", "--message", "by hand")
	s.gitIn(work, "push", "origin", "HEAD:main")
}

// Log returns the subjects of a branch's commits, the newest first.
func (s *Server) Log(branch string) []string {
	return strings.Split(strings.TrimSpace(s.Git("log", "--format=%s", branch)), "\n")
}

// StartSSH returns the repository's other address, and the data of a Secret for it.
func (s *Server) StartSSH() (repo string, secret map[string][]byte) {
	_, key, _ := ed25519.GenerateKey(nil)
	signer, _ := ssh.NewSignerFromKey(key)
	identity, err := ssh.MarshalPrivateKey(key, "")
	require.NoError(s.t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(s.t, err)
	listening := &server.Server{
		HostSigners: []server.Signer{signer},
		PublicKeyHandler: func(_ server.Context, offered server.PublicKey) bool {
			return server.KeysEqual(offered, signer.PublicKey())
		},
		Handler: func(session server.Session) {
			command := exec.Command("git", strings.TrimPrefix(session.Command()[0], "git-"), s.Dir)
			command.Stdin, command.Stdout, command.WaitDelay = session, session, 50*time.Millisecond
			_ = command.Run() // The client finds out.
		},
	}
	go func() { _ = listening.Serve(listener) }()
	s.t.Cleanup(func() { _ = listening.Close() })
	return fmt.Sprintf("ssh://git@%s/org/deploy.git", listener.Addr()),
		map[string][]byte{"identity": pem.EncodeToMemory(identity), "known_hosts": []byte(knownhosts.Line([]string{listener.Addr().String()}, signer.PublicKey()))}
}
