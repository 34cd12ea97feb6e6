package gitserver

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"

	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

// PullRequest is one of either API. State is open, closed or merged.
type PullRequest struct {
	Number                         int
	Title, Body, Head, Base, State string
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

// End closes or merges a pull request.
func (s *Server) End(number int, state string) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	request := s.requests[number-1]
	if request.State = state; state == "merged" {
		s.Git("update-ref", "refs/heads/"+request.Base, "refs/heads/"+request.Head)
	}
}

// input has the fields of both APIs.
type input struct {
	Title, Body, Description, Head, Base, State string
	SourceBranch                                string `json:"source_branch"`
	TargetBranch                                string `json:"target_branch"`
}

func asGitHub(r *PullRequest) tree.Map {
	state := map[bool]string{true: "open", false: "closed"}[r.State == "open"]
	return tree.Map{
		"number": r.Number, "title": r.Title, "body": r.Body, "state": state, "merged": r.State == "merged", "merge_commit_sha": "abc",
		"html_url": fmt.Sprint("https://example.com/org/deploy/pull/", r.Number),
		"head":     tree.Map{"ref": r.Head, "repo": tree.Map{"id": 7}}, "base": tree.Map{"ref": r.Base, "repo": tree.Map{"id": 7}},
	}
}

func asGitLab(r *PullRequest) tree.Map {
	return tree.Map{
		"iid": r.Number, "title": r.Title, "description": r.Body, "state": map[string]string{"open": "opened", "closed": "closed", "merged": "merged"}[r.State], "sha": "abc",
		"web_url":       fmt.Sprint("https://example.com/org/deploy/-/merge_requests/", r.Number),
		"source_branch": r.Head, "target_branch": r.Base, "source_project_id": 7, "target_project_id": 7,
	}
}

func (s *Server) servePullRequests(routes *http.ServeMux) {
	handle := func(pattern string, answer func(*http.Request, input) any) {
		routes.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			s.mutex.Lock()
			defer s.mutex.Unlock()
			var in input
			_ = json.NewDecoder(r.Body).Decode(&in) // Most requests have no body.
			if result := answer(r, in); result == nil {
				w.WriteHeader(http.StatusUnprocessableEntity)
			} else {
				_ = json.NewEncoder(w).Encode(result)
			}
		})
	}
	handle("GET /api/v4/projects/7", func(*http.Request, input) any { return tree.Map{"id": 7, "path_with_namespace": "org/deploy"} })
	for list, encode := range map[string]func(*PullRequest) tree.Map{"/api/v3/repos/org/deploy/pulls": asGitHub, "/api/v4/projects/org%2Fdeploy/merge_requests": asGitLab} {
		handle("GET "+list, func(r *http.Request, _ input) any {
			page := []tree.Map{}
			for _, request := range slices.Backward(s.requests) {
				if encode(request)["state"] == cmp.Or(r.FormValue("state"), "open") {
					page = append(page, encode(request))
				}
			}
			return page
		})
		handle("POST "+list, func(_ *http.Request, in input) any {
			added := &PullRequest{len(s.requests) + 1, in.Title, in.Body + in.Description, in.Head + in.SourceBranch, in.Base + in.TargetBranch, "open"}
			if s.Git("branch", "--list", added.Head) == "" || slices.ContainsFunc(s.requests, func(r *PullRequest) bool { return r.Head == added.Head && r.State == "open" }) {
				return nil
			}
			s.requests = append(s.requests, added)
			return encode(added)
		})
		handle(list+"/{number}", func(r *http.Request, in input) any {
			number, _ := strconv.Atoi(r.PathValue("number"))
			request := s.requests[number-1]
			request.Body = cmp.Or(in.Body, in.Description, request.Body)
			// GitLab's reference has `close` and `reopen`, and refuses any other event.
			switch event := r.FormValue("state_event"); {
			case in.State == "closed" || event == "close":
				request.State = "closed"
			case event != "":
				return nil
			}
			return encode(request)
		})
	}
}
