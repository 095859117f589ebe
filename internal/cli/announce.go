package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/harness"
	"github.com/lapwing/lapwing/internal/loop"
	"github.com/lapwing/lapwing/internal/sandbox"
	"github.com/lapwing/lapwing/internal/spec"
	"github.com/lapwing/lapwing/internal/text"
)

// announce says under what terms a run is about to work.
func (a *app) announce(verb, id string, first bool) {
	s, err := a.engine.Status(id)
	if err != nil {
		return // driving it will say why
	}
	a.console.say(strong, fmt.Sprintf("%s %s in %s", verb, id, s.Start.Workspace))
	in, err := loop.InputOf(s.Start)
	if err != nil {
		return
	}
	say := func(t tone, label, line string) {
		a.console.say(t, fmt.Sprintf("%-8s%s", label, text.OneLine(line, 400)))
	}
	if first {
		say(plain, "agent", describe(in.Agent))
		for i, task := range in.Tasks {
			say(plain, fmt.Sprint("task ", i+1), task.Title())
		}
		for _, check := range in.Until {
			say(plain, "gate", check.Run)
		}
		if in.Review != nil {
			say(plain, "review", describe(in.Review.Agent))
		}
		say(plain, "budget", fmt.Sprintf("%s; %s a lap", limits(s.Start.Budget), engine.Time.Format(in.LapTime.Milliseconds())))
		a.warnOfUnchecked(s)
	}

	if in.Reach.Unconfined {
		say(warning, "sandbox", "off: the agent and the gate can reach all that you can")
		return
	}
	backend, _ := a.host.Backend() // the run has opened, so there is one
	network := string(in.Reach.Network.Mode)
	if in.Reach.Network.Mode == sandbox.NetworkListed {
		network = text.Count(len(in.Reach.Network.Hosts), "listed host")
	}
	say(plain, "sandbox", fmt.Sprintf("%s; writable: %s; network: %s", backend.Name(), strings.Join(append([]string{"the workspace"}, in.Reach.Writable...), ", "), network))
	for _, limit := range a.host.Harness(id, s.Start.Workspace, in.Reach).Limits(harness.Role{}) {
		say(warning, "", limit)
	}
}

func describe(who spec.Agent) string {
	if who.Model == "" {
		return cmp.Or(who.Name, who.Cmd)
	}
	return cmp.Or(who.Name, who.Cmd) + ", with " + strings.Join(append([]string{who.Model}, who.Fallback...), ", else ")
}

// warnOfUnchecked speaks up when the last run here stopped with an agent's changes
// unchecked, since a new run takes the files as it finds them.
func (a *app) warnOfUnchecked(s engine.Status) {
	runs, _ := a.engine.List("")
	i := slices.IndexFunc(runs, func(run engine.Summary) bool {
		return run.ID != s.ID && run.Flow == loop.Name && run.Workspace == s.Start.Workspace
	})
	if i < 0 {
		return
	}
	if account, _ := loop.Read(a.engine.Records(runs[i].ID, 0)); account.Unchecked {
		id, _, _ := strings.Cut(runs[i].ID, "/")
		a.console.say(warning, fmt.Sprintf("Run %[1]s stopped here in mid-lap, and may have left protected files changed. `lapwing rewind %[1]s 0` goes back to before it.", id))
	}
}
