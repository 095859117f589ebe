package lapwing

import (
	"context"
	"fmt"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/flow/config"
	"github.com/lapwing/lapwing/internal/flow/graph"
	"github.com/lapwing/lapwing/internal/flow/program"
	"github.com/lapwing/lapwing/internal/spec"
)

// A pinning gathers what a graph Uses, as it is when a run starts. No agent of
// that run can then change a later child's gate, sandbox or source.
type pinning struct {
	*session
	in     *graph.Input
	budget Budget
	grant  []string
}

// needs grants tools that work in the workspace's world.
func (p *pinning) needs(tools ...string) error {
	p.grant = append(p.grant, tools...)
	s, err := p.PlanSettings(p.Workspace, nil)
	if err != nil {
		return err
	}
	config.PinReach(&s, p.Host.Host)
	p.in.World = &program.World{Workspace: s.Dir, Project: s.Dir, Reach: s.Reach}
	return nil
}

// freeze gives the graph's world, if it has one, the frozen files that a plan would have under s, and its children the rules.
func (p *pinning) freeze(ctx context.Context, s spec.Spec) error {
	world := p.in.World
	if world == nil {
		return nil
	}
	if err := config.ProtectNotifyScripts(ctx, p.Host.Home, &s); err != nil {
		return err
	}
	world.KeepRules = true
	world.Protect = s.Protect
	world.Editable = s.Editable
	if len(p.in.Children) > 0 {
		p.in.Rules = s.Rules
	}
	return nil
}

func (p *pinning) child(which string, start engine.Start) error {
	key := graph.ChildKey(start.Flow, which)
	if _, taken := p.in.Children[key]; taken {
		return fmt.Errorf("two of its Uses are the %s %q; give each loop a Name, and list each plan once", start.Flow, which)
	} else if p.in.Children == nil {
		p.in.Children = map[string]graph.Child{}
	}
	for _, shared := range []engine.Dimension{engine.Time, engine.Cost} { // the graph's own limits stand in for the defaults
		if start.Budget[shared].Default {
			delete(start.Budget, shared)
		}
	}
	p.in.Children[key] = graph.Child{Start: start, Input: start.Input}
	return p.needs(start.Grant...)
}
