package loop

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/lapwing/lapwing/internal/connect/agentcli"
	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/flow"
	"github.com/lapwing/lapwing/internal/flow/agent"
	"github.com/lapwing/lapwing/internal/flow/config"
	"github.com/lapwing/lapwing/internal/machine"
	"github.com/lapwing/lapwing/internal/machine/workspace"
	"github.com/lapwing/lapwing/internal/policy"
	"github.com/lapwing/lapwing/internal/policy/rules"
	"github.com/lapwing/lapwing/internal/spec"
)

const (
	toolSetup       = "loop.setup"
	toolSnapshot    = "loop.snapshot"
	toolRestore     = "loop.restore"
	toolDiff        = "loop.diff"
	toolPin         = "loop.pin"
	toolRepin       = "loop.repin"
	toolGuard       = "loop.guard"
	toolAgent       = "loop.agent"
	toolGate        = "loop.gate"
	toolCheckCommit = "loop.vet"
	toolCommit      = "loop.commit"
)

// Grant is what any loop may call. Plans and graphs have it pinned for the loops that they
// will start, so a new tool here would be refused to every one of those that is under way.
var Grant = slices.Concat([]string{toolSetup, toolSnapshot, toolRestore, toolDiff, toolPin, toolRepin, toolGuard, toolAgent, toolGate, toolCheckCommit, toolCommit}, agent.All)

// Flow returns the loop, with its calls carried out on host.
func Flow(host *flow.Host) engine.Flow {
	return engine.Flow{Version: version, Run: play, Migrate: migrate, Tools: func(run string, start engine.Start) (engine.Toolbox, error) {
		in, err := InputOf(start)
		x := newExecutor(host, run, start.Workspace, in, claimOf(start, in))
		x.child = start.Parent != ""
		toolbox := engine.Toolbox{Open: x.open, Tools: map[string]engine.Tool{
			toolSetup:       local(x.setup),
			toolSnapshot:    local(x.snapshot),
			toolRestore:     local(x.restore),
			toolDiff:        local(x.diff),
			toolPin:         local(x.pin),
			toolRepin:       local(x.repin),
			toolGuard:       local(x.enforceAfterLap),
			toolAgent:       {Class: engine.Local, Execute: engine.Func(x.runAgent), Lookup: x.recoverAgent},
			toolGate:        {Class: engine.Local, Execute: engine.Func(x.callGate)},
			toolCheckCommit: local(x.checkCommit),
			toolCommit:      local(x.commit),
			toolTick:        local(x.tick),
			toolUnshelve:    local(x.unshelve),
		}}
		maps.Copy(toolbox.Tools, x.queueTools())
		maps.Copy(toolbox.Tools, x.hostTools())
		if !in.Rules.Empty() {
			toolbox.Rule, toolbox.Observe = x.rule, x.observeCall
		}
		return toolbox, err
	}}
}

func claimOf(start engine.Start, in Input) flow.Claim {
	switch {
	case start.Parent == "", in.isAlone():
		return flow.Own
	case in.Assignment != nil: // the loop that has the tasks runs one at a time
		return flow.NoClaim
	}
	return flow.TakeTurns
}

// policy returns what the loop keeps from its agent. The hidden files are worked out later, with the pins.
func (in Input) policy() policy.Policy {
	return policy.Policy{Protect: in.protected(), Editable: in.Editable, Rules: in.Rules, Catalog: in.Catalog, Project: cmp.Or(in.Dir, in.Workspace)}
}

// An executor has the bodies of one run's calls, and what they share.
type executor struct {
	*flow.Environment
	child    bool
	spec     Input
	host     *flow.Host
	runs     *engine.Engine
	copies   map[string]*machine.Copy
	lap      *lapClock
	outside  *rules.OutsideCalls
	approved sync.Map                   // the findings, as text, that a person has approved at an edit
	counted  map[string]agentcli.Tokens // of each hosted session's transcript, so far

	// pinnedHere says that this process made the pins. Older ones may not know
	// what a person has installed since.
	pinnedHere bool
}

func newExecutor(host *flow.Host, run, dir string, in Input, claim flow.Claim) *executor {
	needs := flow.Needs{Workspace: dir, Reach: in.Reach, Policy: in.policy(), Claim: claim, Commands: true}
	x := &executor{
		Environment: host.NewEnvironment(run, needs), spec: in, host: host, runs: host.Runs,
		copies: map[string]*machine.Copy{}, counted: map[string]agentcli.Tokens{},
	}
	x.AgentOutside = in.Hosted
	x.outside = rules.NewOutsideCalls(x.Checker, func() (*engine.Engine, error) { return host.Runs, nil }, engine.TopID(run), x.Lasting("calls"))
	return x
}

// copy returns the copy of the workspace that one role works in.
func (x *executor) copy(role string) *machine.Copy {
	if x.copies[role] == nil {
		x.copies[role] = x.Copy(x.Workspace, role)
		x.copies[role].Private = !x.spec.Hosted && !x.reachesOutside()
	}
	return x.copies[role]
}

// local makes a tool of a body that works on this machine, and is safe to run again.
func local[A, R any](body func(context.Context, A) (R, error)) engine.Tool {
	return engine.Tool{Class: engine.Local, Execute: engine.Func(func(ctx context.Context, a engine.Attempt, args A) (engine.Reply, error) {
		result, err := body(ctx, args)
		return engine.Reply{Value: result}, final(ctx, a, err)
	})}
}

// final makes a failure of an error from this machine, which will not fix by
// trying again. Only a call that was cut short is left for a resume to repeat.
func final(ctx context.Context, a engine.Attempt, err error) error {
	_, failure := errors.AsType[*engine.Failure](err)
	switch {
	case err == nil, failure, ctx.Err() != nil:
		return err
	case errors.Is(err, workspace.ErrTooLarge):
		return &engine.Failure{Code: codeBadInput, Message: err.Error()}
	}
	return &engine.Failure{Message: fmt.Sprintf("%s: %v", a.Call, err)}
}

// codeBadInput marks a call that failed over something that the user chose.
const codeBadInput = "bad_input"

// open opens the environment, and goes on with a lap that an earlier process left open.
func (x *executor) open(ctx context.Context) (func(engine.State), error) {
	if x.spec.Agent.Name == spec.Builtin { // better now than in mid-lap
		if err := config.CheckPinnedModel(x.spec.Spec, x.Env); err != nil {
			return nil, err
		}
	}
	release, err := x.Open(ctx)
	if err != nil {
		return nil, err
	}
	if err := x.loadState(); err != nil {
		release(engine.Interrupted) // which keeps the run's files
		return nil, err
	}
	return func(state engine.State) {
		x.lap.pause()
		release(state)
	}, nil
}

func (x *executor) loadState() (err error) {
	if err := x.outside.Load(); err != nil {
		return err
	}
	if err := x.restoreMarked(context.Background()); err != nil {
		return err
	}
	x.lap, err = openLapClock(x.Workspace, LapFile(x.Host, x.Run))
	return err
}
