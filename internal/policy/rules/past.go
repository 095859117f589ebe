package rules

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/machine"
	"github.com/lapwing/lapwing/internal/machine/workspace/gitdir"
	"github.com/lapwing/lapwing/internal/spec"
	"github.com/lapwing/lapwing/internal/text"
)

// recentCommits is how many commits a new rule is tried on.
const recentCommits = 20

// A Record is what a rule would have said to a repository's recent commits.
type Record struct {
	Rule    string          `json:"rule"`
	Commits int             `json:"commits"` // that it judged
	Refused []RefusedCommit `json:"refused"`
	// Unjudged counts those for which it would have had to run a command.
	Unjudged int `json:"unjudged,omitempty"`
}

// A RefusedCommit is one that a rule would have denied, or asked about.
type RefusedCommit struct {
	Commit  string `json:"commit"`
	Subject string `json:"subject"`
	Detail  string `json:"detail"`
	Ask     bool   `json:"ask"`
}

// TryOnPast shows each recent commit, as finished work, to the rules that judge files or commits, whatever their
// scope. It runs none of their commands. It does run git as the user would, and so is for a person, never for a run.
func TryOnPast(ctx context.Context, h *machine.Environment, set spec.Rules) ([]Record, error) {
	found := gitdir.Find(h.Dir)
	if found == nil || set.Empty() {
		return nil, nil
	}
	m := newProcess(set, nil)
	defer m.close()
	o, err := m.outline(ctx)
	if err != nil || !o.judges("change", "done", "commit") {
		return nil, err
	}
	r := repo{directGit(h.Dir, h.Env), prefixIn(found, h.Dir)}
	// A commit with no parent, as at the edge of a shallow clone, would seem to add every file.
	listing, err := r.git(ctx, "", "rev-list", "--ignore-missing", "--min-parents=1", "--max-parents=1", fmt.Sprint("--max-count=", recentCommits), "HEAD", "--", ".")
	if err != nil || listing == "" {
		return nil, err
	}
	records := make([]Record, len(o.Rules))
	for hash := range strings.FieldsSeq(listing) {
		s, err := r.sceneOf(ctx, hash, set)
		if err != nil {
			return nil, err
		}
		for i := range o.Rules {
			records[i].add(ctx, m, i, s, hash)
		}
	}
	for i, rule := range o.Rules {
		if (outline{Rules: []Info{rule}}).judges("change", "done", "commit") {
			records[i].Rule = rule.Name
		}
	}
	return slices.DeleteFunc(records, func(r Record) bool { return r.Rule == "" }), context.Cause(ctx)
}

// sceneOf returns one commit as finished work.
func (r repo) sceneOf(ctx context.Context, hash string, set spec.Rules) (s scene, err error) {
	before := r.tree(hash + "^")
	after := r.tree(hash)
	s = scene{trees: []tree{before, after}, data: set.Data, Done: true}
	s.run = func(context.Context, tree, string) (outcome, error) { return outcome{}, errUnknown }
	if s.Files, err = compare(ctx, before, after); err != nil {
		return s, err
	}
	err = r.addCommits(ctx, &s, "", []string{hash, "^" + hash + "^"})
	return s, err
}

// add shows a commit to one rule alone, so that an error is known to be that rule's.
func (r *Record) add(ctx context.Context, m *process, rule int, s scene, hash string) {
	s.Only = &rule
	findings, err := m.judge(ctx, &s)
	refused := RefusedCommit{Commit: hash, Subject: text.OneLine(text.FirstLine(*s.Commits[0].Message), 200)}
	if r.Refused == nil {
		r.Refused = []RefusedCommit{}
	}
	switch {
	case err != nil: // which denies
		refused.Detail = text.OneLine(err.Error(), 600)
	case len(findings) > 0:
		refused.Detail = findings[0].Detail
		refused.Ask = Ruling(findings).Ask
	case len(s.undecided) > 0:
		r.Unjudged++
		return
	}
	r.Commits++
	if err != nil || len(findings) > 0 {
		r.Refused = append(r.Refused, refused)
	}
}
