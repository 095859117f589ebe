package cli

import (
	"context"
	"strings"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/runner"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

func (a *app) runCommand() *cobra.Command {
	var flags startFlags
	command := &cobra.Command{
		Use:   "run [SPEC.md | PLAN.ts]",
		Short: "Keep an agent working in this folder until the gate passes, or run a plan",
		Long: `Keep an agent working in this folder until the gate passes, or run a plan.

Flags override the spec's front matter, which overrides lapwing.yaml.
If none of them has a gate, a terminal offers the project's own test command.
Exit codes: 0 succeeded, 1 failed, 2 bad usage or input, 3 exhausted,
4 needs a person, 75 sleeping, 130 cancelled.`,
		Args: takes(0, 1),
		RunE: a.starting(&flags, func(ctx context.Context, req runner.Request, args []string) (runner.Draft, error) {
			req.Path = strings.Join(args, "")
			draft, err := a.runner.Draft(ctx, req)
			if flags.detach { // its caller waits for an id, and not for a question
				return draft, err
			}
			gate, accepted := a.offerGate(ctx, err)
			if !accepted {
				return draft, err
			}
			req.Flags = append(req.Flags, gate)
			return a.runner.Draft(ctx, req)
		}),
	}
	flags.declareAll(command)
	return a.jsonFlag(command)
}

// startFlags are what a new run is told beyond the settings that a spec could hold.
type startFlags struct {
	id, input, queue       string
	detach, dryRun, remote bool
	preview, again         bool
}

// declare declares how a new run is named and driven.
func (f *startFlags) declare(flags *pflag.FlagSet) {
	flags.BoolVar(&f.detach, "detach", false, "go on in the background, and print the run's id")
	flags.StringVar(&f.id, "id", "", "name the run (default: a random `ID`)")
	flags.BoolVar(&f.again, "again", false, "start anew, even if an unfinished run of the same work has had effects, or a pruned run had the id")
}

// declareAll declares every flag of `lapwing run`.
func (f *startFlags) declareAll(command *cobra.Command) {
	flags := settingsOf(command)
	flags.loop()
	flags.StringVar(&f.input, "input", "", "a plan's input, as `JSON` or @FILE")
	flags.BoolVar(&f.dryRun, "dry-run", false, "run a plan against mocks, and list the effects that it would have")
	flags.BoolVar(&f.preview, "preview", false, "run a plan on real reads with its effects held, and make only those that you then sign")
	f.declare(flags.FlagSet)
	flags.BoolVar(&f.remote, "remote", false, "have a worker drive it; needs LAPWING_STORE")
	flags.StringVar(&f.queue, "queue", runner.DefaultQueue, "with --remote, the `NAME` of its workers' queue")
}

// request reads the command line, and refuses what no kind of run could be started with.
func (f *startFlags) request(command *cobra.Command, dir string) (req runner.Request, err error) {
	req = runner.Request{ID: f.id, Dir: dir, Flags: specFlags(command), DryRun: f.dryRun, Preview: f.preview}
	given := command.Flags().Changed
	switch {
	case given("id") && f.id == "":
		return req, usage("--id: the value is blank; fill it in")
	case f.preview && f.dryRun:
		return req, usage("pass either --preview, which reads real data, or --dry-run, which uses mocks")
	case given("queue") && !f.remote:
		return req, usage("--queue goes with --remote")
	case f.remote:
		if err := runner.CheckQueue("--remote", f.queue); err != nil {
			return req, err
		}
	}
	if given("input") {
		req.Input, err = runner.ReadInput(f.input)
	}
	return req, err
}

// starting makes an action that starts the run which draft checks.
func (a *app) starting(flags *startFlags, draft func(ctx context.Context, req runner.Request, args []string) (runner.Draft, error)) action {
	return a.inWorkspace(func(command *cobra.Command, dir string, args []string) error {
		req, err := flags.request(command, dir)
		if err != nil {
			return err
		}
		checked, err := draft(command.Context(), req, args)
		if command.Context().Err() != nil {
			a.exit = engine.Cancelled.ExitCode()
			return nil
		}
		if err != nil {
			return err
		}
		checked.Again = flags.again
		driving := runner.DriveOptions{Detach: flags.detach}
		if flags.remote {
			driving.Queue = flags.queue
		}
		return a.start(command.Context(), checked, driving)
	})
}

func (a *app) start(ctx context.Context, draft runner.Draft, driving runner.DriveOptions) error {
	w := a.newWatcher(a.announceRun)
	driving.Watcher = w
	return w.showResult(a.runner.Start(ctx, draft, driving))
}
