package loop

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/lapwing/lapwing/internal/connect/agentcli"
	"github.com/lapwing/lapwing/internal/connect/agents"
	"github.com/lapwing/lapwing/internal/connect/hook"
	"github.com/lapwing/lapwing/internal/connect/model"
	"github.com/lapwing/lapwing/internal/connect/model/providers"
	"github.com/lapwing/lapwing/internal/connect/transcript"
	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/machine/sandbox"
	"github.com/lapwing/lapwing/internal/spec"
	"github.com/lapwing/lapwing/internal/text"
)

// A usage limit is slept through until just after its reset or, if that is
// unknown or already past, for a while.
const (
	resetMargin  = 5 * time.Second
	unknownReset = 20 * time.Minute
)

func cliJob(cli agentcli.Agent, agent spec.Agent, job Job) agentcli.Job {
	return agentcli.Job{Prompt: job.Prompt, Model: strings.TrimPrefix(agent.Model, cli.Provider+"/"), ReadOnly: job.Review}
}

func (x *executor) runCLI(ctx context.Context, box *agentcli.Connection, agent spec.Agent, a engine.Attempt, job Job, p *hookServer, recorder *transcript.Recorder) (agentResult, sandbox.Exit, error) {
	cli, err := agents.Find(agent.Name, x.Env)
	if err != nil { // it was there when the run began
		return agentResult{Work: Work{Errors: err.Error()}}, sandbox.Exit{Code: exitNotFound}, nil
	}
	j := cliJob(cli, agent, job)
	j.Scratch = string(x.reportDir(a))
	if left := a.Left[engine.Cost]; left != engine.Unlimited {
		j.MaxCostUSD = float64(left) / engine.Dollar
	}
	if p != nil {
		j.Hook, j.HookTimeout = p.command, hook.Timeout
		j.Rules = p
	}
	j.Transcript = recorder.Add
	r, err := box.Work(ctx, cli, j)
	x.Warn(a, r.Warnings...)
	s := agentResult{used: x.meter(cli.CLI, r), over: r.OverBudget, Work: Work{
		Words: text.Tail(r.Text, wordsBytes), Errors: text.Head(r.Message, errorsBytes), Fatal: r.Fault == agentcli.FaultLogin,
	}}
	if p != nil && r.Commands > 0 && !p.called.Load() && !r.Exit.Stopped {
		s.Unhooked, s.Fatal = true, true
		s.Errors = cli.Title + " asked for commands without calling Lapwing's hook, so the rules were not applied to them. Look for a setting or a managed policy that turns hooks off."
	}
	if r.BrokenRule != "" {
		s.Unhooked, s.Fatal = true, true
		s.Errors = "The agent made a call without asking, against the rule " + r.BrokenRule + ". Set it to ask for permission, or use another agent."
	}
	if r.Fault != agentcli.FaultNone {
		r.Exit.Code = cmp.Or(r.Exit.Code, 1)
	}
	s.down = r.Fault == agentcli.FaultTransient
	if r.Fault == agentcli.FaultLimit {
		s.limit = usageLimit(r.Message, unknownReset)
		if r.Reset.After(time.Now()) {
			s.limit.After = time.Until(r.Reset) + resetMargin
		}
	}
	return s, r.Exit, err
}

// meter returns what is known of a CLI's tokens and cost.
func (x *executor) meter(cli *agentcli.CLI, r agentcli.Result) map[engine.Dimension]int64 {
	used := map[engine.Dimension]int64{}
	if r.HasTokens {
		used[engine.Tokens] = r.Tokens.Total()
	}
	if r.HasCost {
		used[engine.Cost] = int64(r.CostUSD * engine.Dollar)
	} else if price := providers.FactsOf(x.spec.Models, cliModel(cli, r.Model)).Price; price != nil && r.HasTokens {
		priced := model.Cost(*price, model.Usage{Input: r.Tokens.Input, CacheRead: r.Tokens.CachedInput, Output: r.Tokens.Output})
		// CostUSD is what the gateway saw. The agent can write its transcript, and name a cheaper model there.
		used[engine.Cost] = max(priced, int64(r.CostUSD*engine.Dollar))
	}
	return used
}

// cliModel is the name under which a CLI's model is priced.
func cliModel(cli *agentcli.CLI, name string) string {
	if cli.Provider != "" && name != "" {
		return cli.Provider + "/" + name
	}
	return model.CLIModel(cli.Name, name)
}

func usageLimit(message string, wait time.Duration) *engine.Retry {
	return &engine.Retry{Message: "the agent met a usage limit: " + text.OneLine(message, 200), After: wait, Park: true}
}
