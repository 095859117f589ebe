package loop

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/gate"
	"github.com/lapwing/lapwing/internal/sandbox"
	"github.com/lapwing/lapwing/internal/spec"
	"github.com/lapwing/lapwing/internal/text"
	"github.com/lapwing/lapwing/internal/workspace"
)

const (
	toolAgent    = "loop.agent"
	toolGate     = "loop.gate"
	toolSnapshot = "loop.snapshot"
	toolRestore  = "loop.restore"
)

var grant = []string{toolAgent, toolGate, toolSnapshot, toolRestore}

// A Host is the machine that loops run on.
type Host struct {
	Home string   // Lapwing's state folder
	Env  []string // what agents and gates inherit
	// Live, if set, sees each line that an agent or a gate prints, made safe to show.
	Live func(line string)
}

// Flow returns the loop, with its calls carried out on h.
func (h Host) Flow() engine.Flow { return engine.Flow{Version: version, Run: play, Tools: h.toolbox} }

// A bench is one run's place of work: the bodies of its calls, and what they share.
type bench struct {
	Host
	run       string
	start     engine.Start
	spec      spec.Spec
	workspace *workspace.Workspace
	secrets   *text.Secrets
}

func (h Host) toolbox(run string, start engine.Start) (engine.Toolbox, error) {
	if h.Live == nil {
		h.Live = func(string) {}
	}
	b := &bench{Host: h, run: run, start: start}
	return engine.Toolbox{Open: b.open, Tools: map[string]engine.Tool{
		toolAgent:    {Class: engine.Local, Execute: local(b.runAgent), Lookup: b.recoverAgent},
		toolGate:     {Class: engine.Local, Execute: local(b.runGate)},
		toolSnapshot: {Class: engine.Local, Execute: local(b.snapshot)},
		toolRestore:  {Class: engine.Local, Execute: local(b.restore)},
	}}, json.Unmarshal(start.Input, &b.spec)
}

// local wraps a body whose errors come from this machine, and will not mend by
// trying again. Only one that was cut short is left for a resume to repeat.
func local[A any](body func(context.Context, engine.Attempt, A) (engine.Reply, error)) func(context.Context, engine.Attempt) (engine.Reply, error) {
	return engine.Func(func(ctx context.Context, a engine.Attempt, args A) (engine.Reply, error) {
		reply, err := body(ctx, a, args)
		_, retry := errors.AsType[*engine.Retry](err)
		switch {
		case err == nil, retry, ctx.Err() != nil, engine.FailureCode(err) != "":
		case errors.Is(err, workspace.ErrTooLarge):
			err = &engine.Failure{Code: codeBadInput, Message: err.Error()}
		default:
			err = &engine.Failure{Message: fmt.Sprintf("%s: %v", a.Call, err)}
		}
		return reply, err
	})
}

// codeBadInput marks a call that failed over something that the user chose.
const codeBadInput = "bad_input"

// open claims the workspace, and ends whatever a crashed owner left running.
func (b *bench) open() (release func(engine.State), err error) {
	if b.workspace, err = workspace.Open(b.Home, b.start.Workspace); err != nil {
		return nil, err
	}
	if _, err := os.Stat(b.workspace.Dir()); err != nil {
		return nil, fmt.Errorf("workspace missing: %w", err)
	}
	unclaim := func() {}
	if b.start.Parent == "" { // a child works under its parent's claim
		if unclaim, err = b.workspace.Claim(b.run); err != nil {
			return nil, err
		}
	}
	if _, err := sandbox.Sweep(b.start.Seed); err != nil {
		unclaim()
		return nil, err
	}
	b.secrets = text.SecretsIn(slices.Concat(b.Env, dotenv(b.workspace.Dir())))
	return func(state engine.State) {
		if state != engine.Interrupted { // then its report may not be in the journal yet
			_ = os.RemoveAll(b.scratch())
		}
		unclaim()
	}, nil
}

// scratch is a folder of the run's own, which lasts through a crash.
func (b *bench) scratch() string { return filepath.Join(b.Home, "scratch", b.start.Seed) }

// command is a script to run in the workspace, on behalf of a lap.
func (b *bench) command(script string, lap int, env ...string) sandbox.Command {
	return sandbox.Command{
		Args: sandbox.Shell(script), Dir: b.workspace.Dir(), Mark: b.start.Seed,
		Env: slices.Concat(inherited(b.Env), []string{"PWD=" + b.workspace.Dir(), "LAPWING_RUN=" + b.run, "LAPWING_LAP=" + strconv.Itoa(lap)}, env),
	}
}

type gateArgs struct {
	Lap int `json:"lap"`
}

func (b *bench) runGate(ctx context.Context, _ engine.Attempt, args gateArgs) (engine.Reply, error) {
	host := gate.Host{Secrets: b.secrets, Live: b.Live}
	host.Shell = func(ctx context.Context, script string, env []string, out io.Writer) (sandbox.Exit, error) {
		c := b.command(script, args.Lap, env...)
		c.Stdout, c.Stderr = out, out
		return sandbox.Run(ctx, c)
	}
	result, err := gate.Run(ctx, host, b.spec.Until)
	return engine.Reply{Value: result}, err
}
