package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/home"
	"github.com/lapwing/lapwing/internal/journal"
	"github.com/lapwing/lapwing/internal/loop"
	"github.com/lapwing/lapwing/internal/spec"
)

// A launch is what `run` is told beyond the settings that a spec could hold.
type launch struct {
	dir, path string
	flags     []spec.Flag
	id        string
	detach    bool
	input     string
	dryRun    bool
	remote    bool
	queue     string
	laps      int64 // to do before pausing, if not all
}

func (a *app) runCommand() *cobra.Command {
	var l launch
	command := &cobra.Command{
		Use:   "run [SPEC.md | PLAN.ts]",
		Short: "Keep an agent working in this folder until the gate passes, or run a plan",
		Long: `Keep an agent working in this folder until the gate passes, or run a plan.

Flags override the spec's front matter, which overrides lapwing.yaml.
Exit codes: 0 succeeded, 1 failed, 2 bad usage or input, 3 exhausted,
4 needs a person, 75 sleeping, 130 cancelled.`,
		Args: takes(0, 1),
		RunE: func(command *cobra.Command, args []string) error {
			l.path = strings.Join(args, "")
			return a.start(command, l)
		},
	}
	return a.runFlags(command, &l)
}

func (a *app) runFlags(command *cobra.Command, l *launch) *cobra.Command {
	flags := settings{command.Flags()}
	flags.SortFlags = false
	flags.loop()
	flags.StringVar(&l.input, "input", "", "a plan's input, as `JSON` or @FILE")
	flags.BoolVar(&l.dryRun, "dry-run", false, "run a plan against mocks, and list the effects that it would have")
	flags.launch(l)
	flags.BoolVar(&l.remote, "remote", false, "have a worker drive it; needs LAPWING_STORE")
	flags.StringVar(&l.queue, "queue", defaultQueue, "with --remote, the `NAME` of its workers' queue")
	return a.jsonFlag(command)
}

// settle completes l from the command line, and refuses what no kind of run could be started with.
func (a *app) settle(command *cobra.Command, l *launch) (err error) {
	if l.dir, err = workspaceDir(); err != nil {
		return err
	}
	if l.flags = specFlags(command); l.remote {
		if err := a.openShared("--remote", l.queue); err != nil {
			return err
		}
	}
	switch given := command.Flags().Changed; {
	case given("id") && l.id == "":
		return usage("--id: the value is blank; fill it in")
	case given("queue") && !l.remote:
		return usage("--queue goes with --remote")
	}
	return nil
}

// start starts the spec or the plan that l names.
func (a *app) start(command *cobra.Command, l launch) error {
	if err := a.settle(command, &l); err != nil {
		return err
	}
	switch given := command.Flags().Changed; {
	case isPlan(l.path):
		return a.startPlan(command.Context(), l, l.input, given("input"), l.dryRun)
	case given("input") || l.dryRun:
		return usage("--input and --dry-run are for plans, as in `lapwing run plan.ts --dry-run`")
	}
	return a.startLoop(command.Context(), l)
}

func workspaceDir() (string, error) {
	dir, err := os.Getwd()
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return "", usage("no workspace: %w", err)
	}
	return dir, nil
}

func (a *app) startLoop(ctx context.Context, l launch) (err error) {
	s, err := spec.Load(l.dir, l.path, l.flags)
	if err != nil {
		return usageError{err}
	}
	if err := a.prepare(&s); err != nil {
		return err
	}
	l.id = cmp.Or(l.id, engine.NewID())
	if s.Worktree {
		var undo func() error
		if l.dir, undo, err = a.addWorktree(ctx, l.dir, l.id); err != nil {
			return usage("--worktree: %w", err)
		}
		defer func() {
			if refused(err) {
				err = errors.Join(err, undo())
			}
		}()
	} else if s.Commit {
		if _, err := git(ctx, l.dir, "rev-parse", "--git-dir"); err != nil {
			return usage("commit: %w; run `git init`, or leave commit out", err)
		}
	}
	start, err := a.home.StartLoop(ctx, s, l.dir)
	if err != nil {
		return usageError{err}
	}
	return a.begin(ctx, l, start)
}

