// Package loop is the flow that keeps an agent working until a gate passes. Start at
// lap.go, which is one lap, and judge.go, which is what comes of it.
//
// Most files hold both halves of one step. The methods of loop decide what happens next: they
// do no I/O, and are replayed from the journal on each resume. The methods of executor carry
// out the calls that those make, which tools.go lists.
package loop

import (
	"encoding/json"
	"slices"

	"github.com/lapwing/lapwing/internal/connect/codehost"
	"github.com/lapwing/lapwing/internal/connect/service"
	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/gate"
	"github.com/lapwing/lapwing/internal/gate/verdict"
	"github.com/lapwing/lapwing/internal/machine/workspace"
	"github.com/lapwing/lapwing/internal/spec"
	"github.com/lapwing/lapwing/internal/text"
)

// Name is the flow's name in the journal.
const Name = "loop"

// version changes only if a lap's calls are renamed or reordered, and migrate.go must
// then bring older runs up to it. Rewording a prompt needs no new version.
const version = 2

// An Input is what a loop is pinned to when it starts.
type Input struct {
	spec.Spec
	// Workspace is the spec's folder, or a worktree of it.
	Workspace string `json:"workspace"`
	// ChildBudget is what a task or the built-in agent gets, where it has no limit of its own.
	ChildBudget engine.Budget   `json:"child_budget,omitempty"`
	Catalog     service.Catalog `json:"catalog,omitzero"`
	// Hosted is set if the agent is a session of a CLI that the user started. See hosted.go.
	Hosted bool `json:"hosted,omitempty"`
	// Issue is the one that the spec names, and Repo is where its pull request goes.
	Issue *codehost.Issue `json:"pinned_issue,omitempty"`
	Repo  *codehost.Repo  `json:"repo,omitempty"`
	// Assignment is set in a loop that is one task of another.
	Assignment *Assignment `json:"assignment,omitempty"`
	// Progress is set in a loop that began under an earlier version of the flow.
	Progress *Progress `json:"progress,omitempty"`
}

// InputOf returns the input of a run that is a loop.
func InputOf(start engine.Start) (in Input, err error) {
	err = json.Unmarshal(start.Input, &in)
	return in, err
}

func (in Input) start(budget engine.Budget) (engine.Start, error) {
	grant := slices.Concat(Grant, in.Catalog.Names())
	if in.HasTasks() {
		grant = append(grant, TaskGrant...)
	}
	if in.Repo != nil {
		grant = append(grant, hostGrant...)
	}
	input, err := json.Marshal(in)
	return engine.Start{
		Flow: Name, Title: text.OneLine(in.title(), 80), Workspace: in.Workspace, Input: input,
		Budget: budget, Grant: grant, Approvers: in.Approvers, Hosted: in.Hosted,
	}, err
}

// A loop is the flow's state. All of it is rebuilt from receipts on each resume.
type loop struct {
	run   *engine.Run
	spec  Input
	names map[string]int // how often each call name has been used

	n         int // the lap under way; 0 before the first
	laps      []Lap
	notes     string
	talks     []AnsweredQuestion
	effects   Effects
	costliest engine.Usage // the most that one lap has used

	latest    Snapshot
	trees     Trees
	branch    string // that the run works on
	committed string // the latest commit of its work or its tasks', if that is to land or be pushed
	firstHead string // the commit that it began on
	head      string // the last commit there that no agent made

	pinned  Protection
	undone  []Enforcement // since the agent was last told
	decided Decided

	baseline   verdict.Baseline
	baselineOf string       // the tree that it is of
	known      *gate.Result // has the known failures, where the baseline has more failures than those
	beganGreen bool
	gate       Verdict // the latest
	verdicts   int     // how many there have been
	slowest    int64   // the gate's longest run, in milliseconds

	findingLog verdict.FindingLog
	withheld   Withheld          // in the last lap that was judged
	findings   []verdict.Finding // for the agent to hear of in the next
	shared     []string          // files in which a person's edit cannot be told from the agent's
	spared     []string          // test files whose changes a person, or `editable`, has allowed

	published publication
	fixLaps   int64 // that the fixes of red checks have used

	acceptance acceptance
	objection  string // the reviewer's, to work that the gate has passed
	objections int    // since a person was last asked

	best     checkpoint // where a replan goes back to
	progress stallDetector
	crashes  int      // in a row
	worked   bool     // some lap did not crash
	response Response // to the last lap's stall, if it was one
}

// Trees are the earlier states of the workspace that a loop measures from or goes
// back to. What a person changes joins each of them. See person.go.
type Trees struct {
	// Base is the workspace without the run's work.
	Base workspace.Snapshot `json:"base"`
	// Reference is what the verdict compares the work with. It differs from Base by
	// edits to tests that nobody has cleared, and by acceptance tests.
	Reference workspace.Snapshot `json:"reference"`
	// Best is where a replan goes back to, and Start is how the lap under way found things.
	Best  workspace.Snapshot `json:"best,omitzero"`
	Start workspace.Snapshot `json:"start,omitzero"`
}

// A checkpoint is the lap that Trees.Best is the end of, and what the gate said of it.
type checkpoint struct {
	lap  int
	gate Verdict
}

// An AnsweredQuestion is something that a person was asked, and their answer.
type AnsweredQuestion struct {
	Question string `json:"question"`
	Answer   string `json:"answer"`
}

func play(r *engine.Run) (engine.Outcome, error) {
	l := &loop{run: r, names: map[string]int{}}
	if err := r.Input(&l.spec); err != nil {
		return engine.Outcome{}, err
	}
	outcome, err := l.begin()
	for err == nil && outcome.State == "" {
		l.n++
		var lap Lap
		lap, err = l.lap()
		if err != nil {
			return engine.Outcome{}, err
		}
		outcome, err = l.actOnVerdict(lap)
	}
	if err != nil || outcome.State != engine.Succeeded || l.spec.Repo == nil {
		return outcome, err
	}
	return l.deliver(outcome)
}

// successOutcome returns the outcome of a run that has succeeded.
func (l *loop) successOutcome(cause engine.Cause, detail string, lap Lap) (engine.Outcome, error) {
	// A task's parent tells a person's edits by the base, so that must have those made during the last verdict.
	if l.spec.Assignment != nil {
		if err := l.takeInUserChanges(); err != nil {
			return engine.Outcome{}, err
		}
	}
	return engine.Outcome{State: engine.Succeeded, Cause: cause, Detail: detail, Output: l.output(lap)}, nil
}

// output is the agent's closing words or, from a task, what its parent needs.
func (l *loop) output(lap Lap) json.RawMessage {
	var out []byte
	if l.spec.Assignment != nil {
		task := taskOutput{Words: lap.Work.Words, Base: l.trees.Base.ID, Spared: l.spared, Decided: l.decided, Commit: l.committed}
		if l.spec.isAlone() {
			task.Known = l.knownFailures()
		}
		out, _ = json.Marshal(task) // plain data always encodes
	} else if lap.Work.Words != "" {
		out, _ = json.Marshal(lap.Work.Words)
	}
	return out
}
