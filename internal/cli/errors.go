package cli

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/journal"
	"github.com/lapwing/lapwing/internal/machine"
	"github.com/lapwing/lapwing/internal/runner"
	"github.com/lapwing/lapwing/internal/spec"
	"github.com/lapwing/lapwing/internal/text"
	"github.com/lapwing/lapwing/internal/text/tone"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// usage makes an error that is the user's to mend, and came before anything ran.
func usage(format string, args ...any) error { return engine.Refuse(format, args...) }

func asUsage(err error) error { return usage("%w", err) }

// complain reports an error with what to do about it, and returns the exit code.
func (a *app) complain(err error) int {
	code, advice, place := 1, "", "LAPWING_HOME"
	if runner.SharedStore() != "" {
		place = machine.StoreVariable
	}
	if errors.Is(err, engine.ErrRefused) {
		code = runner.ExitRefused
	}
	switch {
	case errors.Is(err, spec.ErrNoGate):
		advice = gateAdvice()
	case errors.Is(err, journal.ErrNotFound):
		code, advice = runner.ExitRefused, "`lapwing list` shows the runs."
	case errors.Is(err, journal.ErrOwned):
		code, advice = runner.ExitRefused, "Watch it with `lapwing log --follow ID`, or stop it with `lapwing cancel ID`."
	case errors.Is(err, journal.ErrVersion):
		code, advice = runner.ExitRefused, "Use the release that wrote it, or set "+place+" to another."
	case errors.Is(err, journal.ErrUnreachable) && a.run == "":
		advice = "Check the URL and the server, or unset LAPWING_STORE to use this machine's own journal."
	case errors.Is(err, journal.ErrUnreachable):
		advice = "Nothing that was committed is lost. Once the server is back, `lapwing show ID` says how to go on."
	case errors.Is(err, journal.ErrFull):
		advice = "Nothing that was committed is lost. Free some space, then go on with `lapwing resume ID`."
	case errors.Is(err, journal.ErrDamaged):
		advice = "Nothing was changed. `lapwing doctor` says which runs are sound; restore it from a backup, or set " + place + " to a new one."
	}
	a.say(tone.Bad, "lapwing: "+err.Error())
	if advice != "" {
		a.say(tone.Plain, strings.ReplaceAll(advice, " ID`", " "+cmp.Or(a.run, "ID")+"`"))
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
