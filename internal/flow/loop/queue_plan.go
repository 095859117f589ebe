package loop

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/flow"
	"github.com/lapwing/lapwing/internal/machine/repo"
	"github.com/lapwing/lapwing/internal/policy/rules"
	"github.com/lapwing/lapwing/internal/spec"
	"github.com/lapwing/lapwing/internal/text"
	"github.com/lapwing/lapwing/internal/text/tone"
)

// This file has what a plan needs to own a queue, beyond what a loop with tasks does:
// its own changes are committed, and it may be edited between one replay and the next.

const (
	toolSave     = "loop.save"
	toolClearAll = "loop.clear"
)

// PlanGrant is what a plan with a queue is granted for it.
var PlanGrant = append([]string{toolSave, toolClearAll}, queueGrant...)

// PlanTools returns the tools of PlanGrant, for a plan whose loops have the settings s.
func PlanTools(host *flow.Host, env *flow.Environment, s spec.Spec) map[string]engine.Tool {
	x := &executor{Environment: env, spec: Input{Spec: s, Workspace: env.Dir}, host: host, runs: host.Runs}
	tools := x.queueTools()
	tools[toolSave] = local(x.save)
	tools[toolClearAll] = local(x.removeTrees)
	return tools
}

// AsTask returns the input of a plan's loop, as that of a task.
func (in Input) AsTask() Input {
	in.Assignment = &Assignment{Title: in.title(), OfPlan: true}
	return in
}

type saveArgs struct {
	Message  string `json:"message"`
	Approved bool   `json:"approved,omitempty"`
}

type saved struct {
	Commit string `json:"commit,omitempty"`
	// Ask is why the rules want a person's approval first, and Change what they ask about.
	Ask    string `json:"ask,omitempty"`
	Change span   `json:"change,omitzero"`
}

// SaveChanges commits what a plan has changed in its own worktree, if anything, and returns the branch's
// last commit. No gate has judged those changes, and the message says so. name names each call.
func SaveChanges(run *engine.Run, name func() string, plan string) (string, error) {
	args := saveArgs{Message: text.OneLine("Changes made by "+plan, messageWidth) + "\n\nThe plan made these itself, outside any loop and its gate.\n\nLapwing-Run: " + run.ID() + "\n"}
	for {
		result, err := engine.Do[saved](run, engine.Call{Name: name(), Tool: toolSave, Args: args, Free: true})
		if err != nil || result.Ask == "" {
			return result.Commit, err
		}
		subject := engine.Subject{From: result.Change.From, To: result.Change.To}
		ask := engine.AskAbout(name(), engine.Approval, "committing the plan's changes needs approval:\n"+result.Ask, subject)
		if _, err := engine.Do[string](run, ask); err != nil {
			return "", err
		}
		args.Approved = true
	}
}

func (x *executor) save(ctx context.Context, args saveArgs) (saved, error) {
	// A crash in an earlier attempt may have left a lock, and none of the plan's commands is running.
	if err := x.repo(nil).Unlock(ctx); err != nil {
		return saved{}, err
	}
	for range maxHookRewrites + 1 {
		result, hookChanged, err := x.trySave(ctx, args)
		if err != nil || !hookChanged {
			return result, err
		}
	}
	return saved{}, errors.New("the commit hooks change the plan's files again each time")
}

func (x *executor) trySave(ctx context.Context, args saveArgs) (_ saved, hookChanged bool, err error) {
	git := x.repo(nil)
	now, err := x.takeSnapshot(ctx, "")
	if err != nil {
		return saved{}, false, err
	}
	head, err := git.Tree(ctx, now.ID, "HEAD")
	if err != nil {
		return saved{}, false, err
	}
	change := commitArgs{span: span{head, now.ID}, Message: args.Message}
	paths, _, err := x.committable(change.span)
	if err != nil || len(paths) == 0 {
		return saved{Commit: now.Head}, false, err
	}
	if !x.Policy.Rules.Empty() {
		findings, err := x.checkCommit(ctx, change)
		switch ruling := rules.Ruling(findings); {
		case err != nil:
			return saved{}, false, err
		case ruling.Deny:
			return saved{}, false, &engine.Failure{Code: engine.CodeDenied, Message: "committing the plan's changes would break a rule: " + ruling.Reason}
		case ruling.Ask && !args.Approved:
			return saved{Ask: ruling.Reason, Change: change.span}, false, nil
		}
	}
	committed, err := commitInStyle(ctx, git, repo.CommitArgs{Snapshot: now.ID, Paths: paths, Message: args.Message})
	return saved{Commit: committed.Name}, committed.HookChanged, err
}

// Recall gives a new queue what its run had landed before the latest repair, and returns those endings
// by the names that their tasks' calls begin with. A repaired plan may ask for its loops in another order,
// so the queue cannot be replayed. Any task that had not landed must begin anew, under another name.
func (q *Queue) Recall() (map[string]TaskEnding, error) {
	repair := q.Run.Repair()
	landed := map[string]TaskEnding{}
	for _, call := range repair.Calls {
		task, isEnding := strings.CutSuffix(call.Name, "/"+StepEnded+"/1")
		if !isEnding {
			continue
		}
		ending, err := engine.Do[TaskEnding](q.Run, engine.Note(call.Name, nil))
		if err != nil {
			return nil, err
		}
		if ending.Landed {
			landed[task] = ending
			q.Kept = union(q.Kept, ending.Checks)
		}
	}
	if !slices.ContainsFunc(repair.Calls, func(call engine.Earlier) bool { return call.Tool == toolCheckout }) {
		return landed, nil
	}
	_, err := engine.Do[any](q.Run, engine.Call{Name: fmt.Sprint("queue/clear/", repair.Number), Tool: toolClearAll, Args: struct{}{}, Free: true})
	return landed, err
}

func (x *executor) removeTrees(ctx context.Context, _ struct{}) (any, error) {
	var errs []error
	for _, name := range x.TaskTrees(x.Run) {
		errs = append(errs, x.RemoveTaskTree(ctx, name, x.spec.Dir))
	}
	return nil, errors.Join(errs...)
}

// NarratePlanQueue puts in words a record of a step that a plan's queue takes for a task.
func NarratePlanQueue(r engine.Record, step string) []flow.Event {
	if r.Kind != engine.KindReceipt {
		return nil
	}
	if landing := flow.Payload[Landing](r); step == StepMerge && landing.Conflict != "" {
		return []flow.Event{{Tone: tone.Warning, Text: fmt.Sprintf("run %s sent back: %s", landing.Run, text.OneLine(landing.Conflict, 600))}}
	}
	if step != StepEnded {
		return nil
	}
	switch ending := flow.Payload[TaskEnding](r); {
	case !ending.Landed:
		return []flow.Event{{Tone: tone.Warning, Text: "a loop is set aside: " + text.OneLine(ending.Why, 600)}}
	case ending.Commit != "":
		return []flow.Event{{Tone: tone.Good, Text: fmt.Sprintf("run %s landed as %.12s", ending.Run, ending.Commit)}}
	}
	return nil
}
