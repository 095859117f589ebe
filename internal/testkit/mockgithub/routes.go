package mockgithub

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/lapwing/lapwing/internal/testkit/testenv"
)

// GitHub's limits, in characters.
const (
	maxTitle = 256
	maxBody  = 65536
)

type object = map[string]any

type request struct {
	*http.Request
	fields PullRequest // the only body that any route takes
}

// A reply has only the fields that matter. The others that the document requires are filled in.
type reply struct {
	status int
	body   any
	header http.Header
}

type handler func(*Server, request) reply

// routes lists the operations by their method, and their path in the document.
func routes() map[string]handler {
	const repo = "/repos/{owner}/{repo}"
	return map[string]handler{
		"GET /meta":                                   func(*Server, request) reply { return ok(object{}) },
		"GET " + repo:                                 (*Server).getRepo,
		"GET " + repo + "/branches/{branch}":          (*Server).getBranch,
		"GET " + repo + "/commits":                    (*Server).listCommits,
		"GET " + repo + "/issues/{issue_number}":      (*Server).getIssue,
		"GET " + repo + "/pulls":                      (*Server).listPulls,
		"POST " + repo + "/pulls":                     (*Server).createPull,
		"GET " + repo + "/pulls/{pull_number}":        (*Server).getOrEditPull,
		"PATCH " + repo + "/pulls/{pull_number}":      (*Server).getOrEditPull,
		"GET " + repo + "/commits/{ref}/status":       (*Server).listStatuses,
		"GET " + repo + "/commits/{ref}/check-runs":   (*Server).listCheckRuns,
		"GET " + repo + "/actions/runs":               (*Server).listWorkflows,
		"GET " + repo + "/actions/jobs/{job_id}/logs": (*Server).getLog,
	}
}

func ok(body any) reply { return reply{status: http.StatusOK, body: body} }

func failure(status int, message string) reply {
	return reply{status: status, body: object{"message": message}}
}

func notFound() reply { return failure(http.StatusNotFound, "Not Found") }

func invalid(message string) reply {
	details := []object{{"resource": "PullRequest", "code": "custom", "message": message}}
	return reply{status: http.StatusUnprocessableEntity, body: object{"message": "Validation Failed", "errors": details}}
}

// page replies with one page of a list: an array, or the named field of an object.
func page(r request, field string, all []object) reply {
	const defaultSize, maxSize = 30, 100
	query := r.URL.Query()
	size, _ := strconv.Atoi(query.Get("per_page"))
	size = min(cmp.Or(size, defaultSize), maxSize)
	number, _ := strconv.Atoi(query.Get("page"))
	number = max(number, 1)
	items := all[min((number-1)*size, len(all)):min(number*size, len(all))]
	result := ok(items)
	if field != "" {
		result = ok(object{field: items, "total_count": len(all)})
	}
	if number*size < len(all) {
		query.Set("page", strconv.Itoa(number+1))
		result.header = http.Header{"Link": {fmt.Sprintf(`<http://%s%s?%s>; rel="next"`, r.Host, r.URL.Path, query.Encode())}}
	}
	return result
}

func (s *Server) webURL(section string, number int) string {
	return fmt.Sprintf("%s/%s/%s/%s/%d", s.URL, Owner, Name, section, number)
}

func (s *Server) getRepo(request) reply {
	return ok(object{"full_name": Owner + "/" + Name, "default_branch": "main", "private": true})
}

// history lists a branch's commits, newest first. It is empty if there is no such branch.
func (s *Server) history(branch string) []string {
	out, _ := testenv.Git(s.GitDir, "", "rev-list", "refs/heads/"+branch, "--")
	return strings.Fields(out)
}

func (s *Server) getBranch(r request) reply {
	if len(s.history(r.PathValue("branch"))) == 0 {
		return notFound()
	}
	return ok(object{"name": r.PathValue("branch")})
}

func (s *Server) listCommits(r request) reply {
	var commits []object
	for _, hash := range s.history(r.URL.Query().Get("sha")) {
		commits = append(commits, object{"sha": hash})
	}
	if commits == nil {
		return notFound()
	}
	return page(r, "", commits)
}

func stateOf(closed bool) string {
	if closed {
		return "closed"
	}
	return "open"
}

func (s *Server) getIssue(r request) reply {
	number, _ := strconv.Atoi(r.PathValue("issue_number"))
	if p := s.pull(number); p != nil {
		return ok(object{"number": number, "state": stateOf(p.Closed), "html_url": s.webURL("pull", number), "pull_request": object{}})
	}
	issue, found := s.state.Issues[number]
	if !found {
		return notFound()
	}
	return ok(object{"number": number, "title": issue.Title, "body": issue.Body, "state": stateOf(issue.Closed), "html_url": s.webURL("issues", number)})
}

