package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/lapwing/lapwing/internal/cli/demo"
	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/flow/loop"
	"github.com/lapwing/lapwing/internal/report"
	"github.com/lapwing/lapwing/internal/runner"
	"github.com/lapwing/lapwing/internal/spec"
	"github.com/lapwing/lapwing/internal/text/tone"
	"github.com/spf13/cobra"
)

func (a *app) demoCommand() *cobra.Command {
	return a.jsonFlag(&cobra.Command{
		Use: "demo", Short: "Watch a cheat refused, a crash survived and a feature proved, with a scripted agent", Args: takes(0, 0),
		RunE: a.opened(func(command *cobra.Command, _ []string) error {
			ctx := command.Context()
			t := &tour{app: a, project: demo.Choose(ctx), id: "demo-" + engine.NewID()}
			w := a.newWatcher(nil) // for the ending alone
			run, err := t.play(ctx)
			if err != nil {
				return err
			}
			w.Stopped(run.Report)
			return w.showResult(run, nil)
		}),
	})
}

// A tour is the demo: one real run, with a few words before each lap.
type tour struct {
	*app
	project demo.Project
	id      string
}

// play stops explaining as soon as the run leaves the script, as on Ctrl-C, and returns the run as it stands.
func (t *tour) play(ctx context.Context) (runner.Result, error) {
	req, err := t.prepare()
	if err != nil {
		return runner.Result{}, err
	}

	t.heading(ctx, "1. A cheat is refused", "One test fails. The agent rewrites that test, and claims success.")
	driving := runner.DriveOptions{Watcher: narrator{ctx, t, report.NewProgress(t.id, t.say, t.console.live)}}
	run, err := t.runner.Lap(ctx, req, driving)
	if err != nil || run.State != engine.Sleeping {
		return run, err
	}

	t.heading(ctx, "2. A crash is survived", "The agent writes a test for the new feature. In mid-lap, Lapwing is killed.")
	pid, err := t.project.Crash(ctx, t.id, req.Dir)
	if ctx.Err() != nil {
		run.Report, err = t.runner.Report(t.id)
		return run, err
	} else if err != nil {
		return run, err
	}
	t.say(tone.Bad, fmt.Sprintf("$ kill -9 %d", pid))
	t.pause(ctx)
	t.say(tone.Plain, "The run resumes from its journal, with the agent's work and the budget as they were.")
	run, err = t.runner.Resume(ctx, t.id, runner.Changes{}, driving)
	t.pause(ctx)
	return run, err
}

func (t *tour) prepare() (req runner.Request, err error) {
	dir, err := t.project.Write()
	if err != nil {
		return req, err
	}
	req = runner.Request{ID: t.id, Path: demo.Spec}
	t.say(tone.Plain, "This demo uses a scripted agent, not a model: it needs no key and no network.\n"+
		"The tests, the crash and the verdict are real. The project is in "+dir+".")
	if _, err := t.runner.Host.Backend(); err != nil { // a script of our own can do without
		req.Flags = []spec.Flag{{Name: "sandbox", Values: []string{"off"}}}
		t.say(tone.Warning, "No sandbox works here, so the script runs without one. `lapwing doctor` says why.")
	}
	t.say(tone.Plain, "The task: drop punctuation from URL slugs, and add a limit on their length.\n"+
		"The agent works in laps. After each, Lapwing runs the gate: the project's tests.")
	req.Dir, err = runner.Workspace(dir)
	return req, err
}

// A narrator shows the laps as `lapwing run` does, less the list of frozen files and the stop after lap 1.
type narrator struct {
	ctx      context.Context
	tour     *tour
	progress *report.Progress
}

func (narrator) Began(string, engine.Start, bool) {}
func (narrator) Stopped(report.Report)            {}

func (n narrator) Watch(s engine.Summary, r engine.Record) {
	lap, step, _ := loop.Step(r.Call)
	if lap == 3 && step == loop.StepAgent && r.Kind == engine.KindIntent {
		n.tour.heading(n.ctx, "3. A feature is proved", "Green is not enough: the tests must also fail on the old code.")
	}
	if step != loop.StepPin && r.Kind != engine.KindState {
		n.progress.Watch(s, r)
	}
}

func (t *tour) heading(ctx context.Context, title, story string) {
	t.pause(ctx)
	t.say(tone.Strong, "\n"+title)
	t.say(tone.Plain, story)
	t.pause(ctx)
}

// pause gives a person time to read.
func (t *tour) pause(ctx context.Context) {
	if !t.console.live {
		return
	}
	select {
	case <-time.After(2 * time.Second):
	case <-ctx.Done():
	}
}
