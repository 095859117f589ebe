package cli

import (
	"context"
	"math"

	"github.com/spf13/cobra"
)

func (a *app) rewindCommand() *cobra.Command {
	command := a.onRun("rewind ID LAP [PATH...]", "Put the files back as they were after a lap", 2, math.MaxInt, func(ctx context.Context, id string, rest []string) error {
		snapshots, err := a.runner.Snapshots(id)
		if err != nil {
			return err
		}
		return snapshots.Rewind(ctx, rest[0], rest[1:])
	})
	command.Long = `Put the files back as they were after a lap. Lap 0 is before any work. Your
own changes since then stay, unless a snapshot's id stands in for LAP. With
paths, which are relative to the workspace, exactly those files and folders are
put back. What is there now is snapshotted first.
Git's index and branches are left alone.`
	return command
}
