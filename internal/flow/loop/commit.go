package loop

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/gate"
	"github.com/lapwing/lapwing/internal/gate/verdict"
	"github.com/lapwing/lapwing/internal/machine"
	"github.com/lapwing/lapwing/internal/machine/repo"
	"github.com/lapwing/lapwing/internal/machine/workspace"
	"github.com/lapwing/lapwing/internal/policy/rules"
	"github.com/lapwing/lapwing/internal/text"
)

// maxHookRewrites is how often commit hooks may change one lap's work before the run gives up on them.
const maxHookRewrites = 3

// commit puts the judged work in git. If it is not done, there is a new verdict to go on from.
func (l *loop) commit(e *commitProgress) (name string, done bool, err error) {
	args := commitArgs{span: span{l.trees.Base.ID, l.latest.ID}, Message: l.commitMessage(), Pinned: l.pinned, Baseline: &l.baseline, Known: l.known}
	// A person may have committed, or switched branch, while the work was being judged.
	if err := l.takeInUserChanges(); err != nil {
		return "", false, err
	}
	args.Commits = l.agentCommits()
	committed, asked, err := l.tryCommit(args)
	if committed.HookChanged {
		e.hookRewrites++
	}
	if e.hookRewrites > maxHookRewrites {
		e.hookRewrites = 0
		err = &engine.Failure{Message: "its hooks change the files again each time"}
	}
	if _, failed := errors.AsType[*engine.Failure](err); failed {
		return "", false, l.fail(engine.Outcome{Cause: engine.Error, Detail: "the gate passed, but the work could not be committed: " + err.Error()})
	}
	if err != nil || !committed.HookChanged {
		return committed.Name, err == nil && !asked, err
	}
	// What a hook changes is part of the work, and is judged as the agent's was.
	if err := l.snapshot(StepRefresh, snapshotArgs{By: byLoop}, engine.Usage{}); err != nil {
		return "", false, err
	}
	if files := l.acceptance.files; len(files) > 0 { // they are part of the commit, so a formatter gets at them too
		if err := l.repin(StepRepin, repinArgs{Freeze: files}); err != nil {
			return "", false, err
		}
	}
	guard, err := l.enforce(false)
	if err != nil {
		return "", false, err
	}
	return "", false, l.judgeLap(guard)
}

// tryCommit commits, unless the rules object, or first had a person asked.
func (l *loop) tryCommit(args commitArgs) (committed repo.Committed, asked bool, err error) {
	var findings []rules.Finding
	if !l.spec.Rules.Empty() {
		findings, err = engine.Do[[]rules.Finding](l.run, engine.Call{Name: l.name(StepCheckCommit), Tool: toolCheckCommit, Args: args, Free: true})
	}
	switch ruling := rules.Ruling(l.decided.unresolved(findings)); {
	case err != nil:
	case ruling.Deny:
		err = &engine.Failure{Message: "that would break a rule: " + ruling.Reason}
	case ruling.Ask:
		asked, err = l.askAboutRules(findings)
	default:
		committed, err = engine.Do[repo.Committed](l.run, engine.Call{Name: l.name(StepCommit), Tool: toolCommit, Args: args, Free: true})
	}
	return committed, asked, err
}

// commits are those that an agent has made on the run's branch, after Head and up to Tip.
type commits struct {
	Branch string `json:"branch,omitempty"`
	Head   string `json:"head,omitempty"`
	Tip    string `json:"tip,omitempty"`
}

// agentCommits returns nil if there are none. No verdict is on those: one may hold
// a change that a later one, or the loop, has undone.
func (l *loop) agentCommits() *commits {
	if l.latest.Head == l.head || l.latest.Head == "" {
		return nil
	}
	return &commits{l.branch, l.head, l.latest.Head}
}

// uncommit takes an agent's commits off the branch, and returns the last of them. Their work stays in the files.
func (x *executor) uncommit(ctx context.Context, c *commits) (string, error) {
	if c == nil {
		return "", nil
	}
	// After a crash this may have been done already, and a person may have committed since.
	if tip, err := x.repo(nil).Head(ctx); err != nil || tip != c.Tip {
		return "", err
	}
	return x.repo(nil).Uncommit(ctx, c.Branch, c.Head)
}

type commitArgs struct {
	span
	Message string   `json:"message"`
	Commits *commits `json:"commits,omitempty"`

	// For a run of the gate, should the commit differ from the judged tree.
	Pinned   Protection        `json:"pinned"`
	Baseline *verdict.Baseline `json:"baseline"`
	Known    *gate.Result      `json:"known,omitempty"`
}

