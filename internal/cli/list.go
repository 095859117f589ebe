package cli

import (
	"fmt"
	"time"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/report"
	"github.com/lapwing/lapwing/internal/text"
	"github.com/lapwing/lapwing/internal/text/tone"
	"github.com/spf13/cobra"
)

func (a *app) listCommand() *cobra.Command {
	return a.jsonFlag(&cobra.Command{Use: "list", Short: "List runs, newest first", Args: takes(0, 0), RunE: a.opened(a.listRuns)})
}

func (a *app) listRuns(*cobra.Command, []string) error {
	runs, err := a.runner.Engine.List("")
	if err != nil {
		return err
	}
	lister := report.NewLister(runs)
	listings := []report.Listing{}
	rows := [][]string{{"ID", "STATE", "LAPS", "STARTED", "WORKSPACE", "TASK"}}
	for _, s := range runs {
		if s.Parent != "" {
			continue
		}
		listing := lister.Listing(s)
		listings = append(listings, listing)
		laps := "-" // as of a plan that starts no loop
		if all := listing.Used.Laps + listing.LapsBeneath; all > 0 {
			laps = fmt.Sprint(all)
		}
		outcome := engine.Outcome{State: s.State, Cause: s.Cause}
		started := report.Clock(time.UnixMilli(s.Created))
		rows = append(rows, []string{s.ID, outcome.String(), laps, started, text.Tail(s.Workspace, 30), text.Head(s.Title, 50)})
	}
	switch {
	case a.json:
		return a.printJSON(listings)
	case len(listings) == 0:
		a.say(tone.Plain, "No runs yet. Try `lapwing demo`.")
	default:
		a.table(rows)
	}
	return nil
}
