package cli

import (
	"context"
	"io"

	"github.com/lapwing/lapwing/internal/report"
	"github.com/spf13/cobra"
)

func (a *app) effectsCommand() *cobra.Command {
	var asCSV bool
	command := a.onRun("effects ID", "List a run's effects: done, failed, in doubt or not attempted", 1, 1, func(_ context.Context, id string, _ []string) error {
		if asCSV && a.json {
			return usage("pass either --csv or --json")
		}
		effects, err := report.ReadEffects(a.runner.Engine, id)
		switch {
		case err != nil:
			return err
		case a.json:
			return a.printJSON(effects)
		case asCSV:
			return a.printStream(func(out io.Writer) error { return report.WriteEffectsCSV(out, effects) })
		}
		a.table(report.EffectRows(effects))
		return nil
	})
	command.Flags().BoolVar(&asCSV, "csv", false, "print CSV, in which no cell can act as a formula")
	return a.jsonFlag(command)
}
