package cli

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/lapwing/lapwing/internal/bootstrap"
	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/loop"
	"github.com/lapwing/lapwing/internal/program"
	"github.com/lapwing/lapwing/internal/text"
)

// A report is a run as --json prints it. Scripts rely on it: add, and never change.
type report struct {
	ID       string           `json:"id"`
	State    engine.State     `json:"state"`
	Cause    *engine.Cause    `json:"cause"`
	Detail   string           `json:"detail"`
	Output   json.RawMessage  `json:"output"`
	Used     usageJSON        `json:"used"`
	Requests []engine.Request `json:"requests"`

	OutputFrom string     `json:"output_from,omitempty"` // "agent" if they are its own words, which nobody has checked
	Wake       time.Time  `json:"wake,omitzero"`
	Workspace  string     `json:"workspace,omitempty"`
	Queue      string     `json:"queue,omitempty"`   // of its workers
	Machine    string     `json:"machine,omitempty"` // that it is bound to, on a shared store
	Children   []string   `json:"children,omitempty"`
	DryRun     *rehearsal `json:"dry_run,omitempty"`
	Handoff    string     `json:"handoff,omitempty"` // the path of the one from its last ending
	Next       []string   `json:"next"`
}

type usageJSON struct {
	Laps    int64   `json:"laps"`
	Steps   int64   `json:"steps"`
	Seconds float64 `json:"seconds"`
	Tokens  int64   `json:"tokens"`
	CostUSD float64 `json:"cost_usd"`
	Effects int64   `json:"effects"`
}

func usageOf(u engine.Usage) usageJSON {
	return usageJSON{u[engine.Laps], u[engine.Steps], float64(u[engine.Time]) / 1000, u[engine.Tokens], float64(u[engine.Cost]) / engine.Dollar, u[engine.Effects]}
}

func causeOf(cause engine.Cause) *engine.Cause {
	if cause == "" {
		return nil
	}
	return &cause
}

func (a *app) reportOf(s engine.Status) report {
	r := report{
		ID: s.ID, State: s.State, Cause: causeOf(s.Cause), Detail: s.Detail, Output: s.Output, Used: usageOf(s.Used),
		Requests: append([]engine.Request{}, s.Requests...), Wake: s.Wake, Workspace: s.Start.Workspace, Children: s.Children, Next: next(s),
		DryRun: a.rehearsalOf(s), Queue: s.Start.Queue, Machine: s.Start.Machine,
	}
	if _, err := os.Stat(a.handoffPath(s.ID)); err == nil {
		r.Handoff = a.handoffPath(s.ID)
	}
	if closingWords(a.deputyOf(s)) != "" {
		r.OutputFrom = "agent"
	}
	return r
}

func (a *app) printJSON(v any) error {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(v)
	a.printf("%s", out.Bytes()) // what printf spells out is spelt as JSON would
	return err
}

func closingWords(s engine.Status) (words string) {
	if s.Start.Flow == loop.Name {
		_ = json.Unmarshal(s.Output, &words)
	}
	return words
}

func stateTone(state engine.State) tone {
	switch state {
	case engine.Succeeded:
		return good
	case engine.Failed:
		return bad
	}
	return warning
}

func headline(o engine.Outcome) string {
	line := string(o.State)
	if o.Cause != "" {
		line += " (" + string(o.Cause) + ")"
	}
	if o.State == engine.Sleeping && !o.Paused {
		line += " until " + clock(o.Wake)
	}
	if o.Detail != "" && o.State != engine.NeedsHuman { // its requests say that
		line += ": " + strings.ReplaceAll(o.Detail, "\n", "\n  ")
	}
	return line
}

// spentBy says what a run used. The laps of its tasks are theirs, and not its own.
func spentBy(s engine.Status) string {
	budget := maps.Clone(s.Start.Budget)
	if len(s.Children) > 0 && s.Used[engine.Laps] == 0 {
		delete(budget, engine.Laps)
	}
	return spent(s.Used, budget)
}

const requestsShown = 20

