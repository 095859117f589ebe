package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/lapwing/lapwing/internal/bootstrap"
	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/loop"
	"github.com/lapwing/lapwing/internal/spec"
	"github.com/lapwing/lapwing/internal/text"
)

func (a *app) doCommand() *cobra.Command {
	var l launch
	command := &cobra.Command{
		Use:   "do TASK",
		Short: "Have an agent build the least harness for a task, and have the task done in it",
		Long: `Have an agent build the least harness for a task, and have the task done in it.

That agent can only read. What it proposes is held within lapwing.yaml and these
flags, and under every rule. Small, revertible work becomes a gated loop, and the
rest a reviewed plan. The run waits for you (exit 4) to approve a gate that a
model proposed, or a plan with effects that cannot be undone.`,
		Example: `  lapwing do "Fix the flaky retry test."
  lapwing do "Refund every order that arrived damaged." --max-effects 20`,
		Args: takes(1, 1),
		RunE: func(command *cobra.Command, args []string) error {
			if task := args[0]; strings.TrimSpace(task) == "" || !utf8.ValidString(task) {
				return usage("the task is blank, or is not UTF-8 text")
			}
			return a.startErrand(command, l, args[0], "", nil)
		},
	}
	flags := settings{command.Flags()}
	flags.SortFlags = false
	flags.worker()
	flags.gate()
	flags.launch(&l)
	return a.jsonFlag(command)
}

// startErrand starts the bootstrap on a task, with the harness of a library entry if one is named.
func (a *app) startErrand(command *cobra.Command, l launch, task, entry string, input json.RawMessage) error {
	if err := a.settle(command, &l); err != nil {
		return err
	}
	ctx := command.Context()
	s, err := spec.ForPlan(l.dir, l.flags)
	if err == nil && s.Worktree {
		err = errors.New("`worktree` is for `lapwing run`; make one with `git worktree add`, and start this there")
	}
	if err != nil {
		return usageError{err}
	}
	if err := a.prepare(&s); err != nil {
		return err
	}
	start, err := bootstrap.Start(ctx, a.host, bootstrap.Request{Spec: s, Task: task, Entry: entry, Input: input})
	if err == nil {
		err = loop.CheckLast(ctx, a.engine, a.home.Dir, l.dir)
	}
	if err != nil {
		return usageError{err}
	}
	return a.begin(ctx, l, start)
}

// deputyOf returns the run that does the work of s: s itself, unless it is a bootstrap that has got that far.
func (a *app) deputyOf(s engine.Status) engine.Status {
	if s.Start.Flow == bootstrap.Name {
		account, _ := bootstrap.Read(a.engine.Records(s.ID, 0)) // its status came from the same records
		if work, err := a.engine.Status(account.Work); err == nil {
			return work
		}
	}
	return s
}

func narrateErrand(r engine.Record, step string) []event {
	doing := map[string]string{
		bootstrap.StepRules:    "compiling the rules that are missing",
		bootstrap.StepPropose:  "an agent that can only read is building the harness",
		bootstrap.StepWrite:    "an agent is writing the plan",
		bootstrap.StepRehearse: "the plan type-checks; rehearsing it",
		bootstrap.StepReview:   "a second agent is attacking the plan",
		bootstrap.StepWork:     "the work begins, as run " + r.Child,
	}[step]
	switch {
	case r.Kind == engine.KindIntent && doing != "":
		return []event{{tone: strong, text: doing}}
	case r.Kind != engine.KindReceipt || r.Error != "":
	case step == bootstrap.StepHarness:
		return []event{{text: decoded[bootstrap.Pinned](r).Describe()}}
	case step == bootstrap.StepObjection:
		return []event{{tone: warning, text: "sent back:\n" + text.Quote(lastLines(decoded[string](r), 12))}}
	}
	return []event{{text: r.Call + ": " + string(r.Kind), more: cmp.Or(r.Error, string(r.Payload)), minor: true}}
}
