package runner

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/flow/config"
	"github.com/lapwing/lapwing/internal/flow/do"
	"github.com/lapwing/lapwing/internal/flow/loop"
	"github.com/lapwing/lapwing/internal/flow/plan"
	"github.com/lapwing/lapwing/internal/machine"
	"github.com/lapwing/lapwing/internal/machine/script"
	"github.com/lapwing/lapwing/internal/runner/worktree"
	"github.com/lapwing/lapwing/internal/spec"
	"github.com/lapwing/lapwing/internal/text/tone"
)

// A Request is what a user asks to have run.
type Request struct {
	// ID names the run. The default is a random one.
	ID string
	// Dir is the workspace, and Path the spec or plan in it. A loop can do with Flags alone.
	Dir, Path string
	Flags     []spec.Flag
	// Input, DryRun and Preview are for a plan.
	Input           json.RawMessage
	DryRun, Preview bool
}

// IsPlan reports whether a path names a plan, and not a spec.
func IsPlan(path string) bool { return strings.EqualFold(filepath.Ext(path), ".ts") }

// A Draft is a run that has been checked, and is ready for [Runner.Start].
type Draft struct {
	ID    string
	Start engine.Start
	// Again starts it even if an unfinished run has had the same effects, or a pruned run had its id.
	Again bool
	// undo removes what was made for it, should it be refused after all.
	undo func() error
}

func newDraft(id string, start engine.Start, err error) (Draft, error) {
	return Draft{ID: cmp.Or(id, engine.NewID()), Start: start}, refuse(err)
}

// Draft checks a request for a loop or a plan.
func (r *Runner) Draft(ctx context.Context, req Request) (Draft, error) {
	if IsPlan(req.Path) {
		p, err := r.PlanRequest(req)
		if err != nil {
			return Draft{}, err
		}
		return r.DraftPlan(ctx, req.ID, p, true)
	}
	if req.Input != nil || req.DryRun || req.Preview {
		return Draft{}, engine.Refuse("--preview, --input and --dry-run are for plans, as in `lapwing run plan.ts --dry-run`")
	}
	s, err := config.ForLoop(r.Host.Home, req.Dir, req.Path, req.Flags)
	if err != nil {
		return Draft{}, refuse(err)
	}
	return r.DraftLoop(ctx, req.ID, s)
}

// prepareSpec refuses a workspace that holds the state folder, and makes this user the approver unless s lists others.
func (r *Runner) prepareSpec(s *spec.Spec) (err error) {
	if err := r.CheckOutside(s.Dir); err != nil {
		return err
	}
	s.Approvers, err = r.Approvers(s.Approvers)
	return err
}

// PlanSettings reads the lapwing.yaml of dir, under flags. It refuses if a killed command has
// left frozen files changed there, since the file names servers to start and sets the sandbox.
func (r *Runner) PlanSettings(dir string, flags []spec.Flag) (spec.Spec, error) {
	s, err := config.ForPlan(r.Host.Home, dir, flags)
	return s, refuse(err)
}

// DraftLoop checks a loop, and makes its worktree if it is to have one.
func (r *Runner) DraftLoop(ctx context.Context, id string, s spec.Spec) (Draft, error) {
	if err := r.prepareSpec(&s); err != nil {
		return Draft{}, err
	}
	if s.Worktree {
		return r.draftInWorktree(ctx, id, s.Dir, func(workspace string) (engine.Start, error) { return loop.Start(ctx, r.Host, s, workspace) })
	}
	if s.Commit {
		if _, err := machine.UserGit(s.Dir, r.Host.Env)(ctx, nil, nil, "rev-parse", "--git-dir"); err != nil {
			return Draft{}, engine.Refuse("commit: %w; run `git init`, or leave commit out", err)
		}
	}
	start, err := loop.Start(ctx, r.Host, s, s.Dir)
	return newDraft(id, start, err)
}

// draftInWorktree makes a worktree of dir on the run's own branch, and has describe make the run's start for it.
func (r *Runner) draftInWorktree(ctx context.Context, id, dir string, describe func(workspace string) (engine.Start, error)) (Draft, error) {
	id = cmp.Or(id, engine.NewID())
	tree, err := worktree.Add(ctx, r.Host.Host, dir, id, loop.Branch(id))
	if err != nil {
		return Draft{}, engine.Refuse("--worktree: %w", err)
	}
	for _, sentence := range tree.Warnings {
		r.say(tone.Warning, sentence)
	}
	start, err := describe(tree.Workspace)
	if err != nil {
		return Draft{}, errors.Join(refuse(err), tree.Remove())
	}
	return Draft{ID: id, Start: start, undo: tree.Remove}, nil
}

// DraftHosted checks a loop whose agent is a session, which the user started, of the CLI that s names.
func (r *Runner) DraftHosted(ctx context.Context, id string, s spec.Spec) (Draft, error) {
	if err := r.prepareSpec(&s); err != nil {
		return Draft{}, err
	}
	start, err := loop.StartHosted(ctx, r.Host, s)
	return newDraft(id, start, err)
}

// loopFlags mean nothing to a plan.
var loopFlags = []string{"prompt", "until", "allow-green", "work-first", "worktree", "tasks", "commit", "issue", "pr", "watch"}

// PlanRequest reads the settings of a request for a plan.
func (r *Runner) PlanRequest(req Request) (plan.Request, error) {
	for _, flag := range req.Flags {
		if slices.Contains(loopFlags, flag.Name) {
			return plan.Request{}, engine.Refuse("--%s is for loops, and %s is a plan", flag.Name, req.Path)
		}
	}
	s, err := config.ForPlan(r.Host.Home, req.Dir, req.Flags)
	return plan.Request{Spec: s, Path: req.Path, Input: req.Input, DryRun: req.DryRun, Preview: req.Preview}, refuse(err)
}

// DraftPlan type-checks a plan and, if withInput, its input.
func (r *Runner) DraftPlan(ctx context.Context, id string, p plan.Request, withInput bool) (Draft, error) {
	if err := r.prepareSpec(&p.Spec); err != nil {
		return Draft{}, err
	}
	checked, err := plan.Check(ctx, r.Host, p, withInput)
	if err != nil {
		return Draft{}, refusePlan(err)
	}
	if checked.NeedsWorktree() {
		return r.draftInWorktree(ctx, id, p.Spec.Dir, func(workspace string) (engine.Start, error) { return checked.InWorktree(workspace).Start(r.Host) })
	}
	start, err := checked.Start(r.Host)
	return newDraft(id, start, err)
}

func refusePlan(err error) error {
	if _, ok := errors.AsType[script.Problems](err); ok {
		return engine.Refuse("the plan does not check, so nothing ran:\n%w", err)
	}
	return refuse(err)
}

// DraftTask checks a request for `lapwing do`. entry, if set, names the library's harness to use.
func (r *Runner) DraftTask(ctx context.Context, req Request, task, entry string) (Draft, error) {
	s, err := config.ForPlan(r.Host.Home, req.Dir, req.Flags)
	if err != nil {
		return Draft{}, refuse(err)
	}
	if s.Worktree {
		return Draft{}, engine.Refuse("`worktree` is for `lapwing run`; make one with `git worktree add`, and start this there")
	}
	if err := r.prepareSpec(&s); err != nil {
		return Draft{}, err
	}
	start, err := do.Start(ctx, r.Host, do.Request{Spec: s, Task: task, Entry: entry, Input: req.Input})
	return newDraft(req.ID, start, err)
}
