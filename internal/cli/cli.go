// Package cli is the lapwing command: flags and printing. Each subcommand has a file of its
// name, which reads its flags, calls package runner, and shows what comes back.
package cli

import (
	"context"
	"os"

	"github.com/spf13/cobra"
)

// Main runs the command, and returns its exit code.
func Main(args []string) int {
	a := &app{stdout: os.Stdout, console: newConsole(os.Stderr)}
	root := a.rootCommand()
	root.SetArgs(args)
	began := false // until then, any error is about the command line itself
	root.PersistentPreRun = func(*cobra.Command, []string) { began = true }

	ctx, stop := untilSignalled(context.Background())
	defer stop()
	command, err := root.ExecuteContextC(ctx)
	if a.runner != nil {
		a.runner.Close()
	}
	if err == nil {
		return a.exit
	}
	if !began {
		err = usage("%w\nSee `%s --help`.", err, command.CommandPath())
	}
	return a.complain(err)
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "lapwing",
		Short: "Keep an agent working until an independent gate passes",
		Example: `  lapwing demo
  lapwing run --prompt "Fix the failing tests." --until "go test ./..."`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(explainFlag)
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title})
		for _, command := range commands {
			command.GroupID = title
			root.AddCommand(command)
		}
	}
	group("Run:", a.runCommand(), a.doCommand(), a.lapCommand(), a.verifyCommand(), a.checkCommand(), a.mcpCommand(), a.resumeCommand(), a.cancelCommand())
	group("Look:", a.listCommand(), a.showCommand(), a.logCommand(), a.effectsCommand(), a.diffCommand(), a.rewindCommand(), a.replayCommand(), a.memoryCommand())
	group("Decide:", append(a.decisionCommands(), a.steerCommand())...)
	group("Keep running:", a.serveCommand(), a.workerCommand(), a.scheduleCommand(), a.hookCommand())
	group("Set up:", a.demoCommand(), a.initCommand(), a.schemaCommand(), a.loginCommand(), a.logoutCommand(), a.rulesCommand(), a.libraryCommand(), a.doctorCommand(), a.pruneCommand())
	return root
}