// committable lists the files that a run changed. Those that may hold a secret, such as .env, are left out.
func (x *executor) committable(s span) (paths, leftOut []string, err error) {
	changes, err := x.Workspace.Changes(s.From, s.To)
	for _, c := range changes {
		switch {
		case c.Ignored:
		case c.Secret:
			leftOut = append(leftOut, c.Path)
		default:
			paths = append(paths, c.Path)
		}
	}
	slices.Sort(paths)
	return paths, leftOut, err
}

// checkCommit puts the commit to the rules, as if an agent were about to make it.
func (x *executor) checkCommit(ctx context.Context, args commitArgs) ([]rules.Finding, error) {
	paths, _, err := x.committable(args.span)
	if err != nil || len(paths) == 0 {
		return nil, err
	}
	message := inProjectStyle(args.Message, x.repo(nil).RecentSubjects(ctx))
	words := append([]string{"git", "commit", "--no-gpg-sign", "--message", message, "--"}, paths...)
	for i, word := range words {
		words[i] = text.ShellWord(word)
	}
	findings, err := x.Checker.Act(ctx, machine.Action{Command: strings.Join(words, " ")})
	return x.forJournal(findings), err
}

// A Commit is the result of committing a loop's work.
type Commit struct {
	repo.Committed
	LeftOut []string `json:"left_out,omitempty"` // changed files that may hold secrets
}

// commit takes only the files that the run changed, as they were judged. The user's other
// work stays as it was, staged or not.
func (x *executor) commit(ctx context.Context, args commitArgs) (Commit, error) {
	paths, leftOut, err := x.committable(args.span)
	if err != nil {
		return Commit{}, err
	}
	if resumed := !x.pinnedHere; resumed && x.spec.isAlone() { // nobody else uses a task's worktree, so a lock there is stale
		if err := x.repo(nil).Unlock(ctx); err != nil {
			return Commit{}, err
		}
	}
	if _, err := x.uncommit(ctx, args.Commits); err != nil || len(paths) == 0 {
		return Commit{LeftOut: leftOut}, err
	}
	if err := x.checkStandsAlone(ctx, args, paths); err != nil {
		return Commit{}, err
	}
	committed, err := commitInStyle(ctx, x.repo(args.Pinned.Hidden), repo.CommitArgs{Snapshot: args.To, Paths: paths, Message: args.Message})
	return Commit{Committed: committed, LeftOut: leftOut}, err
}

// describeLeftOut names the files that a commit lacks, for the log and the evidence.
func describeLeftOut(c Commit) string {
	return text.Some(c.LeftOut, len(c.LeftOut), 5) + ", which may hold secrets"
}

func commitInStyle(ctx context.Context, git repo.Repo, args repo.CommitArgs) (repo.Committed, error) {
	return repo.Batched(ctx, git, func(git repo.Repo) (repo.Committed, error) {
		args.Message = inProjectStyle(args.Message, git.RecentSubjects(ctx))
		return git.Commit(ctx, args)
	})
}

// checkStandsAlone runs the gate without the user's uncommitted source, if there is any.
// The judged tree had that, and the commit will not.
func (x *executor) checkStandsAlone(ctx context.Context, args commitArgs, paths []string) error {
	if _, head, err := x.Workspace.Head(args.From); err != nil || head == "" { // a first commit is of a part by its nature
		return err
	}
	head, err := x.repo(nil).Tree(ctx, args.To, "HEAD")
	if err != nil {
		return err
	}
	_, theirs, err := verdict.Sort(x.Workspace, args.Pinned.Pins, head, args.To)
	if err != nil {
		return err
	}
	theirs = slices.DeleteFunc(theirs, func(file string) bool {
		_, ours := slices.BinarySearch(paths, file)
		return ours || workspace.IsSecret(file)
	})
	if len(theirs) == 0 {
		return nil
	}
	var edits []workspace.Edit
	for _, file := range theirs {
		edits = append(edits, workspace.Edit{Path: file, From: head})
	}
	tree, err := x.Workspace.Derive(ctx, args.To, edits)
	if err != nil {
		return err
	}
	g, err := x.newGateRun(ctx, gateArgs{Tree: tree, Protection: args.Pinned, Baseline: args.Baseline, Known: args.Known})
	if err != nil {
		return err
	}
	run, err := g.try(ctx, verdict.TrialWhole, tree, x.spec.checks())
	if err != nil {
		return err
	}
	if !run.Green {
		return fmt.Errorf("without your uncommitted changes to %s, the gate is %s. Commit those first", text.Some(theirs, len(theirs), 5), run.Result)
	}
	return nil
}
