package cli

import (
	"fmt"
	"strings"

	"github.com/lapwing/lapwing/internal/runner"
	"github.com/lapwing/lapwing/internal/runner/doctor"
	"github.com/spf13/cobra"
)

func (a *app) doctorCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "doctor", Short: "Check that this machine and this folder are ready for a run", Args: takes(0, 0),
		Long: `Check that this machine and this folder are ready for a run.

FAIL marks what would stop a run with these flags, and makes the exit code 1.
A note is about something that only some runs need. No model is called.`,
		RunE: func(command *cobra.Command, _ []string) error {
			dir, err := runner.Workspace("")
			if err != nil {
				return err
			}
			a.printf("lapwing %s\n", version())
			open := func() (*runner.Runner, error) { return a.open("") }
			doctor.Examine(command.Context(), dir, specFlags(command), open, a.printFinding)
			return nil
		},
	}
	flags := settingsOf(command)
	flags.worker()
	flags.one("sandbox", "`auto` or off")
	flags.profile()
	return command
}

func (a *app) printFinding(check string, f doctor.Finding) {
	if f.Level == doctor.Fail {
		a.exit = 1
	}
	label := fmt.Sprintf("%-5s %-10s ", f.Level, check)
	a.printf("%s%s\n", label, strings.ReplaceAll(f.Text, "\n", "\n"+strings.Repeat(" ", len(label))))
}