func (s *Server) pull(number int) *PullRequest {
	if number < FirstPull || number >= FirstPull+len(s.state.Pulls) {
		return nil
	}
	return &s.state.Pulls[number-FirstPull]
}

func (s *Server) describePull(number int) object {
	p := s.pull(number)
	end := func(branch string) object {
		described := object{"label": Owner + ":" + branch, "ref": branch, "repo": object{"id": 1}}
		if commits := s.history(branch); len(commits) > 0 {
			described["sha"] = commits[0]
		}
		return described
	}
	described := object{
		"number": number, "html_url": s.webURL("pull", number), "state": stateOf(p.Closed), "draft": p.Draft,
		"title": p.Title, "body": p.Body, "head": end(p.Head), "base": end(p.Base),
	}
	if p.Merged {
		described["merged_at"] = "2026-01-01T00:00:00Z"
	}
	return described
}

func (s *Server) listPulls(r request) reply {
	state := cmp.Or(r.URL.Query().Get("state"), "open")
	_, head, filtered := strings.Cut(r.URL.Query().Get("head"), ":")
	var pulls []object
	for i, p := range slices.Backward(s.state.Pulls) {
		if (state == "all" || state == stateOf(p.Closed)) && (!filtered || head == p.Head) {
			pulls = append(pulls, s.describePull(FirstPull+i))
		}
	}
	return page(r, "", pulls)
}

func tooLong(p PullRequest) bool {
	return utf8.RuneCountInString(p.Title) > maxTitle || utf8.RuneCountInString(p.Body) > maxBody
}

func (s *Server) createPull(r request) reply {
	p := r.fields
	commits := s.history(p.Head)
	duplicate := func(other PullRequest) bool { return !other.Closed && other.Head == p.Head && other.Base == p.Base }
	switch {
	case tooLong(p):
		return invalid("body is too long (maximum is 65536 characters)")
	case len(commits) == 0 || slices.Contains(s.history(p.Base), commits[0]):
		return invalid("No commits between " + p.Base + " and " + p.Head)
	case slices.ContainsFunc(s.state.Pulls, duplicate):
		return invalid("A pull request already exists for " + Owner + ":" + p.Head + ".")
	}
	number := FirstPull + len(s.state.Pulls)
	s.state.Pulls = append(s.state.Pulls, p)
	return reply{status: http.StatusCreated, body: s.describePull(number)}
}

func (s *Server) getOrEditPull(r request) reply {
	number, _ := strconv.Atoi(r.PathValue("pull_number"))
	p := s.pull(number)
	if p == nil {
		return notFound()
	}
	if tooLong(r.fields) {
		return invalid("body is too long (maximum is 65536 characters)")
	}
	p.Title = cmp.Or(r.fields.Title, p.Title)
	p.Body = cmp.Or(r.fields.Body, p.Body)
	return ok(s.describePull(number))
}

func (s *Server) listStatuses(r request) reply {
	var statuses []object
	for _, status := range s.state.Statuses[r.PathValue("ref")] {
		statuses = append(statuses, object{"context": status.Context, "state": status.State, "description": status.Description})
	}
	return page(r, "statuses", statuses)
}

// progress describes a check run or a workflow.
func progress(name, conclusion string) object {
	if conclusion == "" {
		return object{"name": name, "status": "in_progress"}
	}
	return object{"name": name, "status": "completed", "conclusion": conclusion}
}

func checkRunID(commit string, index int) int { return int(crc32.ChecksumIEEE([]byte(commit))) + index }

func (s *Server) listCheckRuns(r request) reply {
	commit := r.PathValue("ref")
	var runs []object
	for i, run := range s.state.CheckRuns[commit] {
		described := progress(run.Name, run.Conclusion)
		described["id"] = checkRunID(commit, i)
		described["output"] = object{"summary": run.Summary}
		if run.Log != "" {
			described["app"] = object{"slug": "github-actions"}
		}
		runs = append(runs, described)
	}
	return page(r, "check_runs", runs)
}

func (s *Server) listWorkflows(r request) reply {
	var runs []object
	for _, run := range s.state.Workflows[r.URL.Query().Get("head_sha")] {
		runs = append(runs, progress(run.Name, run.Conclusion))
	}
	return page(r, "workflow_runs", runs)
}

func (s *Server) getLog(r request) reply {
	return reply{status: http.StatusFound, header: http.Header{"Location": {s.logs.URL + "/" + r.PathValue("job_id")}}}
}
