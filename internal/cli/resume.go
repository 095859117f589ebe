package cli

import (
	"context"

	"github.com/lapwing/lapwing/internal/runner"
	"github.com/spf13/cobra"
)

func (a *app) resumeCommand() *cobra.Command {
	var changes runner.Changes
	var driving runner.DriveOptions
	var command *cobra.Command
	command = a.onRun("resume ID", "Go on with a run from where it stopped", 1, 1, func(ctx context.Context, id string, _ []string) error {
		changes.Flags = specFlags(command)
		if a.runner.UnderNotification(id) && !driving.Detached {
			driving.Detach = true
		}
		w := a.newWatcher(a.announceRun)
		driving.Watcher = w
		return w.showResult(a.runner.Resume(ctx, id, changes, driving))
	})
	command.Long = `Go on with a run from where it stopped.

Budgets are totals for the run's whole life, so an exhausted run needs a larger
one. A failed run needs --repair, which reads its prompt and agent again from
the spec and these flags; its gate never changes. For a plan it reads the edited
files, keeps the receipts that still match, and makes failed calls again.
A run that cannot go on does no work, and reports its outcome again.
A run that began with --remote goes back to its workers.`
	flags := settingsOf(command)
	flags.budget()
	flags.BoolVar(&changes.Repair, "repair", false, "let a failed run go on")
	flags.StringArrayVar(&changes.Accept, "accept-variable", nil, "go on with the new value of the variable `NAME`, such as a rotated key; login:SERVICE is a new login")
	flags.agent()
	flags.BoolVar(&driving.Detach, "detach", false, "go on in the background")
	flags.BoolVar(&driving.Detached, runner.DetachedFlag, false, "")
	flags.BoolVar(&changes.Unasked, runner.UnaskedFlag, false, "")
	flags.hide(runner.DetachedFlag, runner.UnaskedFlag)
	return a.jsonFlag(command)
}
