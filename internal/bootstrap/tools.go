package bootstrap

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/harness"
	"github.com/lapwing/lapwing/internal/library"
	"github.com/lapwing/lapwing/internal/program"
)

// A kit holds the bodies of one run's calls.
type kit struct {
	Input
	run     string
	grant   []string
	host    *harness.Host
	harness *harness.Harness
	library library.Library
}

// Flow returns the bootstrap, with its calls carried out on host.
func Flow(host *harness.Host) engine.Flow {
	return engine.Flow{Version: version, Run: play, Tools: func(run string, start engine.Start) (engine.Toolbox, error) {
		k := kit{run: run, grant: start.Grant, host: host}
		err := json.Unmarshal(start.Input, &k.Input)
		k.harness, k.library = host.Harness(run, k.Workspace, k.Reach), Library(host, k.Project)
		// It hands the rest of its grant on, and calls none of it.
		toolbox := k.Toolbox(host, run, nil, "")
		toolbox.Tools = map[string]engine.Tool{
			program.ToolSurvey: local(k.survey), program.ToolReady: local(k.pin),
			program.ToolLay: local(k.lay), program.ToolReread: local(k.reread),
		}
		if start.Parent == "" {
			k.Claim(&toolbox, host, run)
		}
		return toolbox, err
	}}
}

// Library returns the library of the workspace dir.
func Library(host *harness.Host, dir string) library.Library {
	return library.Library{Dir: dir, Private: host.Harness("", dir, harness.Reach{}).Note("library")}
}

// local makes a tool of a body that is safe to run again, and whose errors are final.
func local[A, R any](body func(context.Context, A) (R, error)) engine.Tool {
	return engine.Tool{Class: engine.Local, Execute: engine.Func(func(ctx context.Context, _ engine.Attempt, args A) (engine.Reply, error) {
		result, err := body(ctx, args)
		if _, failure := errors.AsType[*engine.Failure](err); err != nil && !failure && ctx.Err() == nil {
			err = &engine.Failure{Message: err.Error()}
		}
		return engine.Reply{Value: result}, err
	})}
}
