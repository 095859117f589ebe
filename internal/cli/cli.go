// Package cli is the lapwing command: a file for each subcommand, and a few for
// what they show.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/harness"
	"github.com/lapwing/lapwing/internal/home"
	"github.com/lapwing/lapwing/internal/journal"
	"github.com/lapwing/lapwing/internal/text"
)

// exitUsage means bad usage or input: no agent or tool ran.
const exitUsage = 2

// An app is one invocation of the command.
type app struct {
	stdout  io.Writer
	console *console
	json    bool
	exit    int
	run     string // the one that it is about, once that is known

	home    *home.Home
	host    *harness.Host
	engine  *engine.Engine
	closers []func() // for when the command is over
}

// Main runs the command, and returns its exit code.
func Main(args []string) int {
	a := &app{stdout: os.Stdout, console: newConsole(os.Stderr)}
	root := &cobra.Command{
		Use:   "lapwing",
		Short: "Keep an agent working until an independent gate passes",
		Example: `  lapwing demo
  lapwing run --prompt "Fix the failing tests." --until "go test ./..."`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetArgs(args)
	root.SetFlagErrorFunc(explainFlag)
	for _, group := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"Run:", []*cobra.Command{a.runCommand(), a.doCommand(), a.lapCommand(), a.checkCommand(), a.mcpCommand(), a.resumeCommand(), a.cancelCommand()}},
		{"Look:", []*cobra.Command{a.listCommand(), a.showCommand(), a.logCommand(), a.diffCommand(), a.rewindCommand(), a.replayCommand(), a.memoryCommand()}},
		{"Decide:", a.decisionCommands()},
		{"Keep running:", []*cobra.Command{a.serveCommand(), a.workerCommand(), a.scheduleCommand(), a.hookCommand()}},
		{"Set up:", []*cobra.Command{a.demoCommand(), a.initCommand(), a.rulesCommand(), a.libraryCommand(), a.doctorCommand(), a.pruneCommand()}},
	} {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title})
		for _, command := range group.commands {
			command.GroupID = group.title
			root.AddCommand(command)
		}
	}

	ctx, stop := untilSignalled(context.Background())
	defer stop()
	began := false // until then, any error is about the command line itself
	root.PersistentPreRun = func(*cobra.Command, []string) { began = true }
	command, err := root.ExecuteContextC(ctx)
	for _, closer := range a.closers {
		closer()
	}
	if a.home != nil {
		a.home.Close()
	}
	if err == nil {
		return a.exit
	}
	if !began {
		err = usage("%w\nSee `%s --help`.", err, command.CommandPath())
	}
	return a.complain(err)
}

// A usageError is the user's to mend, and came before anything ran.
type usageError struct{ error }

func (u usageError) Unwrap() error { return u.error }

func usage(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// refused reports whether err came before any work.
func refused(err error) bool {
	_, ok := errors.AsType[usageError](err)
	return ok || errors.Is(err, engine.ErrRefused)
}

// complain reports an error with what to do about it, and returns the exit code.
func (a *app) complain(err error) int {
	code, advice, place := 1, "", "LAPWING_HOME"
	if home.SharedStore() != "" {
		place = harness.StoreVariable
	}
	if refused(err) {
		code = exitUsage
	}
	switch {
	case errors.Is(err, journal.ErrNotFound):
		code, advice = exitUsage, "`lapwing list` shows the runs."
	case errors.Is(err, journal.ErrOwned):
		code, advice = exitUsage, "Watch it with `lapwing log --follow ID`, or stop it with `lapwing cancel ID`."
	case errors.Is(err, journal.ErrVersion):
		code, advice = exitUsage, "Use the release that wrote it, or set "+place+" to another."
	case errors.Is(err, journal.ErrUnreachable) && a.run == "":
		advice = "Check the URL and the server, or unset LAPWING_STORE to use this machine's own journal."
	case errors.Is(err, journal.ErrUnreachable):
		advice = "Nothing that was committed is lost. Once the server is back, `lapwing show ID` says how to go on."
	case errors.Is(err, journal.ErrFull):
		advice = "Nothing that was committed is lost. Free some space, then go on with `lapwing resume ID`."
	case errors.Is(err, journal.ErrDamaged):
		advice = "Nothing was changed. `lapwing doctor` says which runs are sound; restore it from a backup, or set " + place + " to a new one."
	}
	a.console.say(bad, "lapwing: "+err.Error())
	if advice != "" {
		a.console.say(plain, strings.ReplaceAll(advice, " ID`", " "+cmp.Or(a.run, "ID")+"`"))
	}
	return code
}

func explainFlag(command *cobra.Command, err error) error {
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok || unknown.GetSpecifiedShortnames() != "" {
		return err
	}
	var known []string
	command.Flags().VisitAll(func(f *pflag.Flag) {
		if !f.Hidden {
			known = append(known, "--"+f.Name)
		}
	})
	return fmt.Errorf("%w; %s", err, text.Suggest("--"+unknown.GetSpecifiedName(), known))
}

// takes checks the number of arguments, and names them when it is wrong.
func takes(least, most int) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		if len(args) < least || len(args) > most {
			return fmt.Errorf("got %s; usage: lapwing %s", text.Count(len(args), "argument"), command.Use)
		}
		return nil
	}
}

// open readies the journal and the engine.
func (a *app) open() error {
	if a.home != nil {
		return nil
	}
	dir, err := home.Folder()
	if err != nil {
		return usageError{err}
	}
	if a.home, err = home.Open(dir, a.console.echo); err != nil {
		return err
	}
	a.host, a.engine = a.home.Host, a.home.Engine
	a.trace()
	return nil
}

// onRun makes a subcommand whose first argument is a run's id, or a unique prefix of one.
func (a *app) onRun(use, short string, least, most int, do func(ctx context.Context, id string, rest []string) error) *cobra.Command {
	return &cobra.Command{
		Use: use, Short: short, Args: takes(least, most), ValidArgsFunction: a.completeRun,
		RunE: func(command *cobra.Command, args []string) error {
			if err := a.open(); err != nil {
				return err
			}
			id, err := a.engine.Find(args[0])
			if err != nil {
				return err
			}
			a.run = id
			return do(command.Context(), id, args[1:])
		},
	}
}

func (a *app) completeRun(_ *cobra.Command, args []string, prefix string) ([]cobra.Completion, cobra.ShellCompDirective) {
	var ids []cobra.Completion
	if len(args) == 0 && a.open() == nil {
		runs, _ := a.engine.List(prefix)
		for _, run := range runs {
			ids = append(ids, cobra.CompletionWithDesc(run.ID, string(run.State)+": "+run.Title))
		}
	}
	return ids, cobra.ShellCompDirectiveNoFileComp
}

func (a *app) jsonFlag(command *cobra.Command) *cobra.Command {
	command.Flags().BoolVar(&a.json, "json", false, "print JSON on standard output")
	return command
}

// printf writes what was asked for to standard output, with nothing in it that
// could steer a terminal. A reader that has gone away is no error.
func (a *app) printf(format string, args ...any) {
	_, _ = io.WriteString(a.stdout, text.Visible(fmt.Sprintf(format, args...)))
}

func version() string {
	release := "devel"
	if info, ok := debug.ReadBuildInfo(); ok && strings.HasPrefix(info.Main.Version, "v") {
		release = info.Main.Version
	}
	return fmt.Sprintf("%s (journal format %d)", release, journal.Version)
}
