package web

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/flow/loop"
	"github.com/lapwing/lapwing/internal/machine/workspace"
	"github.com/lapwing/lapwing/internal/report"
)

// A review is a run's report, as the page's first view shows it.
type review struct {
	Evidence    []names `json:"evidence"` // the lists that are not empty
	Tree        string  `json:"tree,omitempty"`
	Commit      string  `json:"commit,omitempty"`
	PullRequest string  `json:"pull_request,omitempty"`
	// Red has the checks that say why the run has not succeeded.
	Red     []check   `json:"red"`
	Reviews []opinion `json:"reviews"` // the last of each loop in its tree
	Words   string    `json:"words,omitempty"`
	DryRun  string    `json:"dry_run,omitempty"`
	Effects []effects `json:"effects"`
	// UnseenSteers are those that no agent has received.
	UnseenSteers []steer `json:"unseen_steers"`
}

// effects are those of one status, with the first few.
type effects struct {
	Status report.EffectStatus `json:"status"`
	Count  int                 `json:"count"`
	First  []effectLine        `json:"first"`
}

type effectLine struct {
	Tool   string `json:"tool"`
	Args   string `json:"args"`
	Words  string `json:"words,omitempty"` // to show in place of Tool and Args
	Detail string `json:"detail,omitempty"`
}

// A keptReview saves reading a run's records again each second.
type keptReview struct {
	review
	records int // that the run had
	state   engine.State
	// Until this time it will do even for a run that has moved on, so that a large run at work costs the server little.
	until time.Time
}

func (s *Server) review(_ *http.Request, run *run) (any, error) {
	const restFactor = 10
	kept := run.review
	if kept.state == run.State && (kept.records == run.records || time.Now().Before(kept.until)) {
		return kept.review, nil
	}
	began := time.Now()
	rep, err := report.Read(s.runner.Host, run.Status)
	if err != nil {
		return nil, err
	}
	run.review = keptReview{review: reviewOf(rep, run), records: run.records, state: run.State}
	if run.State == engine.Running {
		run.review.until = time.Now().Add(restFactor * time.Since(began))
	}
	return run.review.review, nil
}

func reviewOf(rep report.Report, run *run) review {
	const effectsShown = 5
	v := review{
		Evidence: []names{}, PullRequest: rep.Result.PullRequest, Red: checksOf(rep.Result.LastGate.Red()),
		Reviews: run.lastReviews(), Words: rep.Result.Words, DryRun: rep.DescribeDryRun(), Effects: []effects{},
		UnseenSteers: run.withTitles(rep.UnseenSteers),
	}
	if e := rep.Result.Evidence; e != nil {
		v.Evidence, v.Tree, v.Commit = listsOf(*e), e.Tree, e.Commit
	}
	for _, group := range rep.EffectGroups() {
		shown := effects{Status: group.Status, Count: group.Count, First: []effectLine{}}
		for _, e := range group.Effects[:min(len(group.Effects), effectsShown)] {
			shown.First = append(shown.First, effectLine{e.Tool, preview(e.Args), e.Words(), preview([]byte(e.Explanation()))})
		}
		v.Effects = append(v.Effects, shown)
	}
	return v
}

// lastReviews returns the last word of each loop's reviewer, in the order of the tree.
func (r *run) lastReviews() []opinion {
	reviews := []opinion{}
	for _, state := range r.loops {
		if len(state.reviews) > 0 {
			reviews = append(reviews, state.reviews[len(state.reviews)-1])
		}
	}
	slices.SortFunc(reviews, func(a, b opinion) int { return cmp.Or(len(a.Run)-len(b.Run), strings.Compare(a.Run, b.Run)) })
	return reviews
}

type changes struct {
	Files   []fileDiff `json:"files"`
	Problem string     `json:"problem,omitempty"` // why they cannot be shown, as when the snapshots are on another machine
	Warning string     `json:"warning,omitempty"` // of work that they lack
}

// changes gives what a loop has changed in all, or in one lap, by file.
func (s *Server) changes(r *http.Request, run *run) (any, error) {
	shelved, err := loop.ShelvedWork(s.runner.Engine, run.Status)
	if err != nil {
		return nil, err
	}
	from, to, warning := run.loopHistory.AllWork(shelved)
	if n := r.FormValue("lap"); n != "" {
		l, err := run.lap(n)
		if err != nil {
			return nil, err
		}
		from, to, warning = l.Start.ID, l.End.ID, ""
	}
	files, err := s.filesBetween(run, from, to, r.Form["path"])
	if err != nil {
		return changes{Files: []fileDiff{}, Problem: err.Error()}, nil
	}
	return changes{Files: files, Warning: warning}, nil
}

func (s *Server) filesBetween(run *run, from, to string, paths []string) ([]fileDiff, error) {
	if from == "" || to == "" {
		return []fileDiff{}, nil
	}
	if err := s.runner.Engine.CheckHere(run.ID, run.Start); err != nil {
		return nil, err
	}
	ws, err := workspace.Open(s.runner.Host.Home, run.Start.Workspace)
	if err != nil {
		return nil, err
	}
	return diffSnapshots(ws, run.loopHistory.Pins, from, to, paths...)
}
