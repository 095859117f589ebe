package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/journal"
)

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
