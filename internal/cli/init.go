package cli

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"strings"

	"github.com/lapwing/lapwing/internal/spec"
	"github.com/lapwing/lapwing/internal/text"
	"github.com/lapwing/lapwing/internal/text/tone"
	"github.com/spf13/cobra"
)

func (a *app) initCommand() *cobra.Command {
	return &cobra.Command{
		Use: "init [SPEC.md]", Short: "Write task.md, a spec with this project's own test command", Args: takes(0, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			path := cmp.Or(strings.Join(args, ""), "task.md")
			suites, err := suitesHere()
			if err != nil {
				return asUsage(err)
			}
			var checks []spec.Check
			for _, suite := range suites {
				checks = append(checks, spec.Check{Run: suite.Run, Report: suite.Report})
			}
			draft, err := spec.Draft(checks)
			if err != nil {
				return err
			}
			f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
			if errors.Is(err, fs.ErrExist) {
				return usage("%s exists, and was left alone; name another file, as in `lapwing init other.md`", path)
			} else if err != nil {
				return asUsage(err)
			}
			_, err = f.WriteString(draft)
			if err := errors.Join(err, f.Close()); err != nil {
				return err
			}
			a.printf("%s", draft)
			if len(suites) == 0 {
				a.say(tone.Warning, "\nNo test runner was recognised here, so `until` is for you to fill in.")
			}
			if advice := installAdvice(suites); advice != "" {
				a.say(tone.Warning, "\n"+advice)
			}
			a.say(tone.Plain, "\nWrote "+path+". Edit it, then: lapwing run "+text.ShellWord(path))
			return nil
		},
	}
}
