package agent

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/lapwing/lapwing/internal/agentcli"
	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/harness"
	"github.com/lapwing/lapwing/internal/model"
	"github.com/lapwing/lapwing/internal/text"
	"github.com/lapwing/lapwing/internal/tools"
)

// Flow returns the agent, with its calls carried out on host.
func Flow(host *harness.Host) engine.Flow {
	return engine.Flow{Version: version, Run: play, Tools: func(run string, start engine.Start) (engine.Toolbox, error) {
		var in Input
		err := json.Unmarshal(start.Input, &in)
		kit := tools.Kit{Harness: host.Harness(run, in.Workspace, in.Reach), Run: run, Hidden: in.Hidden, Project: in.Project}
		all := kit.Tools()
		all[model.ToolName] = model.Host{Env: host.Env, CLI: cliModel(kit)}.Tool(streamTo(kit))
		return engine.Toolbox{Tools: all, Open: func() (func(engine.State), error) { return kit.Release, kit.Open() }}, err
	}}
}

// streamTo shows the line that the model is writing. A run has one reply under way at a time.
func streamTo(kit tools.Kit) func(string) {
	var line string
	return func(more string) {
		if line = text.Tail(line+more, 400); strings.TrimSpace(line) != "" {
			kit.Live(text.OneLine(kit.Secrets.Strike(line[strings.LastIndexByte(strings.TrimRight(line, "\n"), '\n')+1:]), 400))
		}
	}
}

// cliModel runs an agent CLI as a model, with no means to change anything.
func cliModel(kit tools.Kit) func(ctx context.Context, name, model, prompt string) (agentcli.Result, error) {
	return func(ctx context.Context, name, model, prompt string) (agentcli.Result, error) {
		cli, err := agentcli.Find(name, kit.Env)
		if err != nil {
			return agentcli.Result{}, err
		}
		scratch, err := kit.Fresh("cli")
		if err != nil {
			return agentcli.Result{}, err
		}
		room, err := kit.Room(kit.WithLogin(harness.Role{Name: "model", Writable: []string{scratch}, Hidden: kit.Hidden}, cli))
		if err != nil {
			return agentcli.Result{}, err
		}
		defer room.Close()
		return cli.Work(ctx, kit.Job(room, agentcli.Job{Prompt: prompt, Model: model, ReadOnly: true, Scratch: scratch}))
	}
}
