package cli

import (
	"context"

	"github.com/lapwing/lapwing/internal/report"
	"github.com/spf13/cobra"
)

func (a *app) logCommand() *cobra.Command {
	var follow, verbose, diff bool
	var turn, lap int
	var command *cobra.Command
	command = a.onRun("log ID", "Tell what a run and its agents did", 1, 1, func(ctx context.Context, id string, _ []string) error {
		if command.Flags().Changed("turn") {
			return a.showPrompt(id, lap, turn, diff)
		}
		if diff {
			return usage("--diff goes with --turn N")
		}
		if lap < 0 {
			return usage("--lap takes a lap's number, such as 1")
		}
		words := report.NewLogText(id, verbose)
		show := func(entry report.Entry) error {
			if a.json {
				return a.printJSON(entry)
			}
			for _, line := range words.Lines(entry) {
				a.printf("%s\n", line)
			}
			return nil
		}
		if command.Flags().Changed("lap") {
			return report.LogLap(ctx, a.runner.Engine, id, lap, follow, show)
		}
		return report.Log(ctx, a.runner.Engine, id, follow, show)
	})
	command.Flags().BoolVarP(&follow, "follow", "f", false, "keep printing until the run stops")
	command.Flags().BoolVarP(&verbose, "verbose", "v", false, "include prompts, the whole transcript, the gate's output and every call of a plan")
	command.Flags().IntVar(&turn, "turn", 0, "print the prompt of the built-in agent's turn `N`")
	command.Flags().IntVar(&lap, "lap", 0, "show only this `LAP`; with --turn, the default is the last")
	command.Flags().BoolVar(&diff, "diff", false, "print how that prompt differs from the turn before")
	return a.jsonFlag(command)
}

func (a *app) showPrompt(id string, lap, turn int, diff bool) error {
	prompt, err := report.ReadPrompt(a.runner.Engine, id, lap, turn)
	switch {
	case err != nil:
		return err
	case diff:
		a.printf("%s", prompt.Diff())
	case a.json:
		return a.printJSON(prompt.Request)
	default:
		a.printf("%s", prompt)
	}
	return nil
}
