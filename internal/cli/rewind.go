package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lapwing/lapwing/internal/loop"
	"github.com/lapwing/lapwing/internal/text"
	"github.com/lapwing/lapwing/internal/workspace"
)

func (a *app) rewindCommand() *cobra.Command {
	command := a.onRun("rewind ID LAP", "Put the files back as they were after a lap", 2, 2, func(ctx context.Context, id string, rest []string) error {
		ws, account, err := a.snapshots(id)
		if err != nil {
			return err
		}
		var args loop.RestoreArgs
		moment := "in snapshot " + rest[0]
		if isSnapshot(rest[0]) {
			if args.To, err = ws.Resolve(rest[0]); err != nil {
				return asUsage(err)
			}
		} else {
			lap, err := lapOf(account, rest[0], 0)
			if err != nil {
				return err
			}
			args.To, args.Lap, moment = lap.End.ID, lap.N, loop.Moment(lap.N)
		}

		if err := os.MkdirAll(ws.Dir(), 0o777); err != nil { // an agent may have removed even that
			return err
		}
		release, err := ws.Claim(id)
		if err != nil {
			return asUsage(err)
		}
		defer release()
		current, err := ws.Snapshot(ctx)
		if err != nil {
			return err
		}
		// The way back is in the journal before any file is touched.
		args.From = current.ID
		if err := a.engine.Remark(id, "rewind", args); err != nil {
			return err
		}
		undo := fmt.Sprintf("lapwing rewind %s %.12s", id, args.From)
		restored, err := ws.Restore(ctx, args.From, args.To)
		if err != nil {
			return fmt.Errorf("%w; try again, or undo what was done with `%s`", err, undo)
		}
		a.console.say(good, fmt.Sprintf("The files are as they were %s (%s changed).", moment, text.Count(restored.Changed, "file")))
		a.reportLeft(ws, restored)
		a.console.say(plain, "To undo this: "+undo)
		return nil
	})
	command.Long = `Put the files back as they were after a lap. Lap 0 is before any work, and a
snapshot's id may stand in for LAP. What is there now is snapshotted first.
Git's index and branches are left alone.`
	return command
}

// reportLeft says what a restore did not put back.
func (a *app) reportLeft(ws *workspace.Workspace, restored workspace.Restored) {
	if kept := restored.Kept; len(kept) > 0 {
		a.console.say(warning, "Left as they were, since no snapshot holds them: "+text.Some(kept, len(kept), 10))
	}
	for _, ref := range restored.Refs {
		a.console.say(warning, fmt.Sprintf("Git's %s was %s, and is still %s.", ref.Name, cmp.Or(ref.Was, "absent"), cmp.Or(ref.Now, "absent")))
		if ref.Was != "" && !strings.HasPrefix(ref.Was, "ref:") {
			a.console.say(plain, fmt.Sprintf("  To have that commit on a branch: git fetch %s %s", text.ShellWord(ws.GitDir()), text.ShellWord(ref.Was)+":refs/heads/rewound"))
		}
	}
}
