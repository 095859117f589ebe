package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/flow"
	"github.com/lapwing/lapwing/internal/flow/compile"
	"github.com/lapwing/lapwing/internal/flow/config"
	"github.com/lapwing/lapwing/internal/policy/rules"
	"github.com/lapwing/lapwing/internal/report"
	"github.com/lapwing/lapwing/internal/runner"
	"github.com/lapwing/lapwing/internal/spec"
	"github.com/lapwing/lapwing/internal/text"
	"github.com/lapwing/lapwing/internal/text/tone"
	"github.com/spf13/cobra"
)

func (a *app) compileCommand() *cobra.Command {
	var noModel bool
	command := &cobra.Command{
		Use:   "compile [FILE...]",
		Short: "Turn AGENTS.md, CLAUDE.md and named policies into rules",
		Long: `Turn AGENTS.md, CLAUDE.md and named policies into rules, in ` + spec.RulesFolder + `.

Plainly worded sentences compile with no model. The model of lapwing.yaml, or of
--model, is given the rest. Only sentences that have changed compile again, and
rules that you edited are kept. If a run stops halfway, the same command goes on with it.`,
		RunE: a.inFolder(func(command *cobra.Command, dir string, policies []string) error {
			s, err := config.ForPlan(a.runner.Host.Home, dir, specFlags(command))
			if err != nil {
				return asUsage(err)
			}
			hasModel := len(config.Choices(s, s.Agent)) > 0
			if !hasModel && s.Agent.Model != "" {
				a.say(tone.Warning, fmt.Sprintf("The model %s is not PROVIDER/NAME, so only plain sentences compile.", s.Agent.Model))
			}
			return a.compile(command.Context(), s, policies, hasModel && !noModel)
		}),
	}
	flags := settingsOf(command)
	flags.one("model", "the model, as `PROVIDER/NAME`")
	flags.BoolVar(&noModel, "no-model", false, "compile only what is plainly worded")
	command.MarkFlagsMutuallyExclusive("model", "no-model")
	flags.profile()
	flags.budget()
	flags.hide("max-laps", "max-effects") // it has neither
	return a.jsonFlag(command)
}

// compiledJSON is what --json prints.
type compiledJSON struct {
	compile.Report
	Run *report.JSON `json:"run,omitempty"`
}

func (a *app) compile(ctx context.Context, s spec.Spec, policies []string, withModel bool) error {
	w := a.newWatcher(a.announceCompiler)
	w.quiet = true
	compiled, err := a.runner.CompileRules(ctx, s, policies, withModel, runner.DriveOptions{Watcher: w})
	w.stopAnimation()
	if err != nil {
		return err
	}
	out := compiledJSON{Report: compiled.Report}
	var run engine.Status
	if compiled.Run != nil {
		run = compiled.Run.Status
		a.exit = run.State.ExitCode()
		out.Run = new(compiled.Run.JSON())
		out.Run.Output = nil // the report has it
	}
	if a.json {
		err = a.printJSON(out)
	} else {
		a.printCompiled(compiled.Report)
		a.printPast(compiled.Past)
	}
	if compiled.PastError != nil {
		a.say(tone.Warning, "The new rules were not tried on recent commits: "+compiled.PastError.Error())
	}
	a.afterCompiling(compiled.Report, run)
	return err
}

func (a *app) announceCompiler(id string, start engine.Start, resumed bool) {
	var in compile.Input
	_ = json.Unmarshal(start.Input, &in) // it is being driven
	work := fmt.Sprintf("%s: %s for %s", id, text.Count(len(in.Sentences), "sentence"), in.World.Models[0].Name)
	if resumed {
		a.say(tone.Strong, "Resuming run "+work)
		return
	}
	a.say(tone.Strong, "Run "+work)
	report.PrintWork(flow.Settings{Terms: flow.ModelTerms(in.World.Models)}, start.Budget, a.say)
}

var statusWords = map[compile.Status]string{
	compile.Wall: "wall", compile.Tripwire: "tripwire", compile.Partial: "partly enforced", compile.Covered: "covered",
	compile.NotARule: "not a rule", compile.NeedsModel: "needs a model", compile.Unenforceable: "cannot be enforced",
}

