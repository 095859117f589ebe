package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/flow"
	"github.com/lapwing/lapwing/internal/flow/flows"
	"github.com/lapwing/lapwing/internal/flow/loop"
)

// Next lists the commands that would take a run further, or show what it did. It reads no record.
func Next(s engine.Status) []string {
	command := func(verb string, rest ...string) string { return flow.Command(verb, s.ID, rest...) }
	descriptor := flows.Of(s.Start.Flow)
	decisions := decisionCommands(s)
	switch {
	case s.Start.Parent != "":
		return append(decisions, flow.Command("show", s.Start.Parent))
	case s.State == engine.Running, s.Queued():
		return append(decisions, command("log", "--follow"), command("cancel"))
	case s.State == engine.Succeeded, s.Paused && len(decisions) == 0:
		if own := descriptor.Next(s); own != nil {
			return own
		}
	}
	switch elsewhere := descriptor.ResumedBy(s.ID, s.Start); {
	case s.State == engine.Succeeded:
		return []string{command("log")}
	case elsewhere != "":
		return append(decisions, elsewhere)
	case s.BadInput:
		return []string{"lapwing run --help"}
	case s.State == engine.Failed:
		repair := command("resume", "--repair")
		if laps := s.Used[engine.Laps]; laps > 0 && laps >= s.Start.Budget.Max(engine.Laps) {
			repair += fmt.Sprint(" --max-laps ", 2*laps)
		}
		unmetered := loop.UnmeteredLimits(s.Outcome)
		for _, d := range engine.Dimensions {
			if slices.Contains(unmetered, d.String()) {
				repair += fmt.Sprintf(" --max-%s none", d)
			}
		}
		return []string{command("log", "--verbose"), repair}
	case s.State == engine.Exhausted:
		return append(decisions, command("resume", largerLimit(s)))
	}
	return append(decisions, command("resume"))
}

// decisionCommands lists the ways to settle the first few of a run's requests.
func decisionCommands(s engine.Status) (commands []string) {
	const shown = 3
	command := func(verb string, rest ...string) string { return flow.Command(verb, s.ID, rest...) }
	onlyApprovals := !slices.ContainsFunc(s.Requests, func(q engine.Request) bool { return q.Kind != engine.Approval })
	if len(s.Requests) > 1 && onlyApprovals {
		commands = append(commands, command("approve", "--all"))
	}
	for _, q := range s.Requests[:min(len(s.Requests), shown)] {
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
	return commands
}

// largerLimit is the flag that doubles the limit which an exhausted run has met.
func largerLimit(s engine.Status) string {
	var d engine.Dimension
	_ = d.UnmarshalText([]byte(s.Cause)) // every cause of exhaustion is a dimension
	// It grows by whole units, each enough for a call to reserve.
	units := engine.Usage{engine.Time: time.Minute.Milliseconds(), engine.Tokens: 100_000, engine.Cost: engine.Dollar}
	unit := cmp.Or(units[d], 1)
	doubled := max(2*s.Start.Budget.Max(d), 2*s.Used[d], s.Needs)
	larger := max((doubled+unit-1)/unit, 1) * unit
	return fmt.Sprintf("--max-%s %s", d, strings.TrimPrefix(d.Format(larger), "$"))
}
