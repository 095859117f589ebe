package cli

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/text"
)

type listing struct {
	ID        string        `json:"id"`
	State     engine.State  `json:"state"`
	Cause     *engine.Cause `json:"cause"`
	Used      usageJSON     `json:"used"`
	Title     string        `json:"title"`
	Workspace string        `json:"workspace"`
	Created   time.Time     `json:"created"`
	Flow      string        `json:"flow"`
}

func listingOf(s engine.Summary) listing {
	return listing{s.ID, s.State, causeOf(s.Cause), usageOf(s.Used), s.Title, s.Workspace, time.UnixMilli(s.Created).UTC(), s.Flow}
}

func (a *app) listCommand() *cobra.Command {
	return a.jsonFlag(&cobra.Command{
		Use: "list", Short: "List runs, newest first", Args: takes(0, 0),
		RunE: func(*cobra.Command, []string) error {
			if err := a.open(); err != nil {
				return err
			}
			runs, err := a.engine.List("")
			if err != nil {
				return err
			}
			listings := []listing{}
			rows := [][]string{{"ID", "STATE", "LAPS", "STARTED", "WORKSPACE", "TASK"}}
			for _, s := range runs {
				if s.Parent != "" {
					continue
				}
				listings = append(listings, listingOf(s))
				state := engine.Outcome{State: s.State, Cause: s.Cause}.String()
				rows = append(rows, []string{s.ID, state, fmt.Sprint(s.Used[engine.Laps]), clock(time.UnixMilli(s.Created)), text.Tail(s.Workspace, 30), text.Head(s.Title, 50)})
			}
			switch {
			case a.json:
				return a.printJSON(listings)
			case len(listings) == 0:
				a.console.say(plain, "No runs yet. Try `lapwing demo`.")
			default:
				a.table(rows)
			}
			return nil
		},
	})
}
