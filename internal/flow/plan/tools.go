package plan

import (
	"context"
	"encoding/json"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/files"
	"github.com/lapwing/lapwing/internal/flow"
	"github.com/lapwing/lapwing/internal/flow/config"
	"github.com/lapwing/lapwing/internal/flow/loop"
	"github.com/lapwing/lapwing/internal/flow/program"
	"github.com/lapwing/lapwing/internal/machine/state"
)

// toolLoop readies a loop: it reads the options as a spec, and chooses the agent.
const toolLoop = "plan.loop"

// Flow returns plans, with their calls carried out on host.
func Flow(host *flow.Host) engine.Flow {
	trees := &openTrees{}
	return engine.Flow{Version: version, BulkAfter: bulkAfter, Run: play, Migrate: migrate, Tools: func(run string, start engine.Start) (engine.Toolbox, error) {
		in, err := InputOf(start)
		p := in.Program
		p.World, p.Root = p.At(host, start.Grant, p.Root)
		needs := p.Needs(start.Grant)
		needs.Policy = p.Policy(p.Rules)
		if program.ChangesFiles(start.Grant) && start.Parent == "" && !p.DryRun {
			needs.Claim = flow.Own
		}
		env := host.NewEnvironment(run, needs)
		toolbox := p.Toolbox(host, env, p.Root)
		refuseRoundedIntegers(toolbox.Tools, p.Catalog)
		others := &otherRuns{host: host, run: run, start: start, scope: p.OnceScope}
		others, toolbox.Open = trees.join(others, p, toolbox.Open)
		toolbox.Tools[program.ToolChance] = chanceTool()
		toolbox.Tools[program.ToolCache] = cacheIn(state.Folder(host.Home).Cache(), others)
		toolbox.Tools[program.ToolCopy] = CopyTool(host, run, p.World)
		toolbox.Tools[toolLoop] = readyLoop(host, p)
		if p.Jobs > 0 {
			settings, _ := Settings(p.World) // the first loop says what is wrong
			maps.Copy(toolbox.Tools, loop.PlanTools(host, env, settings))
		}
		if !p.Rules.Empty() {
			judge := &changeJudge{env: env, inherited: p.Rules.Inherited}
			if judge.inherited {
				toolbox.Open = judge.notingGaps(toolbox.Open)
			}
			toolbox.Tools[program.ToolJudge] = engine.Plain(engine.Read, judge.judge)
			toolbox.Observe = judge.observe
		}
		return toolbox, err
	}}
}

// chanceTool draws the same numbers after a preview as in it, but tells the time afresh.
func chanceTool() engine.Tool {
	tool := engine.Plain(engine.Read, chance)
	tool.Reusable = func(op json.RawMessage) bool { return string(op) == `"random"` }
	tool.Recalled = true
	return tool
}

func chance(_ context.Context, op string) (any, error) {
	if op == "now" {
		return time.Now().UnixMilli(), nil
	}
	return rand.Float64(), nil
}

// cached is a question's digest, and its answer if that is to be kept.
type cached struct {
	Key    string `json:"key"`
	Answer string `json:"answer,omitempty"`
	// Once, in their place, asks what other runs have done for an identity.
	Once string `json:"once,omitempty"`
}

// cacheIn keeps answers as files, which may be deleted at any time. A cache that
// cannot be read or written is only an empty one.
func cacheIn(dir string, others *otherRuns) engine.Tool {
	return engine.Plain(engine.Local, func(ctx context.Context, c cached) (any, error) {
		if c.Once != "" {
			return others.find(ctx, c.Once)
		}
		path := filepath.Join(dir, c.Key[:2], c.Key)
		if c.Answer == "" {
			answer, _ := os.ReadFile(path)
			return string(answer), nil
		}
		_ = files.Write(path, []byte(c.Answer), 0o600)
		return nil, nil
	})
}

func readyLoop(host *flow.Host, p program.Program) engine.Tool {
	return engine.Plain(engine.Read, func(ctx context.Context, options json.RawMessage) (Prepared, error) {
		settings, err := Settings(p.World)
		if err != nil {
			return Prepared{}, err
		}
		s, err := config.ForChildLoop(settings, options)
		if err != nil {
			return Prepared{}, err
		}
		if p.Jobs > 0 { // its worktree is new
			s.Setup = settings.Setup
		}
		start, err := loop.Start(ctx, host, s, p.Workspace)
		return Prepared{start, start.Input}, err
	})
}
