package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/connect/hook"
	"github.com/lapwing/lapwing/internal/connect/hook/relay"
	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/flow/config"
	"github.com/lapwing/lapwing/internal/flow/loop"
	"github.com/lapwing/lapwing/internal/report"
	"github.com/lapwing/lapwing/internal/runner"
	"github.com/lapwing/lapwing/internal/spec"
	"github.com/lapwing/lapwing/internal/text"
)

// A Command is what a user has typed after /lapwing.
type Command struct {
	// Words are those that are no flag: a verb and its argument, or a spec's path.
	Words  []string
	Flags  []spec.Flag
	ID     string
	Repair bool
}

// NotHosted names the flags that mean nothing when the agent is a session.
var NotHosted = []string{"agent", "agent-cmd", "model", "worktree", "jobs", "pr", "watch"}

// slash carries out /lapwing. The model hears of it only if there is a lap to work on.
func (h *Hook) slash(ctx context.Context, typed string) (hook.Answer, error) {
	command, err := h.Parse(typed)
	if err != nil {
		return hook.Answer{}, fmt.Errorf("%w\n%s", err, h.usage())
	}
	r, err := h.Open(h.project())
	if err != nil {
		return hook.Answer{}, err
	}
	path, err := fileOf(h.Site.CLI.Name, h.Session, relay.BindingExtension)
	if err != nil {
		return hook.Answer{}, err
	}
	unlock, err := lock(path)
	if err != nil {
		return hook.Answer{}, err
	}
	defer unlock()

	b, _ := readBinding(path) // a damaged one is replaced
	verb := strings.Join(command.Words, "")
	switch {
	case b.Run != "" && b.User != h.Site.User:
		return hook.Answer{}, nil
	case typed == "" || verb == "status" || verb == "cancel":
		return h.show(ctx, r, b, verb == "cancel")
	case b.Run != "" && isDriven(r, b.Run):
		return hook.Answer{}, fmt.Errorf("this session is working on run %s; end that with `%s cancel`", b.Run, h.Site.CLI.Session.Command)
	}
	id, err := h.begin(ctx, r, command, b.Run)
	if err != nil {
		return hook.Answer{}, err
	}
	b = binding{relay.Binding{Run: id, User: h.Site.User}, path}
	if err := b.write(); err != nil {
		return hook.Answer{}, err
	}
	unlock()
	return h.firstAnswer(ctx, r, b)
}

// begin starts a loop or resumes one, and returns its id. last is the session's latest, if it has had one.
func (h *Hook) begin(ctx context.Context, r *runner.Runner, command Command, last string) (string, error) {
	if len(command.Words) > 0 && command.Words[0] == "resume" {
		return h.resume(r, cmp.Or(strings.Join(command.Words[1:], ""), last), runner.Changes{Flags: command.Flags, Repair: command.Repair})
	}
	req := runner.Request{ID: command.ID, Dir: h.project(), Path: strings.Join(command.Words, ""), Flags: command.Flags}
	run, err := start(ctx, r, h.Site.CLI.Name, req)
	return run.ID, err
}

// firstAnswer gives the session the prompt of its lap, or says why there is none.
func (h *Hook) firstAnswer(ctx context.Context, r *runner.Runner, b binding) (hook.Answer, error) {
	answer, err := h.askRun(ctx, r, b)
	if err != nil {
		return answer, err
	}
	s, err := r.Engine.Status(b.Run)
	switch {
	case err != nil:
		return answer, err
	case s.BadInput: // its first gate took longer than Start waits
		_ = r.Engine.Discard(s.ID) // its process may not have let go yet
		return answer, errors.Join(errors.New(s.Detail), os.Remove(b.path))
	case answer.Specific.Context == "": // it stopped before any lap
		return h.Refuse(answer.Message), nil
	}
	answer.Message += fmt.Sprintf("\nBudget: %s.\n%s", report.Limits(s.Start.Budget), WeakerGuarantees(h.Site.CLI.Name))
	return answer, nil
}

func (h *Hook) usage() string {
	const usage = `Use one of:
  /lapwing SPEC.md [FLAGS]
  /lapwing --until "COMMAND" [FLAGS] PROMPT
  /lapwing status
  /lapwing cancel
  /lapwing resume [ID] [--max-... N] [--repair]`
	return strings.ReplaceAll(usage, "/lapwing", h.Site.CLI.Session.Command)
}

func (h *Hook) show(ctx context.Context, r *runner.Runner, b binding, cancel bool) (hook.Answer, error) {
	if b.Run == "" {
		return h.Refuse("This session has no loop. " + h.usage()), nil
	}
	if cancel {
		_, err := r.Cancel(ctx, b.Run)
		// The session is let go even if the run does not answer.
		if err := errors.Join(err, b.markTold()); err != nil {
			return hook.Answer{}, err
		}
	}
	s, err := r.Engine.Status(b.Run)
	if err != nil {
		return hook.Answer{}, err
	}
	return h.Refuse(text.Visible(h.describe(r, s))), nil
}

// resume has a run driven again, unless it is being driven already.
func (h *Hook) resume(r *runner.Runner, prefix string, c runner.Changes) (string, error) {
	if prefix == "" {
		return "", errors.New("this session has had no loop, so give the run's id; `lapwing list` shows the runs")
	}
	id, err := r.Engine.Find(prefix)
	if err != nil {
		return "", err
	}
	start, err := r.Engine.StartOf(id)
	if err != nil {
		return "", err
	}
	in, _ := loop.InputOf(start)
	if !start.Hosted || start.Workspace != h.project() || in.Agent.Name != h.Site.CLI.Name {
		return "", fmt.Errorf("run %s was not started for %s in this folder; see `lapwing show %[1]s`", id, h.Site.CLI.Title)
	}
	if len(c.Flags) == 0 && !c.Repair && isDriven(r, id) {
		return id, nil
	}
	_, err = r.Spawn(id, c)
	return id, err
}

// start creates a loop for a session of cli, and has it driven in the background.
func start(ctx context.Context, r *runner.Runner, cli string, req runner.Request) (runner.Result, error) {
	s, err := config.ForLoop(r.Host.Home, req.Dir, req.Path, append(req.Flags, spec.Flag{Name: "agent", Values: []string{cli}}))
	if s.Worktree || slices.ContainsFunc(req.Flags, func(f spec.Flag) bool { return slices.Contains(NotHosted, f.Name) }) {
		return runner.Result{}, engine.Refuse("the session is the agent, and works in this folder; for another agent, model or worktree, use `lapwing run`")
	}
	if err != nil {
		return runner.Result{}, engine.Refuse("%w", err)
	}
	draft, err := r.DraftHosted(ctx, req.ID, s)
	if err != nil {
		return runner.Result{}, err
	}
	return r.Start(ctx, draft, runner.DriveOptions{Detach: true})
}

// StartForNext starts a loop for the next session of cli in the request's folder to work on.
// One that stops before its first lap is not left waiting for a session.
func StartForNext(ctx context.Context, r *runner.Runner, cli string, req runner.Request) (runner.Result, error) {
	run, err := start(ctx, r, cli, req)
	if err != nil {
		return run, err
	}
	if run.State != engine.Running {
		rep, err := r.Finish(run.Status)
		return runner.Result{Report: rep}, err
	}
	path, err := fileOf(cli, req.Dir, relay.BindingExtension)
	if err != nil {
		return run, err
	}
	return run, binding{relay.Binding{Run: run.ID}, path}.write()
}
