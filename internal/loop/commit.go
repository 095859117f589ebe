package loop

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/harness"
	"github.com/lapwing/lapwing/internal/rules"
	"github.com/lapwing/lapwing/internal/sandbox"
	"github.com/lapwing/lapwing/internal/text"
	"github.com/lapwing/lapwing/internal/workspace"
)

// commit puts verified work in git, if the spec asks, and returns the commit's name.
func (l *loop) commit() (string, error) {
	if !l.spec.Commit {
		return "", nil
	}
	message := text.OneLine(l.spec.title(), 72) + "\n\n"
	for _, check := range l.spec.checks() {
		if !check.Hidden {
			message += "Verified-by: " + text.OneLine(check.Run, 200) + "\n"
		}
	}
	args := commitArgs{span{l.origin.ID, l.latest.ID}, l.gateOutput, message + "Lapwing-Run: " + l.run.ID() + "\n", l.pinned.Hidden}
	for {
		name, asked, err := l.tryCommit(args)
		if _, failed := errors.AsType[*engine.Failure](err); failed {
			err = l.fail(engine.Outcome{Cause: engine.Error, Detail: "the gate passed, but the work could not be committed: " + err.Error()})
		} else if !asked {
			return name, err
		}
		if err != nil {
			return "", err
		}
		if args.To = l.latest.ID; !l.gate.Green {
			return "", errors.New("the work was not committed, and the gate is now " + l.gate.String())
		}
	}
}

// tryCommit commits, unless the rules object, or first had a person asked.
func (l *loop) tryCommit(args commitArgs) (name string, asked bool, err error) {
	var findings []rules.Finding
	if !l.spec.Rules.Empty() {
		findings, err = engine.Do[[]rules.Finding](l.run, engine.Call{Name: l.name(StepVet), Tool: toolVet, Args: args, Free: true})
	}
	switch ruling := rules.Ruling(l.decided.standing(findings)); {
	case err != nil:
	case ruling.Deny:
		err = &engine.Failure{Message: "that would break a rule: " + ruling.Reason}
	case ruling.Ask:
		asked, err = l.askAboutRules(findings)
	default:
		name, err = engine.Do[string](l.run, engine.Call{Name: l.name(StepCommit), Tool: toolCommit, Args: args, Free: true})
	}
	return name, asked, err
}

type commitArgs struct {
	span
	GateOutput span     `json:"litter"` // its untracked files are the gate's output, and stay out
	Message    string   `json:"message"`
	Hidden     []string `json:"hidden,omitempty"`
}

// stage takes only the files that the run changed, so the user's other work stays
// as it was, staged or not. It returns those that are yet to be committed, and
// whether the run changed any.
func (x *executor) stage(ctx context.Context, args commitArgs) (ours []string, worked bool, err error) {
	paths, err := x.changed(args.From, args.To)
	if err != nil {
		return nil, false, err
	}
	gateOutput, err := x.gateOutput(ctx, args.GateOutput)
	paths = slices.DeleteFunc(paths, func(path string) bool {
		_, found := slices.BinarySearch(gateOutput, path)
		return found || workspace.IsSecret(path)
	})
	if err != nil || len(paths) == 0 {
		return nil, false, err
	}
	if _, err = x.git(ctx, args.Hidden, strings.Join(paths, "\x00"), "update-index", "--add", "--remove", "-z", "--stdin"); err != nil {
		return nil, false, err
	}
	staged, err := x.git(ctx, args.Hidden, "", "diff", "--cached", "--name-only", "--relative", "--no-renames", "-z")
	return slices.DeleteFunc(strings.Split(staged, "\x00"), func(path string) bool {
		_, found := slices.BinarySearch(paths, path)
		return !found
	}), true, err
}

// vet puts the commit to the rules, as if an agent were about to make it.
func (x *executor) vet(ctx context.Context, args commitArgs) ([]rules.Finding, error) {
	ours, _, err := x.stage(ctx, args)
	if err != nil || len(ours) == 0 {
		return nil, err
	}
	words := append([]string{"git", "commit", "--no-gpg-sign", "--message", args.Message, "--"}, ours...)
	for i, word := range words {
		words[i] = text.ShellWord(word)
	}
	findings, err := x.warden.Act(ctx, rules.Action{Command: strings.Join(words, " ")})
	return x.keepable(findings), err
}

// commit finds nothing left to commit if it is run again.
func (x *executor) commit(ctx context.Context, args commitArgs) (string, error) {
	git := func(stdin []string, words ...string) (string, error) {
		return x.git(ctx, args.Hidden, strings.Join(stdin, "\x00"), words...)
	}
	ours, worked, err := x.stage(ctx, args)
	if err == nil && len(ours) > 0 {
		commit := []string{"commit", "--quiet", "--no-gpg-sign", "--only", "--pathspec-from-file=-", "--pathspec-file-nul", "--message", args.Message}
		if _, nameless := git(nil, "-c", "user.useConfigOnly=true", "var", "GIT_AUTHOR_IDENT"); nameless != nil {
			commit = append([]string{"-c", "user.name=Lapwing", "-c", "user.email=lapwing@localhost"}, commit...)
		}
		_, err = git(ours, commit...)
	}
	if err != nil || !worked {
		return "", err
	}
	name, err := git(nil, "rev-parse", "--short", "HEAD")
	return strings.TrimSpace(name), err
}

// gateOutput lists the gate's own output: the files that it changed in a span, and that
// git does not track. Where git tracks nothing, they are those that it added.
func (x *executor) gateOutput(ctx context.Context, s span) (paths []string, err error) {
	changes, err := x.workspace.Changes(s.From, s.To)
	if changes = slices.DeleteFunc(changes, func(c workspace.Change) bool { return c.Ignored }); len(changes) == 0 {
		return nil, err
	}
	tracked := x.tracked(ctx, x.Dir)
	for _, c := range changes {
		if _, found := slices.BinarySearch(tracked, c.Path); !found && (len(tracked) > 0 || c.Kind == workspace.Added) {
			paths = append(paths, c.Path)
		}
	}
	return paths, nil
}

// git runs in the sandbox, since the repository's hooks may run the agent's code.
func (x *executor) git(ctx context.Context, hidden []string, stdin string, args ...string) (string, error) {
	room, err := x.Room(harness.Role{Name: "gate", Hidden: hidden})
	if err != nil {
		return "", err
	}
	defer room.Close()
	var out strings.Builder
	complaint := &text.Last{Max: errorsBytes}
	stderr := x.lines(complaint)
	c := room.Command(append([]string{"git", "--literal-pathspecs"}, args...)...)
	c.Stdin, c.Stdout, c.Stderr = []byte(stdin), &out, stderr
	exit, err := sandbox.Run(ctx, c)
	if stderr.Flush(); err == nil && (exit.Code != 0 || exit.Stopped) {
		err = fmt.Errorf("git exited %d: %s", exit.Code, text.OneLine(cmp.Or(complaint.String(), out.String()), 600))
	}
	return out.String(), err
}
