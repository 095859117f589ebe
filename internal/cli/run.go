package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/journal"
	"github.com/lapwing/lapwing/internal/loop"
	"github.com/lapwing/lapwing/internal/spec"
)

func (a *app) runCommand() *cobra.Command {
	var id string
	var detach bool
	command := &cobra.Command{
		Use:   "run [SPEC.md]",
		Short: "Keep an agent working in this folder until the gate passes",
		Long: `Keep an agent working in this folder until the gate passes.

Flags override the spec's front matter, which overrides lapwing.yaml.
Exit codes: 0 succeeded, 1 failed, 2 bad usage or input, 3 exhausted,
4 needs a person, 130 cancelled.`,
		Args: takes(0, 1),
		RunE: func(command *cobra.Command, args []string) error {
			dir, err := os.Getwd()
			if err != nil {
				return usage("no workspace: %w", err)
			}
			path := strings.Join(args, "")
			if filepath.Ext(path) == ".ts" {
				return usage("%s: this release does not run plans; give a Markdown spec", path)
			}
			if command.Flags().Changed("id") && id == "" {
				return usage("--id: the value is blank; fill it in")
			}
			return a.start(command.Context(), dir, path, specFlags(command), id, detach)
		},
	}
	flags := settings{command.Flags()}
	flags.SortFlags = false
	flags.agent()
	flags.list("until", "a `COMMAND` that exits 0 when the work is done; repeat it for several")
	flags.budget()
	flags.list("protect", "a `GLOB` that the agent may not change")
	flags.list("editable", "a `GLOB` to lift protection from")
	flags.list("writable", "a `PATH` outside the workspace that the agent may write to")
	flags.toggle("allow-green", "succeed at once if the gate is green before any work")
	flags.toggle("work-first", "let the agent work even if the gate is green before it starts")
	flags.one("sandbox", "`auto` or off")
	flags.toggle("worktree", "work in a new git worktree, on a branch of its own")
	flags.BoolVar(&detach, "detach", false, "go on in the background, and print the run's id")
	flags.StringVar(&id, "id", "", "name the run (default: a random `ID`)")
	return a.jsonFlag(command)
}

// start begins a loop in dir.
func (a *app) start(ctx context.Context, dir, path string, flags []spec.Flag, id string, detach bool) error {
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return usage("no workspace: %w", err)
	}
	s, err := spec.Load(dir, path, flags)
	if err != nil {
		return usageError{err}
	}
	if err := a.openOutside(dir); err != nil {
		return err
	}
	if len(s.Approvers) == 0 {
		key, err := a.ownKey()
		if err != nil {
			return err
		}
		s.Approvers = []string{authorized(key.PublicKey())}
	}
	id = cmp.Or(id, strings.ToLower(rand.Text()[:8]))
	undo := func() error { return nil }
	if s.Worktree {
		if dir, undo, err = a.addWorktree(ctx, dir, id); err != nil {
			return usage("--worktree: %w", err)
		}
	} else if s.Commit {
		if _, err := git(ctx, dir, "rev-parse", "--git-dir"); err != nil {
			return usage("commit: %w; run `git init`, or leave commit out", err)
		}
	}
	status, err := a.launch(ctx, id, s, dir, detach)
	if _, refused := errors.AsType[usageError](err); refused || errors.Is(err, engine.ErrRefused) {
		return errors.Join(err, undo())
	} else if err != nil {
		return err
	}
	return a.conclude(status, detach)
}

// launch creates a run and drives it. If it is refused before any work, it leaves no run behind.
func (a *app) launch(ctx context.Context, id string, s spec.Spec, dir string, detach bool) (status engine.Status, err error) {
	start, err := loop.Start(a.host, s, dir)
	if err != nil {
		return status, usageError{err}
	}
	if _, err = a.engine.Create(id, start); errors.Is(err, journal.ErrExists) {
		return status, usage("%w; go on with `lapwing resume %s`, or choose another --id", err, id)
	} else if err != nil {
		return status, err
	}
	announce := func() { a.announce("Run", id, true) }
	if detach {
		status, err = a.detach(id, nil, announce)
	} else if status, err = a.drive(ctx, id, engine.Options{Began: announce}); err == nil && status.BadInput {
		err = usageError{errors.New(status.Detail)}
	}
	if _, refused := errors.AsType[usageError](err); refused || errors.Is(err, engine.ErrRefused) {
		err = errors.Join(err, a.engine.Discard(id))
	}
	return status, err
}

// openOutside opens the state folder, which an agent in dir must not have to hand.
func (a *app) openOutside(dir string) error {
	inside := func(home string) error {
		if relative, err := filepath.Rel(dir, home); err == nil && filepath.IsLocal(relative) {
			return usage("the state folder %s is inside the workspace, where the agent could change it; run from a project's folder, or set LAPWING_HOME to one outside", home)
		}
		return nil
	}
	home, err := stateFolder()
	if err == nil {
		err = inside(home)
	}
	if err == nil {
		err = a.open()
	}
	if err == nil {
		err = inside(a.home) // by way of a link
	}
	return err
}

// drive advances a run in the foreground, showing its progress.
func (a *app) drive(ctx context.Context, id string, o engine.Options) (engine.Status, error) {
	outliveReader()
	p := &progress{console: a.console, run: id, children: map[string]engine.Usage{}}
	a.engine.Watch = p.watch
	defer a.console.animate(p.status)()
	o.Wait = true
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
		a.notify(s)
	}
	if a.json {
		return a.printJSON(a.reportOf(s))
	}
	return nil
}
