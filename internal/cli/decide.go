package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/home"
	"github.com/lapwing/lapwing/internal/service"
)

// maxAnswer bounds a decision's text, which goes into later prompts.
const maxAnswer = 16 << 10

func (a *app) decisionCommands() []*cobra.Command {
	var d engine.Decision
	var keyPath string
	var done, notDone, all bool
	decide := func(ctx context.Context, id string, rest []string, verdict engine.Verdict) error {
		if d.Verdict = verdict; len(rest) > 0 {
			d.Request = rest[0]
		}
		if all && d.Request != "" {
			return usage("name a request or pass --all, not both")
		}
		return a.decide(ctx, id, d, keyPath, all)
	}

	approve := a.onRun("approve ID [REQUEST]", "Approve what a run is waiting to do", 1, 2, func(ctx context.Context, id string, rest []string) error {
		return decide(ctx, id, rest, engine.Approve)
	})
	reject := a.onRun("reject ID [REQUEST]", "Refuse what a run is waiting to do", 1, 2, func(ctx context.Context, id string, rest []string) error {
		return decide(ctx, id, rest, engine.Reject)
	})
	for _, command := range []*cobra.Command{approve, reject} {
		command.Flags().BoolVar(&all, "all", false, "decide every approval that is waiting now")
	}
	reject.Flags().StringVar(&d.Text, "reason", "", "why, as `TEXT`")

	answer := a.onRun("answer ID TEXT", "Answer a run's question, or give a stalled run a hint", 2, 2, func(ctx context.Context, id string, rest []string) error {
		if d.Text = rest[0]; strings.TrimSpace(d.Text) == "" {
			return usage("the answer is blank; fill it in")
		}
		return decide(ctx, id, nil, engine.Answer)
	})
	answer.Flags().StringVar(&d.Request, "request", "", "the `REQUEST` to answer, if there are several")

	resolve := a.onRun("resolve ID [REQUEST] --done [--result JSON] | --not-done", "Say whether an effect in doubt happened", 1, 2,
		func(ctx context.Context, id string, rest []string) error {
			switch {
			case done == notDone:
				return usage("check with the receiver, then pass either --done or --not-done")
			case notDone && d.Result != "":
				return usage("--result goes with --done")
			case d.Result != "" && !json.Valid([]byte(d.Result)):
				return usage(`--result is not JSON; quote it, as in --result '{"id": 7}'`)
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
		command.Flags().StringVar(&keyPath, "key", "", "the SSH key `FILE` to sign with (default: the first that the run trusts)")
	}
	return commands
}

// checkResult holds the result that a person gives for an effect to its tool's schema.
func (a *app) checkResult(s engine.Status, request string, d engine.Decision) error {
	var pinned struct { // as loops and plans both have it
		Catalog service.Catalog `json:"catalog"`
	}
	i := slices.IndexFunc(s.Requests, func(q engine.Request) bool { return q.ID == request })
	if d.Verdict != engine.Done || i < 0 || json.Unmarshal(s.Start.Input, &pinned) != nil {
		return nil
	}
	tool, _ := pinned.Catalog.Find(s.Requests[i].Tool)
	if d.Result == "" && len(tool.Output) > 0 {
		a.console.say(warning, "With no --result, the call's result is null, which a plan that reads it will fail on.")
	} else if err := tool.ValidateResult(json.RawMessage(d.Result)); err != nil {
		return usage("--result does not fit %s: %w; it is like %s", tool.Name, err, service.Sample(tool.Output))
	}
	return nil
}

func (a *app) decide(ctx context.Context, id string, d engine.Decision, keyPath string, all bool) error {
	if len(d.Text) > maxAnswer || !utf8.ValidString(d.Text+d.Result) {
		return usage("the text must be UTF-8, and at most 16 KiB; put more in a file, and name that")
	}
	s, err := a.engine.Status(id)
	if err != nil {
		return err
	}
	open := []engine.Request{{ID: d.Request}}
	if d.Request == "" {
		open = slices.DeleteFunc(slices.Clone(s.Requests), func(q engine.Request) bool { return !q.Takes(d.Verdict) || all && q.Kind != engine.Approval })
		switch {
		case len(open) == 0:
			return usage("run %s is %s, and has no open request that this settles, or it has been decided already; try:\n  %s", id, s.Outcome, strings.Join(next(s), "\n  "))
		case len(open) > 1 && !all:
			return usage("run %s has %d such requests; name one, as `lapwing show %[1]s` lists them", id, len(open))
		}
	}
	if err := a.checkResult(s, open[0].ID, d); err != nil {
		return err
	}
	signer, err := a.home.SignerFor(s.Start, keyPath)
	if err != nil {
		return usageError{err}
	}
	for _, q := range open {
		d.Request = q.ID
		limited, stop := context.WithTimeout(ctx, patience)
		err := a.engine.Decide(limited, id, d, signer)
		if stop(); err != nil {
			return err
		}
		a.console.say(good, fmt.Sprintf("Recorded: %s on request %s, signed by %s.", d.Verdict, d.Request, home.Fingerprint(home.Authorized(signer.PublicKey()))))
	}
	if s, err = a.engine.Status(id); err == nil {
		a.console.say(plain, "Next: "+next(s)[0])
	}
	return err
}
