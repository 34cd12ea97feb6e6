package gitserver

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/sandbox-rollout/sandbox-rollout/internal/model/checksum"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

// maxBody is GitHub's limit.
const maxBody = 65_536

// PullRequest is one of either API. State is open, closed, merged or, for GitLab, locked.
type PullRequest struct {
	Number                         int
	Title, Body, Head, Base, State string
	// squashed is the commit that its merge has made.
	squashed string
	forkGone bool
}

// PullRequests returns copies, the oldest first.
func (s *Server) PullRequests() (all []PullRequest) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, request := range s.requests {
		all = append(all, *request)
	}
	return all
}

// Add puts in pull requests that have no branch.
func (s *Server) Add(requests ...PullRequest) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, request := range requests {
		request.Number, request.Base, request.State = len(s.requests)+1, "main", "open"
		s.requests = append(s.requests, &request)
	}
}

// AddFromDeletedFork adds an open one whose source is gone.
func (s *Server) AddFromDeletedFork() {
	s.Add(PullRequest{Head: "sandbox-rollout/theirs", forkGone: true})
}

// Counted returns how many requests count toward GitHub's limit.
func (s *Server) Counted() int {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.counted
}

// End gives a pull request another state. A merge squashes it.
func (s *Server) End(number int, state string) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	request := s.requests[number-1]
	if request.State = state; state == "merged" {
		request.squashed = strings.TrimSpace(s.Git("commit-tree", request.Head+"^{tree}", "-p", request.Base, "-m", "squashed"))
		s.Git("update-ref", "refs/heads/"+request.Base, request.squashed)
	}
}

// input has the fields of both APIs.
type input struct {
	Title, Body, Description, Head, Base, State string
	SourceBranch                                string `json:"source_branch"`
	TargetBranch                                string `json:"target_branch"`
	StateEvent                                  string `json:"state_event"`
}

func asGitHub(r *PullRequest) tree.Map {
	head := tree.Map{"ref": r.Head, "sha": "pushed", "repo": tree.Map{"id": 7}}
	if r.forkGone {
		head["repo"] = nil
	}
	return tree.Map{
		"number": r.Number, "title": r.Title, "body": r.Body, "state": map[bool]string{true: "open", false: "closed"}[r.State == "open"],
		"merged": r.State == "merged", "merge_commit_sha": cmp.Or(r.squashed, "a test merge"),
		"html_url": fmt.Sprint("https://example.com/org/deploy/pull/", r.Number),
		"head":     head, "base": tree.Map{"ref": r.Base, "repo": tree.Map{"id": 7}},
	}
}

// asGitLab is of a project that merges by fast-forward, and so has no merge commit.
func asGitLab(r *PullRequest) tree.Map {
	request := tree.Map{
		"iid": r.Number, "title": r.Title, "description": r.Body, "state": strings.Replace(r.State, "open", "opened", 1),
		"sha": "pushed", "merge_commit_sha": nil, "squash_commit_sha": r.squashed,
		"web_url":       fmt.Sprint("https://example.com/org/deploy/-/merge_requests/", r.Number),
		"source_branch": r.Head, "target_branch": r.Base, "source_project_id": 7, "target_project_id": 7,
	}
	if r.forkGone {
		request["source_project_id"] = nil
	}
	return request
}

// handle refuses a request that has no answer.
func (s *Server) handle(routes *http.ServeMux, pattern string, answer func(http.Header, *http.Request, input) any) {
	routes.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		s.mutex.Lock()
		defer s.mutex.Unlock()
		var in input
		_ = json.NewDecoder(r.Body).Decode(&in) // Most requests have no body.
		var result any
		if len(in.Body) <= maxBody {
			result = answer(w.Header(), r, in)
		}
		etag := strconv.Quote(checksum.Of(result))
		if w.Header().Set("ETag", etag); r.Header.Get("If-None-Match") == etag {
			w.WriteHeader(http.StatusNotModified)
			return
		}
		if s.counted++; result == nil {
			w.WriteHeader(http.StatusUnprocessableEntity)
		}
		_ = json.NewEncoder(w).Encode(result)
	})
}

func (s *Server) servePullRequests(routes *http.ServeMux) {
	for list, encode := range map[string]func(*PullRequest) tree.Map{"/api/v3/repos/org/deploy/pulls": asGitHub, "/api/v4/projects/org%2Fdeploy/merge_requests": asGitLab} {
		s.handle(routes, "GET "+list, func(header http.Header, r *http.Request, _ input) any {
			all := []tree.Map{}
			for _, request := range slices.Backward(s.requests) {
				if encode(request)["state"] == r.FormValue("state") {
					all = append(all, encode(request))
				}
			}
			page, _ := strconv.Atoi(r.FormValue("page"))
			size, _ := strconv.Atoi(r.FormValue("per_page"))
			if size = min(size, 100); page*size < len(all) {
				header.Set("Link", fmt.Sprintf(`<%s?page=%d>; rel="next"`, list, page+1))
			}
			return all[min((page-1)*size, len(all)):min(page*size, len(all))]
		})
		s.handle(routes, "POST "+list, func(_ http.Header, _ *http.Request, in input) any {
			added := &PullRequest{
				Number: len(s.requests) + 1, Title: in.Title, Body: in.Body + in.Description,
				Head: in.Head + in.SourceBranch, Base: in.Base + in.TargetBranch, State: "open",
			}
			if s.Git("branch", "--list", added.Head) == "" || slices.ContainsFunc(s.requests, func(r *PullRequest) bool { return r.Head == added.Head && r.State == "open" }) {
				return nil
			}
			s.requests = append(s.requests, added)
			return encode(added)
		})
		s.handle(routes, list+"/{number}", func(_ http.Header, r *http.Request, in input) any {
			number, _ := strconv.Atoi(r.PathValue("number"))
			request := s.requests[number-1]
			request.Body = cmp.Or(in.Body, in.Description, request.Body)
			// GitLab's reference has `close` and `reopen`, and refuses any other event.
			switch {
			case in.State == "closed" || in.StateEvent == "close":
				request.State = "closed"
			case in.StateEvent != "":
				return nil
			}
			return encode(request)
		})
	}
}
