package loop

import (
	"context"
	"fmt"
	"slices"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/protect"
	"github.com/lapwing/lapwing/internal/workspace"
)

// Recheck names the remark that CheckLast leaves.
const Recheck = "recheck"

// CheckLast looks at the last loop in a workspace, before a new run that is or may start
// one pins the files as it finds them. If that stopped in mid-lap, its agent may have changed
// protected ones. They are put back, and the error says so: some may have been the user's edits.
func CheckLast(ctx context.Context, e *engine.Engine, home string, next engine.Start) error {
	if !slices.Contains(next.Grant, toolPin) {
		return nil
	}
	dir := next.Workspace
	runs, err := e.List("")
	i := slices.IndexFunc(runs, func(run engine.Summary) bool { return run.Flow == Name && run.Workspace == dir && e.Here(run.Machine) })
	if err != nil || i < 0 {
		return err
	}
	last := runs[i].ID
	account, unreadable := Read(e.Records(last, 0))
	if unreadable != nil || !account.Unchecked {
		return nil // a damaged run must not keep others from starting
	}
	ws, err := workspace.Open(home, dir)
	if err != nil {
		return err
	}
	release, err := ws.Claim(engine.TopID(last))
	if err != nil {
		return err
	}
	defer release()

	now, err := ws.Snapshot(ctx)
	if err != nil {
		return err
	}
	g := Guard{Found: now.ID}
	if g.Report, err = protect.Enforce(ctx, ws, account.Pins, now.ID); err == nil {
		err = e.Remark(last, Recheck, RestoreArgs{From: now.ID, To: g.Snapshot})
	}
	if err == nil && len(g.Violations) > 0 {
		err = fmt.Errorf("run %s stopped here in mid-lap with protected files changed, so they have been put back: %s.\n"+
			"If the changes were yours, have them again with `lapwing rewind %[1]s %.12[3]s`. Then start this run again", last, g.Summary(), now.ID)
	}
	return err
}
