package promote

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
)

// pullRequest is what we need of one, from any provider.
type pullRequest struct {
	Number                 int
	Link, Body, Head, Base string
	Closed, FromFork       bool
	// Commit is set once it is merged. After a squash or a rebase, it is not the one that we pushed.
	Commit string
}

// isOurs allows for Gitea, which gives a request whose branch has been deleted a reference in its place.
func (r *pullRequest) isOurs() bool {
	return !r.FromFork && (strings.HasPrefix(r.Head, branchPrefix) || strings.HasPrefix(r.Head, "refs/pull/"))
}

// gitHubRequest is Gitea's too. A fork that has been deleted has no repo.
type gitHubRequest struct {
	Number      int
	Body, State string
	Link        string `json:"html_url"`
	Merged      bool
	MergeCommit string `json:"merge_commit_sha"`
	Head, Base  struct {
		Ref, Sha string
		Repo     struct{ ID int64 }
	}
}

type gitLabRequest struct {
	Number                  int `json:"iid"`
	Description, State, Sha string
	Link                    string `json:"web_url"`
	Head                    string `json:"source_branch"`
	Base                    string `json:"target_branch"`
	HeadProject             int64  `json:"source_project_id"`
	BaseProject             int64  `json:"target_project_id"`
	MergeCommit             string `json:"merge_commit_sha"`
	SquashCommit            string `json:"squash_commit_sha"`
}

func (h *host) decode(text []byte) (request *pullRequest, err error) {
	if h.isGitLab {
		var r gitLabRequest
		err = json.Unmarshal(text, &r)
		// One that is `locked` is being merged, and may yet be open again.
		request = &pullRequest{
			Number: r.Number, Link: r.Link, Body: r.Description, Head: r.Head, Base: r.Base,
			Closed: r.State == "closed", FromFork: r.HeadProject != r.BaseProject,
		}
		if r.State == "merged" {
			request.Commit = cmp.Or(r.MergeCommit, r.SquashCommit, r.Sha)
		}
	} else {
		var r gitHubRequest
		err = json.Unmarshal(text, &r)
		request = &pullRequest{
			Number: r.Number, Link: r.Link, Body: r.Body, Head: r.Head.Ref, Base: r.Base.Ref,
			Closed: r.State == "closed", FromFork: r.Head.Repo.ID != r.Base.Repo.ID,
		}
		if r.Merged {
			request.Commit = cmp.Or(r.MergeCommit, r.Head.Sha)
		}
	}
	if err != nil || request.Number == 0 {
		return nil, fmt.Errorf("the answer about %s is no pull request: check pullRequest.provider and url", h.project)
	}
	return request, nil
}

func (h *host) find(ctx context.Context, number int) (*pullRequest, error) {
	return h.one(ctx, http.MethodGet, fmt.Sprint("/", number), nil)
}

func (h *host) create(ctx context.Context, title, body, head, base string) (*pullRequest, error) {
	fields := map[string]string{"title": title, "body": body, "head": head, "base": base}
	if h.isGitLab {
		fields = map[string]string{"title": title, "description": body, "source_branch": head, "target_branch": base}
	}
	return h.one(ctx, http.MethodPost, "", fields)
}

// close also replaces the description, in the same request.
func (h *host) close(ctx context.Context, number int, body string) (err error) {
	if h.isGitLab {
		_, err = h.one(ctx, http.MethodPut, fmt.Sprint("/", number), map[string]string{"description": body, "state_event": "close"})
	} else {
		_, err = h.one(ctx, http.MethodPatch, fmt.Sprint("/", number), map[string]string{"body": body, "state": "closed"})
	}
	return err
}
