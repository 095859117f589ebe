package plan

import (
	"context"
	"encoding/json"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/google/renameio/v2"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/harness"
	"github.com/lapwing/lapwing/internal/loop"
	"github.com/lapwing/lapwing/internal/program"
	"github.com/lapwing/lapwing/internal/tools"
)

// toolLoop readies a loop: it reads the options as a spec, and chooses the agent.
const toolLoop = "plan.loop"

// Flow returns plans, with their calls carried out on host.
func Flow(host *harness.Host) engine.Flow {
	return engine.Flow{Version: version, Run: play, Tools: func(run string, start engine.Start) (engine.Toolbox, error) {
		var p program.Program
		err := json.Unmarshal(start.Input, &p)
		p.World, p.Root = p.At(host, start.Grant, p.Root)
		toolbox := p.Toolbox(host, run, start.Grant, p.Root)
		toolbox.Tools[program.ToolChance] = engine.Tool{Class: engine.Read, Execute: engine.Func(chance)}
		toolbox.Tools[program.ToolCache] = engine.Tool{Class: engine.Local, Execute: engine.Func(cacheIn(filepath.Join(host.Home, "cache")))}
		toolbox.Tools[toolLoop] = engine.Tool{Class: engine.Read, Execute: engine.Func(readyLoop(host, p.World))}
		if !p.Rules.Empty() {
			oversee(&toolbox, host.Harness(run, p.Workspace, p.Reach), p)
		}
		if changes(start.Grant) && start.Parent == "" && !p.DryRun {
			p.Claim(&toolbox, host, run)
		}
		return toolbox, err
	}}
}

// changes reports whether a grant can change the workspace.
func changes(grant []string) bool {
	return slices.Contains(grant, tools.Write) || slices.Contains(grant, tools.Shell)
}

func chance(_ context.Context, _ engine.Attempt, op string) (engine.Reply, error) {
	if op == "now" {
		return engine.Reply{Value: time.Now().UnixMilli()}, nil
	}
	return engine.Reply{Value: rand.Float64()}, nil
}

// cached is a question's digest, and its answer if that is to be kept.
type cached struct {
	Key    string `json:"key"`
	Answer string `json:"answer,omitempty"`
}

// cacheIn keeps answers as files, which may be deleted at any time. A cache that
// cannot be read or written is only an empty one.
func cacheIn(dir string) func(context.Context, engine.Attempt, cached) (engine.Reply, error) {
	return func(_ context.Context, _ engine.Attempt, c cached) (engine.Reply, error) {
		path := filepath.Join(dir, c.Key[:2], c.Key)
		if c.Answer == "" {
			answer, _ := os.ReadFile(path)
			return engine.Reply{Value: string(answer)}, nil
		}
		if os.MkdirAll(filepath.Dir(path), 0o700) == nil {
			_ = renameio.WriteFile(path, []byte(c.Answer), 0o600, renameio.WithTempDir(dir))
		}
		return engine.Reply{}, nil
	}
}

func readyLoop(host *harness.Host, w program.World) func(context.Context, engine.Attempt, json.RawMessage) (engine.Reply, error) {
	return func(ctx context.Context, _ engine.Attempt, options json.RawMessage) (engine.Reply, error) {
		var start engine.Start
		s, err := Settings(w)
		if err == nil {
			s, err = s.Loop(options)
		}
		if err == nil {
			start, err = loop.Start(ctx, host, s, w.Workspace)
		}
		if err != nil {
			return engine.Reply{}, &engine.Failure{Message: err.Error()}
		}
		return engine.Reply{Value: Prepared{start, start.Input}}, nil
	}
}
