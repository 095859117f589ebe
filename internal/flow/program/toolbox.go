package program

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/lapwing/lapwing/internal/connect/agents"
	"github.com/lapwing/lapwing/internal/connect/model"
	"github.com/lapwing/lapwing/internal/connect/service"
	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/flow"
	"github.com/lapwing/lapwing/internal/machine/tools"
	"github.com/lapwing/lapwing/internal/policy"
	"github.com/lapwing/lapwing/internal/spec"
	"github.com/lapwing/lapwing/internal/text"
)

// Discover lists the tools that uses names, or all if it is nil.
func Discover(ctx context.Context, host *flow.Host, dir string, services map[string]spec.Service, uses []string) (service.Catalog, error) {
	return host.Services.DiscoverUsed(ctx, dir, services, uses)
}

// Policy returns what a run in w may not change. rules are its own, beside those of the runs above it.
func (w World) Policy(rules spec.Rules) policy.Policy {
	return policy.Policy{
		Protect: w.Protect, Editable: w.Editable, Hidden: w.Hidden, Rules: rules, Catalog: w.Catalog,
		Project: w.Project, InLap: !w.KeepRules, DryRun: w.DryRun,
	}
}

// Needs returns what a run in w asks of its host, if it has no rules and no claim of its own.
// grant holds the tools that it calls itself.
func (w World) Needs(grant []string) flow.Needs {
	commands := !w.DryRun && slices.Contains(grant, tools.Shell)
	return flow.Needs{Workspace: w.Workspace, Reach: w.Reach, Policy: w.Policy(spec.Rules{}), Commands: commands}
}

// ChangesFiles reports whether a run with this grant can change the workspace.
func ChangesFiles(grant []string) bool {
	return slices.Contains(grant, tools.Write) || slices.Contains(grant, tools.Shell)
}

// Toolbox returns the tools of a run in w, carried out in env. root is the
// folder from which it may load child plans, if any.
func (w World) Toolbox(host *flow.Host, env *flow.Environment, root string) engine.Toolbox {
	kit := tools.Kit{
		Environment: env.Environment, Run: env.Run, Hidden: w.Hidden, Guard: env, Project: w.Project,
		InstructionFiles: agents.InstructionFiles(),
	}
	all := kit.Tools()
	if w.NoCommands {
		all[tools.Shell] = engine.Plain(engine.Read, func(context.Context, any) (any, error) {
			return nil, errors.New("a preview runs no command where the sandbox is off")
		})
	}
	if w.DryRun { // what is not there cannot fire
		maps.DeleteFunc(all, func(_ string, tool engine.Tool) bool { return tool.Class != engine.Read })
	} else {
		maps.Copy(all, host.Services.Tools(w.Catalog))
		all[model.ToolName] = w.modelTool(env, streamTo(kit))
	}
	for name, tool := range all { // none has the workspace's path in its result, which a copy must not be given
		tool.Recalled = true
		all[name] = tool
	}
	all[ToolCheck] = w.checker(host.Cache, root)
	return env.Toolbox(all)
}

// streamTo shows the line that a model is writing.
func streamTo(kit tools.Kit) func(string) {
	var mu sync.Mutex
	var line string
	return func(more string) {
		mu.Lock()
		defer mu.Unlock()
		line = text.Tail(line+more, 400)
		if strings.TrimSpace(line) != "" {
			kit.Live(text.OneLine(kit.Secrets.Strike(text.LastLine(strings.TrimRight(line, "\n"))), 400))
		}
	}
}
