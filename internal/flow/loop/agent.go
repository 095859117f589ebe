package loop

import (
	"context"
	"encoding/json"
	"errors"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/lapwing/lapwing/internal/connect/agentcli"
	"github.com/lapwing/lapwing/internal/connect/agents"
	"github.com/lapwing/lapwing/internal/connect/gateway"
	"github.com/lapwing/lapwing/internal/connect/model/providers"
	"github.com/lapwing/lapwing/internal/connect/transcript"
	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/machine"
	"github.com/lapwing/lapwing/internal/machine/sandbox"
	"github.com/lapwing/lapwing/internal/spec"
	"github.com/lapwing/lapwing/internal/text"
)

const (
	wordsBytes  = 8 << 10
	errorsBytes = 2 << 10
)

// An agentResult is what came of one attempt at a job.
type agentResult struct {
	Work
	used  map[engine.Dimension]int64 // what the agent was able to report
	limit *engine.Retry              // it met a usage limit
	down  bool                       // it failed, and its provider is down

	metered engine.Usage       // what went through a command's gateway, where it may report more
	over    *engine.OverBudget // the gateway refused it a request
}

func (x *executor) runAgent(ctx context.Context, a engine.Attempt, job Job) (engine.Reply, error) {
	if err := x.lap.resume(ctx); err != nil {
		return engine.Reply{}, final(ctx, a, err)
	}
	if job.Choice.othersAreBack(a) {
		return engine.Reply{Value: Work{Ending: Unavailable, Notes: x.Secrets.Clean(x.reportDir(a).notes(job.Notes))}}, nil
	}
	undone, err := x.enforceInLap(ctx, a, job)
	if err != nil {
		return engine.Reply{}, final(ctx, a, err)
	}
	if undone != nil && undone.Stuck() {
		return engine.Reply{Value: Work{Ending: Exited, Exit: 1, Errors: "not started, since protected files could not be put back", Notes: job.Notes, Undone: undone}}, nil
	}
	s, err := x.attemptAgent(ctx, a, job)
	if err != nil {
		return engine.Reply{}, final(ctx, a, err)
	}
	s.Undone = undone
	// Nobody may come to finish this lap, and the next run must not pin its cheats.
	if s.Ending == Interrupted && !job.Review {
		g, err := x.enforceAcrossPauses(context.WithoutCancel(ctx), job.Protection.Pins)
		s.Enforced = err == nil
		if len(g.Violations) > 0 {
			s.Undone = &g
		}
	}
	reply, err := x.replyFor(a, job, s)
	if _, sleeps := errors.AsType[*engine.Retry](err); sleeps {
		x.lap.pause()
	}
	return reply, err
}

// recoverAgent closes a lap that a crash cut off. It counts, and is charged.
func (x *executor) recoverAgent(_ context.Context, a engine.Attempt) (engine.Reply, bool, error) {
	var job Job
	if err := json.Unmarshal(a.Args, &job); err != nil {
		return engine.Reply{}, false, err
	}
	reply, err := x.replyFor(a, job, agentResult{Work: Work{Ending: Interrupted}, metered: a.Reserved})
	return reply, true, err
}

// reportFolder holds the agents' report folders. A run that was left in mid-lap has one under this name.
const reportFolder = "desks"

func (x *executor) reportDir(a engine.Attempt) reportDir {
	return reportDir(x.Scratch(reportFolder, a.Key))
}

