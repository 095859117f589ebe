package flow

import (
	"context"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/files"
	"github.com/lapwing/lapwing/internal/machine"
	"github.com/lapwing/lapwing/internal/machine/workspace"
	"github.com/lapwing/lapwing/internal/policy"
	"github.com/lapwing/lapwing/internal/policy/rules"
	"github.com/lapwing/lapwing/internal/spec"
	"github.com/lapwing/lapwing/internal/text"
)

// A Claim says how a run keeps others out of its workspace.
type Claim int

const (
	// NoClaim is for a run that only reads, or that works under the claim of a run above it.
	NoClaim Claim = iota
	// Own makes the run the workspace's one owner. It is refused if there is another.
	Own
	// TakeTurns is for the loops of a plan or a graph. They work under its claim, one at a time.
	TakeTurns
)

// Needs are what a run asks of its host.
type Needs struct {
	Workspace string
	Reach     spec.Reach
	Policy    policy.Policy
	Claim     Claim
	// Commands says that the run starts commands itself, and so needs a sandbox.
	Commands bool
}

// An Environment is all that one run has of its host: sandboxes, the claim on its workspace,
// its policy and what enforces that. A flow builds it once, and gives it to each of its tools.
type Environment struct {
	*machine.Environment
	Run    string
	Policy policy.Policy
	// Checker judges by the policy's rules.
	Checker *rules.Checker
	// RunGuard keeps the file and shell tools from frozen files. Open sets it.
	*policy.RunGuard
	// Workspace is set by Open, for a run that has a claim or runs commands.
	Workspace *workspace.Workspace

	host   *Host
	needs  Needs
	warned sync.Map // the sentences that Warn has said
}

// NewEnvironment returns the environment of a run. It starts nothing: that is for Open.
func (h *Host) NewEnvironment(run string, needs Needs) *Environment {
	env := h.Environment(run, needs.Workspace, needs.Reach)
	return &Environment{Environment: env, Run: run, Policy: needs.Policy, Checker: h.checker(run, needs.Policy, env), host: h, needs: needs}
}

// Toolbox returns a toolbox that opens the environment, and puts calls to the policy's rules.
func (e *Environment) Toolbox(tools map[string]engine.Tool) engine.Toolbox {
	toolbox := engine.Toolbox{Tools: tools, Open: e.Open}
	if !e.Policy.Rules.Empty() {
		toolbox.Rule = e.Checker.Rule
		toolbox.Observe = e.Checker.Observe
		toolbox.CopyRule = func() engine.RuleCopy {
			checker := e.host.checker(e.Run, e.Policy, e.Environment)
			checker.Hidden = e.Checker.Hidden
			return engine.RuleCopy{Rule: checker.Rule, Observe: checker.Observe, Close: checker.Close}
		}
	}
	return toolbox
}

// Open claims the workspace, and cleans up after a process that was killed there.
// release is called with the state in which the run stops.
func (e *Environment) Open(ctx context.Context) (release func(engine.State), err error) {
	shared := e.host.workspaces.join(e.Home, e.Dir)
	leave := func() { e.host.workspaces.leave(e.Dir) }
	unclaim, err := e.claim(ctx, shared)
	if err != nil {
		leave()
		return nil, err
	}
	if err := e.cleanUp(shared); err != nil {
		unclaim()
		leave()
		return nil, err
	}
	e.RunGuard = shared.guard.For(e.Policy, e.Environment)
	releasePrograms, err := e.holdPrograms()
	if err != nil {
		unclaim()
		leave()
		return nil, err
	}
	return func(state engine.State) {
		releasePrograms()
		e.Checker.Close()
		e.Release(state)
		unclaim()
		leave()
	}, nil
}

// holdPrograms keeps the run's servers from starting with an edit that its agents have made.
func (e *Environment) holdPrograms() (release func(), err error) {
	if e.Workspace == nil { // the run can change no file
		return func() {}, nil
	}
	programs := e.Policy.ServerPrograms()
	letGo, err := e.host.Services.HoldPrograms(e.Policy.Project, programs, files.Within(e.Dir, e.Policy.Project))
	return func() { letGo(len(programs) > 0 && e.treeHasOpenLap()) }, err
}

// treeHasOpenLap reports whether a loop in the run's tree has yet to put frozen files back. Each such loop has a loop.LapFile.
func (e *Environment) treeHasOpenLap() bool {
	entries, _ := os.ReadDir(e.Lasting("")) // most trees have no such folder
	return slices.ContainsFunc(entries, func(entry os.DirEntry) bool { return strings.HasPrefix(entry.Name(), "lap") })
}

func (e *Environment) claim(ctx context.Context, shared *sharedWorkspace) (unclaim func(), err error) {
	if e.needs.Claim != NoClaim || e.needs.Commands {
		if e.Workspace, err = workspace.Open(e.Home, e.Dir); err != nil {
			return nil, err
		}
	}
	switch e.needs.Claim {
	case Own:
		return e.Workspace.Claim(e.Run)
	case TakeTurns:
		select {
		case shared.turn <- struct{}{}:
			return func() { <-shared.turn }, nil
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
	return func() {}, nil
}

func (e *Environment) cleanUp(shared *sharedWorkspace) error {
	if e.needs.Claim == Own {
		undone, err := shared.guard.Recover()
		if err != nil {
			return err
		}
		if len(undone) > 0 {
			e.Live("put back the protected " + text.OneLine(text.Some(undone, len(undone), 5), 400))
		}
	}
	return e.Environment.Open(e.needs.Commands)
}

// sharedWorkspaces holds, by folder, what the open runs of one workspace share.
type sharedWorkspaces struct {
	mu   sync.Mutex
	open map[string]*sharedWorkspace
}

type sharedWorkspace struct {
	runs  int
	guard *policy.Guard
	turn  chan struct{} // full while a run that takes turns has the workspace
}

func (s *sharedWorkspaces) join(home, dir string) *sharedWorkspace {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.open == nil {
		s.open = map[string]*sharedWorkspace{}
	}
	if s.open[dir] == nil {
		s.open[dir] = &sharedWorkspace{guard: policy.NewGuard(home, dir), turn: make(chan struct{}, 1)}
	}
	s.open[dir].runs++
	return s.open[dir]
}

func (s *sharedWorkspaces) leave(dir string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.open[dir].runs--
	if s.open[dir].runs == 0 {
		delete(s.open, dir)
	}
}
