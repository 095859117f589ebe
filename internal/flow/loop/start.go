package loop

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/connect/agents"
	"github.com/lapwing/lapwing/internal/connect/model/providers"
	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/flow"
	"github.com/lapwing/lapwing/internal/flow/config"
	"github.com/lapwing/lapwing/internal/policy/rules"
	"github.com/lapwing/lapwing/internal/spec"
)

// Start describes a run of s in the workspace dir. What s leaves to the machine,
// such as the agent, is settled here, and does not change on a resume.
func Start(ctx context.Context, host *flow.Host, s spec.Spec, dir string) (engine.Start, error) {
	return describe(ctx, host, s, dir, false)
}

// StartHosted is Start for a loop whose agent is a session, which the user started, of the CLI that s names.
func StartHosted(ctx context.Context, host *flow.Host, s spec.Spec) (engine.Start, error) {
	if cli := agents.Lookup(s.Agent.Name); cli != nil && cli.Session != nil {
		s.Editable = append(s.Editable, cli.Session.Editable...)
	}
	return describe(ctx, host, s, s.Dir, true)
}

func describe(ctx context.Context, host *flow.Host, s spec.Spec, dir string, hosted bool) (engine.Start, error) {
	if err := chooseAgents(host, &s, hosted); err != nil {
		return engine.Start{}, err
	}
	if _, err := rules.List(s.Rules); err != nil {
		return engine.Start{}, err
	}
	catalog, err := discover(ctx, host, s)
	if err != nil {
		return engine.Start{}, err
	}
	config.ProtectNotifyPrograms(dir, &s)
	config.PinReach(&s, host.Host)
	in := Input{Spec: s, Workspace: dir, Catalog: catalog, ChildBudget: s.Budget.Own(), Hosted: hosted}
	if err := in.pinCodeHost(ctx, host.Env); err != nil {
		return engine.Start{}, err
	}
	return in.start(s.Budget)
}

// Agent returns the agent that a run of s would have, or why no run could start.
func Agent(host *flow.Host, s spec.Spec) (spec.Agent, error) {
	err := chooseAgents(host, &s, false)
	return s.Agent, err
}

// chooseAgents settles the agents that s leaves open, and checks that all are installed.
func chooseAgents(host *flow.Host, s *spec.Spec, hosted bool) error {
	if !s.Agent.Chosen() && providers.IsName(s.Agent.Model) {
		s.Agent.Name = spec.Builtin
	} else if !s.Agent.Chosen() {
		installed := agents.Installed(host.Env)
		if len(installed) == 0 {
			return fmt.Errorf(`no agent: none of %s is on PATH; install one, or pass --model PROVIDER/NAME for the built-in agent, or --agent-cmd "COMMAND"`, strings.Join(agents.Names(), ", "))
		}
		s.Agent.Name = installed[0].Name
	}
	if hosted && s.TestsFirst {
		return errors.New("tests_first needs an agent with a fresh context, and a session has only its own; use `lapwing run`")
	}
	if hosted && (s.PullRequest || s.SideBySide()) {
		return errors.New("pr and jobs need a worktree, and a session works in its own folder; use `lapwing run`")
	}
	if s.Review == nil && !s.NoReview && canReview(host, s.Agent) {
		s.Review = &spec.Review{IfGreen: true}
	}
	settleSubstitutes(&s.Agent)
	var needed []spec.Agent
	if hosted { // nobody else can take a session's lap
		s.Agent.Substitutes = nil
	} else {
		needed = s.Agent.WithSubstitutes()
	}
	if r := s.Review; r != nil {
		switch {
		case !r.Agent.Chosen() && providers.IsName(r.Agent.Model):
			r.Agent.Name = spec.Builtin
		case !r.Agent.Chosen(), r.Agent.Name == s.Agent.Name && r.Agent.Cmd == "":
			r.Agent.Name = s.Agent.Name
			r.Agent.Cmd = s.Agent.Cmd
			r.Agent.Model = cmp.Or(r.Agent.Model, s.Agent.Model)
			if r.Agent.Substitutes == nil {
				r.Agent.Substitutes = slices.DeleteFunc(slices.Clone(s.Agent.Substitutes), func(other spec.Agent) bool { return !canReview(host, other) })
			}
		}
		settleSubstitutes(&r.Agent)
		needed = append(needed, r.Agent.WithSubstitutes()...)
	}
	var errs []error
	for _, agent := range needed {
		if agent.Name == spec.Builtin {
			errs = append(errs, config.CheckModels(s, agent, host.Env))
		} else if agent.Name != "" {
			_, err := agents.Find(agent.Name, host.Env)
			errs = append(errs, err)
		}
	}
	return cmp.Or(errs...)
}

// canReview reports whether Lapwing can start an agent a second time, as its own reviewer.
// A command of the user's may not know how to give a verdict.
func canReview(host *flow.Host, agent spec.Agent) bool {
	if agent.Name == spec.Builtin || agent.Name == "" {
		return agent.Name == spec.Builtin
	}
	_, err := agents.Find(agent.Name, host.Env)
	return err == nil
}

// Repair returns the input with which a failed loop goes on: its prompts and its
// agents, read again from where they came from and from flags. The rest stays as
// it was pinned, since no run can change its own gate.
func Repair(host *flow.Host, start engine.Start, flags []spec.Flag) (json.RawMessage, error) {
	in, err := InputOf(start)
	if err != nil {
		return nil, err
	}
	fresh, err := config.ForLoop(host.Home, in.Dir, in.Path, spec.Override(in.Flags, flags))
	if err != nil {
		return nil, fmt.Errorf("a repair reads the spec and settings again: %w", err)
	}
	if in.Hosted {
		fresh.Agent = in.Agent
	}
	if err := chooseAgents(host, &fresh, in.Hosted); err != nil {
		return nil, err
	}
	in.Prompt = withIssue(fresh.Prompt, in.Issue)
	in.Agent = fresh.Agent
	if survey := in.Reach.Survey; survey != nil { // the new agent may be a script in the home folder
		survey.Related = append(survey.Related, host.Programs(in.Dir, fresh.SandboxedCommands())...)
		survey.Related = slices.Compact(slices.Sorted(slices.Values(survey.Related)))
	}
	in.Reach.Limits = fresh.Reach.Limits
	in.LapTime = fresh.LapTime
	in.Flags = fresh.Flags
	in.ChildBudget = fresh.Budget.Own()
	in.Models = fresh.Models
	if in.Review != nil && (in.Review.IfGreen || fresh.Review != nil && !fresh.Review.IfGreen) { // one that was asked for stays
		in.Review = fresh.Review
	}
	if len(in.Tasks) == len(fresh.Tasks) && in.Checklist == "" { // one that has been ticked has other items left
		for i, task := range fresh.Tasks {
			in.Tasks[i].Prompt = task.Prompt
			in.Tasks[i].Budget = task.Budget
			in.Tasks[i].LapTime = task.LapTime
		}
	}
	return json.Marshal(in)
}
