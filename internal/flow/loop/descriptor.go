package loop

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/flow"
	"github.com/lapwing/lapwing/internal/flow/config"
	"github.com/lapwing/lapwing/internal/policy/rules"
	"github.com/lapwing/lapwing/internal/spec"
	"github.com/lapwing/lapwing/internal/spec/library"
	"github.com/lapwing/lapwing/internal/text"
)

// Descriptor describes loops' runs.
var Descriptor = flow.Descriptor{
	Name: Name,
	New:  Flow,
	Repair: func(_ context.Context, host *flow.Host, start engine.Start, flags []spec.Flag) (json.RawMessage, error) {
		return Repair(host, start, flags)
	},
	Checking:     checking,
	HasAgent:     flow.AlwaysHasAgent,
	AgentRun:     agentRun,
	StartedFrom:  startedFrom,
	Closing:      closingCalls,
	Settings:     settingsOf,
	Result:       resultOf,
	Handoff:      summaryOf,
	Board:        boardOf,
	Next:         nextCommands,
	Narrate:      narrate,
	Activity:     activity,
	Denials:      denialsIn,
	LibraryFiles: libraryFiles,
	Origin:       originOf,
}

// checking reports whether a loop has yet to begin its first lap.
func checking(host *flow.Host, id string) bool {
	account, _ := Read(host.Runs.Records(id, 0))
	return len(account.Laps) <= 1
}

func agentRun(runs *engine.Engine, id string, lap int) (child string, err error) {
	for r, err := range runs.Records(id, 0) {
		if err != nil {
			return "", err
		}
		n, step, _ := Step(r.Call)
		if r.Child != "" && step == StepAgent && (lap == 0 || lap == n) {
			child = r.Child
		}
	}
	return child, nil
}

func startedFrom(start engine.Start, dir, path string) bool {
	in, _ := InputOf(start)
	asked := spec.Spec{Dir: dir, Path: path}
	return in.Dir == dir && in.File() == asked.File()
}

func settingsOf(_ *flow.Host, start engine.Start) flow.Settings {
	in, _ := InputOf(start) // driving it says what is wrong
	terms := []flow.Term{{Label: "agent", Text: describeAgent(in.Agent)}}
	terms = append(terms, modelTerms(in.Spec)...)
	terms = append(terms, flow.ToolTerms(in.Catalog, true)...)
	for i, task := range in.Tasks {
		terms = append(terms, flow.Term{Label: fmt.Sprint("task ", i+1), Text: task.Title() + afterWords(task)})
	}
	for _, check := range in.Until {
		terms = append(terms, flow.Term{Label: "gate", Text: check.Run})
	}
	if in.Review != nil {
		reviewer := describeAgent(in.Review.Agent)
		if in.Review.IfGreen {
			reviewer += ", if the gate is green before any work"
		}
		terms = append(terms, flow.Term{Label: "review", Text: reviewer})
	}
	return flow.Settings{
		Terms: terms, BudgetNote: engine.Time.Format(in.LapTime.Milliseconds()) + " a lap",
		Project: in.Dir, Rules: in.Rules, Reach: &in.Reach, Catalog: in.Catalog, Notices: in.Notify,
	}
}

// afterWords shows how a task's id and dependencies were read, while a mistake can still be mended.
func afterWords(task spec.Task) string {
	var parts []string
	if task.ID != "" {
		parts = append(parts, "id "+task.ID)
	}
	if len(task.After) > 0 {
		parts = append(parts, "waits for "+text.Some(task.After, len(task.After), 5))
	}
	if len(parts) == 0 {
		return ""
	}
	return " [" + strings.Join(parts, "; ") + "]"
}

func describeAgent(who spec.Agent) string {
	name := cmp.Or(who.Name, who.Cmd)
	if who.Model != "" {
		name += ", with " + who.Model
	}
	if who.Name == spec.Builtin {
		name = strings.Join(append([]string{name}, who.Fallback...), ", else ")
	}
	for _, other := range who.Substitutes {
		name += "; else " + describeAgent(other)
	}
	return name
}

func nextCommands(s engine.Status) []string {
	in, _ := InputOf(s.Start)
	if s.State != engine.Succeeded {
		lap := "lapwing lap"
		if in.Path != "" {
			lap += " " + text.ShellWord(in.Path)
		}
		return []string{lap + " --id " + s.ID, flow.Command("resume", s.ID)}
	}
	diff := flow.Command("diff", s.ID)
	switch {
	case in.Workspace == in.Dir, in.PullRequest: // a local merge would go around its review
		return []string{diff}
	case in.Commit: // only then is a worktree's work on its branch
		return []string{diff, "git merge " + Branch(s.ID)}
	}
	return []string{diff, "git -C " + text.ShellWord(in.Workspace) + " status"}
}

// Branch names the git branch of a run that works in a worktree.
func Branch(run string) string { return "lapwing/" + run }

func denialsIn(receipt engine.Record) []rules.Finding {
	_, step, _ := Step(receipt.Call)
	if !slices.Contains([]string{StepGate, StepRegate, StepAgent, StepReview}, step) {
		return nil
	}
	told := flow.Payload[struct{ Broken, Denied []rules.Finding }](receipt)
	return append(told.Broken, told.Denied...)
}

func libraryFiles(_ *flow.Host, s engine.Status) (map[string]string, error) {
	if s.Start.Parent != "" {
		return nil, fmt.Errorf("it is a child; save %s", s.Start.Parent)
	}
	in, err := InputOf(s.Start)
	if err != nil {
		return nil, err
	}
	source, err := config.Markdown(in.Spec)
	return map[string]string{library.SpecFile: source}, err
}

func originOf(_ *flow.Host, s engine.Status) flow.Origin {
	in, _ := InputOf(s.Start)
	return flow.Origin{Project: in.Dir, File: in.File()}
}
