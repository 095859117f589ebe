package loop

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/lapwing/lapwing/internal/agentcli"
	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/harness"
	"github.com/lapwing/lapwing/internal/sandbox"
	"github.com/lapwing/lapwing/internal/spec"
	"github.com/lapwing/lapwing/internal/text"
)

const (
	wordsBytes  = 8 << 10
	errorsBytes = 2 << 10
)

// A shift is one attempt at a job.
type shift struct {
	Work
	used  map[engine.Dimension]int64 // what the agent was able to report
	limit *engine.Retry              // it met a usage limit
}

func (b *bench) runAgent(ctx context.Context, a engine.Attempt, job Job) (engine.Reply, error) {
	b.taken, b.guarded = "", ""
	s, err := b.shift(ctx, a, job)
	if err = errors.Join(err, b.comeBack()); err != nil {
		return engine.Reply{}, final(ctx, a, err)
	}
	// Nobody may come to finish this lap, and the next run must not pin its cheats.
	if s.Ending == Interrupted {
		g, err := b.guard(context.WithoutCancel(ctx), guardArgs{Pins: job.Pinned.Pins})
		if s.Guarded = err == nil; len(g.Violations) > 0 {
			s.Undone = &g
		}
	}
	return b.account(a, job, s)
}

// recoverAgent closes a lap that a crash cut off. It counts, and is charged.
func (b *bench) recoverAgent(_ context.Context, a engine.Attempt) (engine.Reply, bool, error) {
	var job Job
	if err := json.Unmarshal(a.Args, &job); err != nil {
		return engine.Reply{}, false, err
	}
	reply, err := b.account(a, job, shift{Work: Work{Ending: Interrupted, Recovered: b.recovered}})
	b.recovered = ""
	return reply, true, err
}

func (b *bench) desk(a engine.Attempt) desk { return desk(b.Scratch("desks", a.Key)) }

func (b *bench) shift(ctx context.Context, a engine.Attempt, job Job) (s shift, err error) {
	if b.spec.Hosted && !job.Review {
		return b.sit(ctx, a, job)
	}
	desk, agent := b.desk(a), b.spec.agentFor(job)
	notes := desk.notes(job.Notes) // an attempt that met a usage limit may have added to them
	if _, err = b.Fresh("desks"); err == nil {
		err = desk.lay(notes)
	}
	role := harness.Role{Name: "agent", Writable: []string{string(desk)}, Hidden: job.Pinned.Hidden, Env: append(desk.env(), "LAPWING_LAP="+strconv.Itoa(job.Lap))}
	if job.Review && err == nil {
		role.Name, err = "reviewer", b.stepAside(ctx)
	}
	if err != nil {
		return s, err
	}
	var p *porter
	if agent.Cmd == "" && !b.spec.Rules.Empty() {
		var stop func()
		if p, stop, err = b.post(ctx, job, &role); err != nil {
			return s, err
		}
		defer p.report(&s.Work)
		defer stop()
	}
	room, err := b.Room(b.withNeeds(role, agent))
	if err != nil {
		return s, err
	}
	defer room.Close()

	limited, cancel := context.WithTimeout(ctx, b.lapLimit(a))
	defer cancel()
	began := time.Now()
	var exit sandbox.Exit
	if agent.Cmd != "" {
		s, exit, err = b.runCommand(limited, room, agent, job)
	} else {
		s, exit, err = b.runCLI(limited, room, agent, a, job, p)
	}
	if err != nil && limited.Err() == nil {
		return s, err
	}
	s.Ending, s.Exit, s.Strays, s.Millis, s.Refused = Exited, exit.Code, exit.Strays, time.Since(began).Milliseconds(), room.Refused()
	if exit.Stopped || err != nil {
		if s.Ending = TimedOut; ctx.Err() != nil {
			s.Ending = Interrupted
		}
	}
	return s, nil
}

func (b *bench) lapLimit(a engine.Attempt) time.Duration {
	return time.Duration(min(b.spec.LapTime.Milliseconds(), a.Left[engine.Time])) * time.Millisecond
}

// modelKeys are what a command of the user's own needs in order to reach a model.
var modelKeys = []string{"ANTHROPIC_*", "OPENAI_*", "AZURE_OPENAI_*", "GEMINI_API_KEY", "GOOGLE_API_KEY", "OPENROUTER_API_KEY", "DEEPSEEK_API_KEY", "GROQ_API_KEY", "MISTRAL_API_KEY", "XAI_API_KEY"}

// withNeeds gives a role its agent's own login: that of the CLI which it is, or which its command names.
func (b *bench) withNeeds(role harness.Role, agent spec.Agent) harness.Role {
	if agent.Cmd != "" {
		role.Keep = modelKeys
	}
	if agent.Cmd != "" && agent.Model != "" {
		role.Env = append(role.Env, "LAPWING_MODEL="+agent.Model)
	}
	for _, word := range append(words(agent.Cmd, b.Env), agent.Name) {
		if cli, err := agentcli.Find(filepath.Base(word), b.Env); err == nil {
			role = b.WithLogin(role, cli)
		}
	}
	return role
}

func (b *bench) runCommand(ctx context.Context, room *harness.Room, agent spec.Agent, job Job) (shift, sandbox.Exit, error) {
	words, errors := &text.Last{Max: wordsBytes}, &text.Last{Max: errorsBytes}
	stdout, stderr := b.lines(words), b.lines(errors)
	c := room.Command(sandbox.Shell(agent.Cmd)...)
	c.Stdin, c.Stdout, c.Stderr = []byte(job.Prompt), stdout, stderr
	exit, err := sandbox.Run(ctx, c)
	stdout.Flush()
	stderr.Flush()
	return shift{Work: Work{Words: words.String(), Errors: errors.String()}}, exit, err
}

func (b *bench) lines(into *text.Last) *text.Lines {
	return &text.Lines{Secrets: b.Secrets, Each: func(line string) {
		into.Add(line)
		b.Live(line)
	}}
}

// account adds what the agent left on its desk, and works out what to charge.
func (b *bench) account(a engine.Attempt, job Job, s shift) (engine.Reply, error) {
	desk, work := b.desk(a), s.Work
	report, err := desk.report()
	if err != nil {
		work.BadReport = text.OneLine(err.Error(), 200)
	}
	work.GiveUp, work.Ask = cmp.Or(work.GiveUp, b.Secrets.Clean(report.giveUp)), cmp.Or(work.Ask, b.Secrets.Clean(report.ask))
	work.Notes = b.Secrets.Clean(desk.notes(job.Notes))
	work.LastLap = a.Left[engine.Laps] == 0
	if s.used != nil { // a CLI's own count, which the model cannot talk down
		report.used = s.used
	} else if report.retryAfter > 0 && work.Ending == Exited {
		s.limit = usageLimit(work.Trouble(), report.retryAfter)
	}

	var used engine.Usage
	cutOff := work.Ending != Exited || work.Exit != 0
	for _, d := range []engine.Dimension{engine.Tokens, engine.Cost} {
		amount, reported := report.used[d]
		switch {
		case reported:
			used[d] = amount
		case s.limit != nil || work.Fatal:
		case cutOff && job.Estimate[d] > 0:
			used[d], work.Estimated = job.Estimate[d], true
		case work.Ending != Interrupted && slices.Contains(a.Enforced, d):
			work.Unmetered = append(work.Unmetered, d)
		}
	}
	if s.limit != nil {
		return engine.Reply{Usage: used}, s.limit
	}
	return engine.Reply{Value: work, Usage: used}, nil
}
