// Package gitrepo reads and changes files on one branch of a remote repository. It never forces a push.
package gitrepo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/config"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/plumbing/transport"
	"github.com/go-git/go-git/v5/storage/filesystem"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/outbound"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
)

// The limits. A clone has only the branch's last commit, and is measured as it is sent.
const (
	MaxCloneBytes = 100 << 20
	MaxFileBytes  = 1 << 20
)

var errTooLarge = fmt.Errorf("its last commit is larger than %d MiB: keep the manifests in a repository of their own", MaxCloneBytes>>20)

// ErrRaced is a push that someone else's came before.
var ErrRaced = errors.New("the branch keeps moving")

// Refusal is an error that trying again will not end.
type Refusal struct{ error }

// Refuse makes one.
func Refuse(format string, args ...any) error { return Refusal{fmt.Errorf(format, args...)} }

// Clone is a branch's last commit, in a temporary folder.
type Clone struct {
	settings *settings.Git
	dir      string
	auth     transport.AuthMethod
	http     http.RoundTripper
	dialer   transport.ProxyOptions

	repository *git.Repository
	head       *object.Commit
}

// Open clones a branch.
func Open(ctx context.Context, from *settings.Git, credentials kube.Credentials) (c *Clone, err error) {
	c = &Clone{settings: from}
	if c.http, err = outbound.Transport(credentials["ca.crt"]); err != nil {
		return nil, Refusal{err}
	}
	if from.URL().Scheme == "ssh" {
		c.dialer.URL = boundedScheme + "://"
	}
	if c.dir, err = os.MkdirTemp("", "sandbox-rollout-git-"); err != nil {
		return nil, err
	}
	if err := c.clone(ctx, credentials); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func (c *Clone) clone(ctx context.Context, credentials kube.Credentials) (err error) {
	from := c.settings
	if c.auth, err = authOf(from.URL(), credentials, c.dir); err != nil {
		return Refusal{err}
	}
	options := filesystem.Options{LargeObjectThreshold: MaxFileBytes}
	storage := &limited{Storage: filesystem.NewStorageWithOptions(osfs.New(c.dir), cache.NewObjectLRU(8*cache.MiByte), options)}
	c.repository, err = git.CloneContext(c.withTransport(ctx), storage, nil, &git.CloneOptions{
		URL: from.Repo, Auth: c.auth, ProxyOptions: c.dialer,
		ReferenceName: plumbing.NewBranchReferenceName(from.Branch), SingleBranch: true, Depth: 1, Tags: git.NoTags,
	})
	if storage.written > MaxCloneBytes {
		return Refuse("%s: %w", from.Repo, errTooLarge)
	} else if err != nil {
		return c.explain("cloning", err)
	}
	head, err := c.repository.Head()
	if err == nil {
		c.head, err = c.repository.CommitObject(head.Hash())
	}
	return err
}

func (c *Clone) withTransport(ctx context.Context) context.Context {
	return context.WithValue(ctx, ofClone{}, c.http)
}

// Close deletes the folder.
func (c *Clone) Close() { _ = os.RemoveAll(c.dir) }

// Head is the commit that was cloned.
func (c *Clone) Head() string { return c.head.Hash.String() }

// Read returns a file. A link is not followed, because it may lead out of the repository.
func (c *Clone) Read(path string) ([]byte, error) {
	file, err := c.head.File(path)
	switch {
	case err != nil:
		return nil, Refuse("branch %s has no such file: add it, or correct the path", c.settings.Branch)
	case file.Mode == filemode.Symlink:
		return nil, Refuse("it is a symbolic link: name the file that it leads to")
	case file.Size > MaxFileBytes:
		return nil, Refuse("it is larger than %d MiB: keep the image in a smaller file", MaxFileBytes>>20)
	}
	text, err := file.Contents()
	return []byte(text), err
}

// Push commits new contents for files that Read has returned, onto the cloned branch or as a new one. It returns the commit.
func (c *Clone) Push(ctx context.Context, branch, message string, files map[string][]byte) (string, error) {
	given := c.settings.Author
	author := object.Signature{
		Name: cmp.Or(given.Name, v1alpha1.ModuleName), Email: cmp.Or(given.Email, v1alpha1.ModuleName+"@noreply.invalid"), When: time.Now(),
	}
	commit := &object.Commit{
		Author: author, Committer: author, Message: message, TreeHash: c.head.TreeHash, ParentHashes: []plumbing.Hash{c.head.Hash},
	}
	var err error
	for path, text := range files {
		if commit.TreeHash, err = c.replace(commit.TreeHash, path, text); err != nil {
			return "", err
		}
	}
	hash, err := c.store(commit.Encode)
	if err != nil {
		return "", err
	}
	spec := config.RefSpec(hash.String() + ":" + plumbing.NewBranchReferenceName(branch).String())
	options := &git.PushOptions{Auth: c.auth, ProxyOptions: c.dialer, RefSpecs: []config.RefSpec{spec}}
	err = c.repository.PushContext(c.withTransport(ctx), options)
	if err == nil {
		return hash.String(), nil
	}
	if explained := c.explain("pushing to", err); outbound.Wait(explained, 0) > 0 {
		return "", explained
	}
	// Servers word a lost race as they like, and the answer to a push that worked can be lost.
	switch tip, listErr := c.Tip(ctx, branch); {
	case listErr != nil:
		return "", listErr
	case tip == hash.String():
		return tip, nil
	case tip != "" && tip != c.Head():
		return "", ErrRaced
	case strings.Contains(err.Error(), "command error on"):
		return "", Refuse("%s refuses the push to %s (%w): if the branch is protected, set git.pullRequest or allow this user to push; "+
			"if the host wants an author that it knows, set git.author", c.settings.Repo, branch, err)
	}
	return "", c.explain("pushing to", err)
}

// Tip returns the commit that a remote branch is at now, or nothing if there is no such branch.
func (c *Clone) Tip(ctx context.Context, branch string) (string, error) {
	origin, err := c.repository.Remote(git.DefaultRemoteName)
	if err != nil {
		return "", err
	}
	references, err := origin.ListContext(c.withTransport(ctx), &git.ListOptions{Auth: c.auth, ProxyOptions: c.dialer})
	if err != nil {
		return "", c.explain("listing the branches of", err)
	}
	for _, reference := range references {
		if reference.Name() == plumbing.NewBranchReferenceName(branch) {
			return reference.Hash().String(), nil
		}
	}
	return "", nil
}

// replace returns a tree with one file changed. No work tree is checked out, so nothing else can change with it.
func (c *Clone) replace(in plumbing.Hash, path string, text []byte) (plumbing.Hash, error) {
	if path == "" {
		return c.store(func(blob plumbing.EncodedObject) error {
			blob.SetType(plumbing.BlobObject)
			writer, err := blob.Writer()
			if err == nil {
				_, err = writer.Write(text)
			}
			return err
		})
	}
	folder, err := c.repository.TreeObject(in)
	if err != nil {
		return in, err
	}
	name, rest, _ := strings.Cut(path, "/")
	for i, entry := range folder.Entries {
		if entry.Name == name {
			if folder.Entries[i].Hash, err = c.replace(entry.Hash, rest, text); err != nil {
				return in, err
			}
		}
	}
	return c.store(folder.Encode)
}

func (c *Clone) store(encode func(plumbing.EncodedObject) error) (plumbing.Hash, error) {
	encoded := c.repository.Storer.NewEncodedObject()
	if err := encode(encoded); err != nil {
		return plumbing.ZeroHash, err
	}
	return c.repository.Storer.SetEncodedObject(encoded)
}

func (c *Clone) explain(doing string, err error) error {
	repo := c.settings.Repo
	if wrapped, is := errors.AsType[*plumbing.UnexpectedError](err); is {
		err = wrapped.Err
	}
	switch {
	case errors.Is(err, transport.ErrAuthenticationRequired) || errors.Is(err, transport.ErrAuthorizationFailed) ||
		strings.Contains(err.Error(), "unable to authenticate"):
		return Refuse("%s %s is not allowed: put credentials that may push in the Secret of git.secretName", doing, repo)
	case strings.Contains(err.Error(), "knownhosts:"):
		return Refuse("the host key of %s is not in the Secret's known_hosts: add it, as `ssh-keyscan` prints it", repo)
	case errors.Is(err, transport.ErrRepositoryNotFound):
		return Refuse("there is no repository %s, or this user may not see it: correct git.repo", repo)
	case errors.Is(err, git.NoMatchingRefSpecError{}) || errors.Is(err, transport.ErrEmptyRemoteRepository):
		return Refuse("%s has no branch %s: correct git.branch", repo, c.settings.Branch)
	}
	return fmt.Errorf("%s %s: %w", doing, repo, outbound.TooLarge(err, "keep the manifests in a repository of their own"))
}

// limited stops a clone at MaxCloneBytes.
type limited struct {
	*filesystem.Storage
	io.WriteCloser
	written int
}

func (l *limited) PackfileWriter() (_ io.WriteCloser, err error) {
	l.WriteCloser, err = l.Storage.PackfileWriter()
	return l, err
}

func (l *limited) Close() error { return l.WriteCloser.Close() }

func (l *limited) Write(data []byte) (int, error) {
	l.written += len(data)
	if l.written > MaxCloneBytes {
		return 0, errTooLarge
	}
	return l.WriteCloser.Write(data)
}
