package cli

import (
	"context"
	"fmt"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/runner"
	"github.com/lapwing/lapwing/internal/text/tone"
	"github.com/spf13/cobra"
)

func (a *app) decisionCommands() []*cobra.Command {
	var d runner.Decision
	var done, notDone bool
	decide := func(ctx context.Context, id string, request []string, verdict engine.DecisionKind) error {
		d.Kind = verdict
		if len(request) > 0 {
			d.Request = request[0]
		}
		if d.All && d.Request != "" {
			return usage("name a request or pass --all, not both")
		}
		return a.decide(ctx, id, d)
	}

	approve := a.onRun("approve ID [REQUEST]", "Approve what a run is waiting to do", 1, 2, func(ctx context.Context, id string, rest []string) error {
		return decide(ctx, id, rest, engine.Approve)
	})
	reject := a.onRun("reject ID [REQUEST]", "Refuse what a run is waiting to do", 1, 2, func(ctx context.Context, id string, rest []string) error {
		return decide(ctx, id, rest, engine.Reject)
	})
	for _, command := range []*cobra.Command{approve, reject} {
		command.Flags().BoolVar(&d.All, "all", false, "decide every approval that is waiting now")
	}
	approve.Flags().Func("strike", "leave the effects with these `NUMBERS` out of the list, as in 3,7-9", func(numbers string) error {
		if d.Strike != nil {
			numbers = *d.Strike + "," + numbers
		}
		d.Strike = &numbers
		return nil
	})
	reject.Flags().StringVar(&d.Text, "reason", "", "why, as `TEXT`")

	answer := a.onRun("answer ID TEXT", "Answer a run's question, or give a stalled run a hint", 2, 2, func(ctx context.Context, id string, rest []string) error {
		d.Text = rest[0]
		return decide(ctx, id, nil, engine.Answer)
	})
	answer.Flags().StringVar(&d.Request, "request", "", "the `REQUEST` to answer, if there are several")

	resolve := a.onRun("resolve ID [REQUEST] --done [--result JSON] | --not-done", "Say whether an effect in doubt happened", 1, 2,
		func(ctx context.Context, id string, rest []string) error {
			switch {
			case done == notDone:
				return usage("check with the receiver, then pass either --done or --not-done")
			case done:
				return decide(ctx, id, rest, engine.Done)
			}
			return decide(ctx, id, rest, engine.NotDone)
		})
	resolve.Flags().BoolVar(&done, "done", false, "it happened: record it, and do not send it again")
	resolve.Flags().BoolVar(&notDone, "not-done", false, "it did not happen: send it again")
	resolve.Flags().StringVar(&d.Result, "result", "", "what the call returned, as `JSON`")

	commands := []*cobra.Command{approve, reject, answer, resolve}
	for _, command := range commands {
		keyFlag(command, &d.KeyPath)
		a.jsonFlag(command)
	}
	return commands
}

func keyFlag(command *cobra.Command, path *string) {
	command.Flags().StringVar(path, "key", "", "the SSH key `FILE` to sign with (default: the first that the run trusts)")
}

func (a *app) decide(ctx context.Context, id string, d runner.Decision) error {
	s, err := a.runner.Engine.Status(id)
	if err != nil {
		return err
	}
	signed, err := a.runner.Decide(ctx, s, d)
	if err != nil {
		return err
	}
	if signed.Warning != "" {
		a.say(tone.Warning, signed.Warning)
	}
	for _, request := range signed.Requests {
		a.say(tone.Good, fmt.Sprintf("Recorded: %s on request %s, signed by %s.", d.Kind, request, signed.By))
	}
	rep, err := a.runner.Report(id)
	if err != nil {
		return err
	}
	if a.runner.ServerResumes(engine.TopID(id)) && len(rep.Requests) == 0 {
		a.say(tone.Plain, "`lapwing serve` will resume the run. Watch it with: lapwing log "+engine.TopID(id)+" --follow")
	} else {
		a.say(tone.Plain, "Next: "+rep.Next[0])
	}
	if !a.json {
		return nil
	}
	return a.printJSON(rep.JSON())
}