// prepare opens the state folder for a new run, whose approver is this user unless s lists others.
func (a *app) prepare(s *spec.Spec) (err error) {
	if err = a.openOutside(s.Dir); err == nil {
		s.Approvers, err = a.home.Approvers(s.Approvers)
	}
	return err
}

// begin creates a run and drives it. If it is refused before any work, it leaves no run behind.
func (a *app) begin(ctx context.Context, l launch, start engine.Start) error {
	if l.remote {
		a.enqueue(&start, l.queue)
	}
	id, err := a.engine.Create(l.id, start)
	if errors.Is(err, journal.ErrExists) {
		return usage("%w; go on with `lapwing resume %s`, or choose another --id", err, id)
	} else if err != nil {
		return err
	}
	a.run = id
	var status engine.Status
	announce := func() { a.announce("Run", id, start, true) }
	switch {
	case l.remote && l.detach:
		announce()
		status, err = a.engine.Status(id)
	case l.remote:
		announce()
		status, err = a.newFollowing(id).await(ctx)
	case l.detach:
		if status, err = a.detach(id, nil, announce); err == nil && start.Flow == loop.Name {
			status, err = a.awaitFirstLap(ctx, id)
		}
	default:
		status, err = a.drive(ctx, id, engine.Options{Began: announce, Laps: l.laps})
	}
	if err == nil && status.BadInput {
		err = usageError{errors.New(status.Detail)}
	}
	if refused(err) {
		return errors.Join(err, a.engine.Discard(id))
	} else if err != nil {
		return err
	}
	return a.conclude(status, l.detach)
}

// openOutside opens the state folder, which an agent in dir must not have to hand.
func (a *app) openOutside(dir string) error {
	folder, err := home.Folder()
	if err == nil {
		err = home.CheckOutside(folder, dir)
	}
	if err != nil {
		return usageError{err}
	}
	if err := a.open(); err != nil {
		return err
	}
	if err := home.CheckOutside(a.home.Dir, dir); err != nil { // by way of a link
		return usageError{err}
	}
	return nil
}

// longTimer is the sleep past which a run is left parked, with no process.
const longTimer = 5 * time.Minute

// drive advances a run in the foreground, showing its progress.
func (a *app) drive(ctx context.Context, id string, o engine.Options) (engine.Status, error) {
	outliveReader()
	p := a.newProgress(id)
	a.engine.Watch = p.watch
	defer a.console.animate(p.status)()
	o.Wait, o.Patience = true, longTimer
	status, err := a.engine.Drive(ctx, id, o)
	if err != nil && !errors.Is(err, engine.ErrRefused) && !errors.Is(err, journal.ErrOwned) {
		err = fmt.Errorf("run %s stopped: %w", id, err)
	}
	return status, err
}

// conclude reports how run or resume left a run, and sets the exit code by it.
func (a *app) conclude(s engine.Status, detached bool) error {
	if detached {
		a.console.say(plain, fmt.Sprintf("Detached. Watch it with `lapwing log --follow %[1]s`, or stop it with `lapwing cancel %[1]s`.", s.ID))
		if !a.json {
			a.printf("%s\n", s.ID)
		}
	} else {
		a.exit = s.State.ExitCode()
		if err := a.leaveHandoff(s); err != nil {
			a.console.say(warning, "The hand-off could not be written: "+err.Error())
		}
		a.console.say(plain, "")
		if err := a.ending(s, a.console.say); err != nil {
			return err
		}
		a.noteInLibrary(s)
		if s.Start.Queue == "" { // or else its worker does
			a.notify(s)
		}
	}
	if a.json {
		return a.printJSON(a.reportOf(s))
	}
	return nil
}
