package cli

import (
	"context"
	"errors"
	"os"
	"strings"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/spec"
	"github.com/lapwing/lapwing/internal/text/tone"
	"github.com/spf13/cobra"
)

func (a *app) verifyCommand() *cobra.Command {
	var markdown string
	command := &cobra.Command{
		Use:   "verify [RANGE]",
		Short: "Judge a change that Lapwing did not drive, and give the evidence",
		Long: `Judge a change that Lapwing did not drive, and give the evidence.

With no RANGE, the change is the working tree against HEAD. It needs no agent
or key, and changes nothing. Exit codes: 0 verified or no_regression, 1 the gate
is red, 2 bad usage or input, 4 a person must look.`,
		Example: `  lapwing verify --until "pytest -q"
  lapwing verify origin/main..HEAD --until "npm test" --markdown "$GITHUB_STEP_SUMMARY"`,
		Args: takes(0, 1),
		RunE: a.inWorkspace(func(command *cobra.Command, dir string, args []string) error {
			if markdown == "-" && a.json {
				return usage("--json and --markdown - would share standard output; give --markdown a file")
			}
			return a.verify(command.Context(), dir, strings.Join(args, ""), specFlags(command), markdown)
		}),
	}
	flags := settingsOf(command)
	flags.list("until", "a `COMMAND` that exits 0 when all is well; repeat it for several")
	flags.keys("known-failures")
	flags.list("protect", "a `GLOB` whose change a person must look at")
	flags.list("editable", "a `GLOB` whose change needs no person")
	flags.list("writable", "a `PATH` outside the workspace that the gate may write to")
	flags.list("readable", "a `PATH` in your home folder, or a file of secrets, that the gate may read")
	flags.keys("sandbox")
	flags.profile()
	flags.StringVar(&markdown, "markdown", "", "add the verdict to `FILE` as Markdown, or print it if that is -")
	return a.jsonFlag(command)
}

func (a *app) verify(ctx context.Context, dir, revisions string, flags []spec.Flag, markdown string) error {
	v, err := a.runner.Verify(ctx, dir, revisions, flags)
	if gate, accepted := a.offerGate(ctx, err); accepted {
		v, err = a.runner.Verify(ctx, dir, revisions, append(flags, gate))
	}
	if ctx.Err() != nil {
		a.exit = engine.Cancelled.ExitCode()
		return nil
	} else if err != nil {
		return err
	}
	a.exit = v.State.ExitCode()
	a.say(tone.Plain, "")
	v.Print(a.say)
	if err := a.writeMarkdown(markdown, v.Markdown()); err != nil || !a.json {
		return err
	}
	return a.printJSON(v.JSON())
}

func (a *app) writeMarkdown(path, page string) error {
	if path == "" {
		return nil
	}
	if path == "-" {
		a.printf("%s", page)
		return nil
	}
	// A CI job's summary is one file, to which each step adds.
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return usage("--markdown: %w", err)
	}
	_, err = file.WriteString(page)
	return errors.Join(err, file.Close())
}
