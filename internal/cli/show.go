package cli

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/loop"
)

func (a *app) showCommand() *cobra.Command {
	return a.jsonFlag(a.onRun("show ID", "Show where a run stands, and what to do next", 1, 1, func(_ context.Context, id string, _ []string) error {
		s, err := a.engine.Status(id)
		if err != nil {
			return err
		}
		if a.json {
			return a.printJSON(a.reportOf(s))
		}
		a.printf("%s\nStarted %s in %s\n\n", s.Start.Title, clock(s.Created), s.Start.Workspace)
		if err := a.showLaps(s); err != nil {
			return err
		}
		return a.ending(s, func(_ tone, line string) { a.printf("%s\n", line) })
	}))
}

func (a *app) showLaps(s engine.Status) error {
	account, err := loop.Read(a.engine.Records(s.ID, 0))
	if err != nil || len(account.Laps) == 0 {
		return err
	}
	tasks, err := a.tasksOf(s)
	if err != nil {
		return err
	}
	if len(tasks) > 0 {
		rows := [][]string{{"RUN", "STATE", "USED", "TASK"}}
		for _, t := range tasks {
			rows = append(rows, []string{t.ID, t.Outcome.String(), spent(t.Used, t.Start.Budget), t.Start.Title})
		}
		a.table(rows)
		a.printf("\n")
	}
	rows := [][]string{{"LAP", "AGENT", "USED", "FILES", "GATE"}}
	for _, lap := range account.Laps {
		row := []string{fmt.Sprint(lap.N), "-", cmp.Or(metered(lap.Used), "-"), "-", "-"}
		if lap.Work.Ending != "" {
			row[1] = lap.Work.String()
		}
		if lap.Response != "" {
			row[1] += " (" + string(lap.Response) + ")"
		}
		if lap.N > 0 && lap.End.ID != "" {
			row[3] = lap.End.Summary()
		}
		if len(lap.Guard.Violations) > 0 {
			row[3] += "; put back " + lap.Guard.Summary()
		}
		if len(lap.Gate.Checks) > 0 {
			row[4] = lap.Gate.String()
		}
		rows = append(rows, row)
	}
	a.table(rows)
	a.printf("\n")
	return nil
}