// ending says where a run stands, why, and what to run next.
func (a *app) ending(s engine.Status, say func(tone, string)) error {
	say(stateTone(s.State), "Run "+s.ID+" "+headline(s.Outcome))
	say(plain, "Used "+spentBy(s)+".")

	work := a.deputyOf(s)
	in, _ := loop.InputOf(work.Start)
	if work.Start.Flow == loop.Name && s.State != engine.Succeeded && s.Cause != engine.Question && len(in.Tasks) == 0 {
		account, err := loop.Read(a.engine.Records(work.ID, 0))
		if err != nil {
			return err
		}
		for _, check := range account.Gate.Red() {
			say(plain, fmt.Sprintf("The gate was last red at `%s` (%s).", text.OneLine(check.Run, 80), check.Why))
			if check.Digest != "" {
				say(quiet, text.Quote(lastLines(check.Digest, 12)))
			}
		}
	}
	if words := closingWords(work); words != "" {
		say(plain, "The agent's own closing words, which nobody has checked:")
		say(quiet, text.Quote(lastLines(words, 12)))
	}
	if work.Start.Flow == program.Flow && len(s.Output) > 0 {
		say(plain, "Output:")
		say(quiet, text.Quote(text.Head(string(s.Output), 2000)))
	}
	r := a.reportOf(s)
	if r.DryRun != nil {
		r.DryRun.tell(say)
	}
	for i, q := range s.Requests {
		if i == requestsShown {
			say(warning, fmt.Sprintf("And %d more, which `lapwing show %s --json` lists.", len(s.Requests)-i, s.ID))
			break
		}
		say(warning, fmt.Sprintf("Request %s (%s):", q.ID, q.Kind))
		say(plain, text.Quote(strings.TrimSpace(q.Text+"\n"+string(q.Args))))
	}
	if path := r.Handoff; path != "" && !s.State.Unfinished() {
		say(plain, "Hand-off: "+path)
	}
	say(strong, "Next:")
	for _, command := range next(s) {
		say(plain, "  "+command)
	}
	return nil
}

func lastLines(s string, n int) string {
	lines := strings.Split(s, "\n")
	if len(lines) > n {
		lines = append([]string{"…"}, lines[len(lines)-n:]...)
	}
	for i, line := range lines {
		lines[i] = text.Head(line, 400)
	}
	return strings.Join(lines, "\n")
}

// next lists the commands that would take a run further, or show what it did.
func next(s engine.Status) []string {
	command := func(verb string, rest ...string) string {
		return strings.Join(slices.Concat([]string{"lapwing", verb, s.ID}, rest), " ")
	}
	var commands []string
	if len(s.Requests) > 1 && !slices.ContainsFunc(s.Requests, func(q engine.Request) bool { return q.Kind != engine.Approval }) {
		commands = append(commands, command("approve", "--all"))
	}
	for _, q := range s.Requests[:min(len(s.Requests), 3)] {
		switch q.Kind {
		case engine.Approval:
			commands = append(commands, command("approve", q.ID), command("reject", q.ID))
		case engine.InDoubt:
			commands = append(commands, command("resolve", q.ID, "--done"), command("resolve", q.ID, "--not-done"))
		case engine.Question:
			commands = append(commands, command("answer", `"YOUR ANSWER"`))
		case engine.Stalled:
			commands = append(commands, command("answer", `"A HINT"`), command("approve", q.ID), command("reject", q.ID))
		}
	}
	switch how, isGraph := resumedElsewhere(s.ID, s.Start); {
	case s.Start.Parent != "":
		return append(commands, "lapwing show "+s.Start.Parent)
	case s.State == engine.Succeeded && s.Start.Flow == bootstrap.Name:
		return []string{command("show"), command("library save", "NAME")}
	case s.State == engine.Succeeded && s.Start.Flow != loop.Name:
		return []string{command("log")}
	case s.State == engine.Succeeded:
		if in, _ := loop.InputOf(s.Start); in.Workspace != in.Dir && in.Commit {
			return []string{command("diff"), "git merge " + branchOf(s.ID)}
		}
		return []string{command("diff")}
	case s.State == engine.Running, s.Queued():
		return append(commands, command("log", "--follow"), command("cancel"))
	case s.Paused && len(commands) == 0:
		in, _ := loop.InputOf(s.Start)
		return []string{strings.Join(strings.Fields("lapwing lap "+in.Path+" --id "+s.ID), " "), command("resume")}
	case isGraph:
		return append(commands, how)
	case s.BadInput:
		return []string{"lapwing run --help"}
	case s.State == engine.Failed:
		repair := command("resume", "--repair")
		if laps := s.Used[engine.Laps]; laps > 0 && laps >= s.Start.Budget.Max(engine.Laps) {
			repair += fmt.Sprint(" --max-laps ", 2*laps)
		}
		return []string{command("log", "--verbose"), repair}
	case s.State == engine.Exhausted:
		var d engine.Dimension
		_ = d.UnmarshalText([]byte(s.Cause)) // every cause of exhaustion is a dimension
		// It grows by whole units, each enough for a call to reserve.
		unit := cmp.Or(engine.Usage{engine.Time: 60_000, engine.Tokens: 100_000, engine.Cost: engine.Dollar}[d], 1)
		larger := max((2*max(s.Start.Budget.Max(d), s.Used[d])+unit-1)/unit, 1) * unit
		return append(commands, command("resume", "--max-"+d.String(), strings.TrimPrefix(d.Format(larger), "$")))
	}
	return append(commands, command("resume"))
}