func (x *executor) attemptAgent(ctx context.Context, a engine.Attempt, job Job) (s agentResult, err error) {
	recorder := transcript.NewRecorder(x.runs.NewStream(a), x.Secrets)
	defer func() {
		if err := recorder.Close(); err != nil { // the work stands without it
			x.Warn(a, "The rest of this lap's transcript could not be kept: "+err.Error())
		}
	}()
	if x.spec.Hosted && !job.Review {
		return x.awaitSession(ctx, a, job, recorder)
	}
	dir := x.reportDir(a)
	agent := x.spec.agentFor(job)
	notes := dir.notes(job.Notes) // an attempt that met a usage limit may have added to them
	if _, err := x.Fresh(reportFolder); err != nil {
		return s, err
	}
	if err := dir.create(notes); err != nil {
		return s, err
	}
	role := machine.Role{Name: "agent", Writable: []string{string(dir)}, Hidden: job.Protection.Hidden, Env: append(dir.env(), "LAPWING_LAP="+strconv.Itoa(job.Lap))}
	open := x.Sandbox
	if job.Review {
		role.Name = "reviewer"
		copied := x.copy(role.Name)
		if err := copied.Lay(ctx, job.Tree); err != nil {
			return s, err
		}
		open = copied.Sandbox
	}
	var p *hookServer
	if cli := agents.Lookup(agent.Name); cli != nil && agent.Cmd == "" && !x.spec.Rules.Empty() {
		p = &hookServer{executor: x, record: a.Remark, decided: job.Decided}
		defer p.report(&s.Work)
		if !cli.Converses() {
			stop, err := p.serve(ctx, cli.Hook, &role)
			if err != nil {
				return s, err
			}
			defer stop()
		}
	}
	box, err := x.connect(ctx, a, job, agentcli.ConnectOptions{Role: role, Open: open})
	if err != nil {
		return s, err
	}
	defer box.Close()
	x.Warn(a, box.Access.Weaker...)

	limited, cancel := context.WithTimeout(ctx, x.lapLimit(a))
	defer cancel()
	began := time.Now()
	var exit sandbox.Exit
	if agent.Cmd != "" {
		s, exit, err = x.runCommand(limited, box, agent, a, job, recorder)
	} else {
		s, exit, err = x.runCLI(limited, box, agent, a, job, p, recorder)
	}
	if err != nil && limited.Err() == nil {
		return s, err
	}
	s.Ending = Exited
	s.Exit = exit.Code
	s.Strays = exit.Strays
	s.Millis = time.Since(began).Milliseconds()
	s.Refused = box.Refused()
	s.Exceeded = box.Exceeded()
	switch stopped := exit.Stopped || err != nil; {
	case stopped && ctx.Err() != nil:
		s.Ending = Interrupted
	case s.over != nil:
		s.Ending = OutOfBudget
		s.Need = s.over.Need
	case stopped:
		s.Ending = TimedOut
	}
	return s, nil
}

func (x *executor) lapLimit(a engine.Attempt) time.Duration {
	return time.Duration(min(x.spec.LapTime.Milliseconds(), a.Left[engine.Time])) * time.Millisecond
}

// connect opens the sandbox of a job's agent, and its gateway to models.
func (x *executor) connect(ctx context.Context, a engine.Attempt, job Job, o agentcli.ConnectOptions) (*agentcli.Connection, error) {
	agent := x.spec.agentFor(job)
	o.Meter = a.Meter
	o.Facts = providers.AgentFacts(x.spec.Models, x.Env, agent.Name, func(sentences ...string) { x.Warn(a, sentences...) })
	if cli, err := agents.Find(agent.Name, x.Env); err == nil && agent.Cmd == "" {
		return cli.Connect(ctx, x.Environment.Environment, cliJob(cli, agent, job), o)
	}

	if agent.Model != "" {
		o.Role.Env = append(o.Role.Env, "LAPWING_MODEL="+agent.Model)
	}
	var named []agentcli.Agent
	for _, word := range text.ShellWords(agent.Cmd, x.Env) {
		cli, err := agents.Find(filepath.Base(word), x.Env)
		if err == nil && !slices.ContainsFunc(named, func(other agentcli.Agent) bool { return other.Name == cli.Name }) {
			named = append(named, cli)
		}
	}
	return agentcli.ConnectCommand(ctx, x.Environment.Environment, named, o)
}

func (x *executor) runCommand(ctx context.Context, box *agentcli.Connection, agent spec.Agent, a engine.Attempt, job Job, recorder *transcript.Recorder) (agentResult, sandbox.Exit, error) {
	words := &text.Last{Max: wordsBytes}
	errors := &text.Last{Max: errorsBytes}
	stdout, stderr := recordLines(x.lines(words), recorder), recordLines(x.lines(errors), recorder)
	c := box.Command(sandbox.Shell(agent.Cmd)...)
	c.Stdin = []byte(job.Prompt)
	c.Stdout = stdout
	c.Stderr = stderr
	exit, err := box.Run(ctx, c, string(x.reportDir(a)))
	stdout.Flush()
	stderr.Flush()
	spend := box.Close()
	if spend.Unsaved != "" {
		x.Warn(a, spend.Unsaved)
	}
	failed := exit.Code != 0 && !exit.Stopped
	if advice := box.StandInAdvice(); advice != "" && failed && spend == (gateway.Spend{}) {
		x.Warn(a, advice)
	}
	return agentResult{
		Work:    Work{Words: words.String(), Errors: errors.String()},
		metered: engine.Usage{engine.Tokens: spend.Tokens.Total(), engine.Cost: spend.Cost},
		over:    spend.Refused,
		down:    failed && spend.Last.IsOutage(),
	}, exit, err
}

func (x *executor) lines(into *text.Last) *text.Lines {
	return &text.Lines{Secrets: x.Secrets, Each: func(line string) {
		into.Add(line)
		x.Live(line)
	}}
}

// recordLines has each line go into the transcript too.
func recordLines(lines *text.Lines, recorder *transcript.Recorder) *text.Lines {
	each := lines.Each
	lines.Each = func(line string) {
		each(line)
		recorder.Add(transcript.Entry{Kind: transcript.Output, Text: line})
	}
	return lines
}
