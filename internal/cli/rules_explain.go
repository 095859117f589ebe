package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/machine"
	"github.com/lapwing/lapwing/internal/policy/rules"
	"github.com/lapwing/lapwing/internal/spec"
	"github.com/lapwing/lapwing/internal/text"
	"github.com/spf13/cobra"
)

func (a *app) explainRulesCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "explain [NAME | -- COMMAND]", Short: "Say what each rule is, or what the rules would say to a command",
		Long: `Say what each rule is and where it came from, or what the rules would say to a command.

The command is not run, but what a rule runs to judge it is, such as the tests
before a commit. The exit codes are then those of ` + "`lapwing rules check`.",
		Example: "  lapwing rules explain\n  lapwing rules explain no-force-push\n  lapwing rules explain -- 'make && git push -f'",
		Args: func(command *cobra.Command, args []string) error {
			if command.ArgsLenAtDash() == 0 {
				return cobra.MinimumNArgs(1)(command, args)
			}
			return takes(0, 1)(command, args)
		},
		RunE: func(command *cobra.Command, args []string) error {
			dir, set, err := ownRules()
			if err != nil {
				return err
			}
			if command.ArgsLenAtDash() != 0 {
				return a.explainRules(set, args)
			}
			env, err := a.rulesEnvironment(command, dir)
			if err != nil {
				return err
			}
			defer env.Release(engine.Succeeded)
			checker := rules.NewChecker(underProfile(command, set), env)
			defer checker.Close()
			findings, err := checker.Act(command.Context(), machine.Action{Command: commandLine(args)})
			return a.showFindings(findings, err, "No rule objects to the command.")
		},
	}
	settingsOf(command).one("sandbox", "`auto` or off, for the commands that rules run")
	settingsOf(command).profile()
	return a.jsonFlag(command)
}

// commandLine takes one word as a script, and several as the user's shell has split them.
func commandLine(words []string) string {
	if len(words) == 1 {
		return words[0]
	}
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = text.ShellWord(word)
		if name, value, ok := strings.Cut(word, "="); ok { // NAME=value must stay an assignment
			quoted[i] = text.ShellWord(name) + "=" + text.ShellWord(value)
		}
	}
	return strings.Join(quoted, " ")
}

var judgesWords = map[string]string{
	"command": "each shell command's text, before it runs",
	"change":  "each edit, and the work as a whole",
	"done":    "the finished work",
	"commit":  "each commit, before and after it is made",
	"call":    "each call to an outside tool, before it is made",
}

func (a *app) explainRules(set spec.Rules, names []string) error {
	infos, err := rules.List(set)
	if err != nil {
		return asUsage(err)
	}
	var known []string
	var rows [][]string
	for _, info := range infos {
		known = append(known, info.Name)
		rows = append(rows, []string{info.Name, string(info.Kind), fmt.Sprintf("%s:%d", info.File, info.Line), info.Sentence})
	}
	if len(names) == 0 {
		if a.json {
			return a.printJSON(infos)
		}
		a.table(rows)
		return nil
	}
	at := slices.Index(known, strings.TrimSuffix(strings.TrimPrefix(names[0], spec.RulesFolder+"/"), ".ts"))
	if at < 0 {
		return usage("no rule %q; %s (to ask about a command, put -- before it)", names[0], text.Suggest(names[0], known))
	}
	info := infos[at]
	if a.json {
		return a.printJSON(info)
	}
	a.printf("%s\n\nFrom %s:%d. It is a %s, and judges:\n", info.Sentence, info.File, info.Line, info.Kind)
	for _, method := range info.Judges {
		a.printf("· %s\n", judgesWords[method])
	}
	if !info.AppliesTo.IsZero() {
		a.printf("It applies only to %s.\n", text.OneLine(info.AppliesTo.String(), 1000))
	}
	if len(info.Reads) > 0 {
		a.printf("It reads %s.\n", text.OneLine(strings.Join(info.Reads, ", "), 1000))
	}
	a.printf("\n%s/%s.ts:\n%s\n", spec.RulesFolder, info.Name, strings.TrimSpace(set.Files[info.Name+".ts"]))
	return nil
}