func (a *app) printCompiled(r compile.Report) {
	for i, entry := range r.Sentences {
		if i == 0 || entry.File != r.Sentences[i-1].File {
			a.printf("%s\n", text.OneLine(cmp.Or(entry.File, "By default"), 400))
		}
		a.printf("%5s  %-18s  %s\n", strings.TrimPrefix(fmt.Sprint(entry.Line), "0"), statusWords[entry.Status], text.OneLine(entry.Text, 100))
		for _, detail := range detailsOf(entry, r) {
			a.printf("%27s%s\n", "", text.OneLine(detail, 400))
		}
	}
	counts := []string{text.Count(r.Counts[compile.Wall], "wall"), text.Count(r.Counts[compile.Tripwire], "tripwire")}
	for _, status := range []compile.Status{compile.Partial, compile.Covered, compile.NotARule} {
		if n := r.Counts[status]; n > 0 {
			counts = append(counts, fmt.Sprint(n, " ", statusWords[status]))
		}
	}
	a.printf("\n%s: %s, %d for a model, %d that cannot be enforced.\n", text.Count(len(r.Sentences), "sentence"),
		strings.Join(counts, ", "), r.Counts[compile.NeedsModel], r.Counts[compile.Unenforceable])
}

// detailsOf returns the lines that go under a sentence.
func detailsOf(entry compile.Entry, r compile.Report) []string {
	lines := []string{entry.Rule, entry.Why, entry.Note}
	if slices.Contains(r.Edited, entry.Rule) {
		lines[0] += ", as you edited it"
	}
	if entry.Status == compile.Partial {
		lines[1] = "unchecked: " + entry.Why
	}
	if at := slices.IndexFunc(r.Sentences, func(other compile.Entry) bool { return other.ID == entry.By }); at >= 0 {
		lines[0] = "by " + r.Sentences[at].Rule
	}
	return slices.DeleteFunc(lines, func(line string) bool { return line == "" })
}

// refusalsShown is how many commits are listed for one rule. --json has them all.
const refusalsShown = 3

// printPast says what the new rules would have made of recent commits.
func (a *app) printPast(records []rules.Record) {
	if len(records) > 0 {
		a.printf("\nTried on recent commits:\n")
	}
	for _, record := range records {
		line := fmt.Sprintf("would have %s %d of %d", pastRuling(record.Refused), len(record.Refused), record.Commits)
		if record.Commits == 0 {
			line = "not tried, since it runs a command"
		} else if record.Unjudged > 0 {
			line += fmt.Sprintf("; %d more would need its command", record.Unjudged)
		}
		a.printf("  %s: %s\n", text.OneLine(record.Rule, 200), line)
		for _, refused := range record.Refused[:min(len(record.Refused), refusalsShown)] {
			a.printf("    %.7s %s: %s\n", refused.Commit, text.OneLine(refused.Subject, 60), text.OneLine(refused.Detail, 200))
		}
	}
}

// pastRuling says what a rule would have done with the commits that it stopped.
func pastRuling(stopped []rules.RefusedCommit) string {
	asked := slices.ContainsFunc(stopped, func(c rules.RefusedCommit) bool { return c.Ask })
	denied := slices.ContainsFunc(stopped, func(c rules.RefusedCommit) bool { return !c.Ask })
	switch {
	case asked && denied:
		return "refused or asked about"
	case asked:
		return "asked about"
	case denied:
		return "refused"
	}
	return "stopped"
}

// afterCompiling says what changed, and what to do next.
func (a *app) afterCompiling(r compile.Report, run engine.Status) {
	if !slices.ContainsFunc(r.Sentences, func(e compile.Entry) bool { return e.File != "" }) {
		a.say(tone.Warning, "No AGENTS.md or CLAUDE.md here has a sentence. Write one, or name a policy: `lapwing rules compile policy.md`.")
	}
	if len(r.Written)+len(r.Removed) > 0 {
		a.say(tone.Plain, fmt.Sprintf("Wrote %s and removed %d. Review %s, and commit it with %s.", text.Count(len(r.Written), "rule"), len(r.Removed), spec.RulesFolder, compile.LockFile))
	}
	for _, name := range r.Orphaned {
		a.say(tone.Warning, fmt.Sprintf("%s/%s is kept, since you edited it, though its sentence has changed or gone. Delete it if it no longer holds.", spec.RulesFolder, name))
	}
	switch {
	case run.ID == "" && r.Counts[compile.NeedsModel] > 0:
		a.say(tone.Plain, "To compile the rest, run `lapwing rules compile --model PROVIDER/NAME`.")
	case run.State == engine.Succeeded:
		a.say(tone.Plain, "Used "+report.Spent(run)+".")
	case run.State == engine.Exhausted:
		a.say(tone.Warning, fmt.Sprintf("Run %s %s\nTo go on with it, run this command again with a larger --max-%s.", run.ID, report.Headline(run.Outcome), run.Cause))
	case run.ID != "":
		a.say(report.ToneOf(run.State), fmt.Sprintf("Run %s %s\nTo go on, run this command again.", run.ID, report.Headline(run.Outcome)))
	}
}
