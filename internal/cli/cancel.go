package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"
)

// patience bounds the wait for a run's owner to answer.
const patience = time.Minute

func (a *app) cancelCommand() *cobra.Command {
	return a.onRun("cancel ID", "Stop a run, so that it can be resumed later", 1, 1, func(ctx context.Context, id string, _ []string) error {
		ctx, stop := context.WithTimeout(ctx, patience)
		defer stop()
		status, err := a.engine.Cancel(ctx, id)
		if err != nil {
			return err
		}
		if err := a.leaveHandoff(status); err != nil {
			return err
		}
		return a.ending(status, a.console.say)
	})
}
