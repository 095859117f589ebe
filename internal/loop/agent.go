package loop

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/sandbox"
	"github.com/lapwing/lapwing/internal/text"
)

const (
	wordsBytes  = 8 << 10
	errorsBytes = 2 << 10
)

// A Job is what the agent is given for one lap.
type Job struct {
	Lap    int    `json:"lap"`
	Prompt string `json:"prompt"`
	Notes  string `json:"notes,omitempty"`
	// Estimate is charged for a lap that is cut off before it reports its usage.
	Estimate engine.Usage `json:"estimate,omitzero"`
}

// An Ending is how an agent's process came to stop.
type Ending string

const (
	Exited      Ending = "exited"
	TimedOut    Ending = "timed_out"
	Interrupted Ending = "interrupted" // by a signal, a cancellation or a crash of Lapwing's
)

// Work is what came of a Job. Its words are the agent's own, and prove nothing.
type Work struct {
	Ending Ending `json:"ending"`
	Exit   int    `json:"exit"`
	Millis int64  `json:"millis"`
	Strays int    `json:"strays,omitempty"` // processes that it left running, and that were ended
	Words  string `json:"words,omitempty"`  // the end of its standard output
	Errors string `json:"errors,omitempty"` // and of its standard error
	Notes  string `json:"notes,omitempty"`

	GiveUp    string `json:"give_up,omitempty"`
	Ask       string `json:"ask,omitempty"`
	BadReport string `json:"bad_report,omitempty"`

	Estimated bool               `json:"estimated,omitempty"` // its usage is the job's estimate
	Unmetered []engine.Dimension `json:"unmetered,omitempty"` // budgets that a user set, and that it gave no figure for
	LastLap   bool               `json:"last_lap,omitempty"`  // the budget allowed no further lap
}

// String says how the agent stopped.
func (w Work) String() string {
	switch {
	case w.Ending == Interrupted:
		return "was interrupted"
	case w.Ending == TimedOut:
		return "was stopped at its time limit"
	case w.Exit != 0:
		return fmt.Sprintf("exited %d", w.Exit)
	}
	return "finished"
}

// Trouble gives the exit code of an agent that failed, and its last words.
func (w Work) Trouble() string {
	trouble := fmt.Sprintf("exit %d", w.Exit)
	if said := cmp.Or(w.Errors, w.Words); said != "" {
		trouble += ": " + text.OneLine(text.Tail(said, 400), 410)
	}
	return trouble
}

func (b *bench) desk(job Job) desk {
	return desk(filepath.Join(b.scratch(), "laps", strconv.Itoa(job.Lap)))
}

func (b *bench) runAgent(ctx context.Context, a engine.Attempt, job Job) (engine.Reply, error) {
	desk := b.desk(job)
	// Earlier laps' desks are in the journal by now.
	if err := os.RemoveAll(filepath.Dir(string(desk))); err != nil {
		return engine.Reply{}, err
	}
	if err := desk.lay(job.Notes); err != nil {
		return engine.Reply{}, err
	}
	limited, cancel := context.WithTimeout(ctx, time.Duration(min(b.spec.LapTime.Milliseconds(), a.Left[engine.Time]))*time.Millisecond)
	defer cancel()

	words, errors := &text.Last{Max: wordsBytes}, &text.Last{Max: errorsBytes}
	stdout, stderr := b.lines(words), b.lines(errors)
	c := b.command(b.spec.AgentCmd, job.Lap, desk.env()...)
	c.Stdin, c.Stdout, c.Stderr = []byte(job.Prompt), stdout, stderr
	began := time.Now()
	exit, err := sandbox.Run(limited, c)
	if err != nil && limited.Err() == nil {
		return engine.Reply{}, err
	}
	stdout.Flush()
	stderr.Flush()

	work := Work{Ending: Exited, Exit: exit.Code, Millis: time.Since(began).Milliseconds(), Strays: exit.Strays, Words: words.String(), Errors: errors.String()}
	if exit.Stopped || err != nil {
		work.Ending = TimedOut
		if ctx.Err() != nil {
			work.Ending = Interrupted
		}
	}
	return b.account(a, job, work), nil
}

// recoverAgent closes a lap that a crash cut off. It counts, and is charged.
func (b *bench) recoverAgent(_ context.Context, a engine.Attempt) (engine.Reply, bool, error) {
	var job Job
	if err := json.Unmarshal(a.Args, &job); err != nil {
		return engine.Reply{}, false, err
	}
	return b.account(a, job, Work{Ending: Interrupted}), true, nil
}

func (b *bench) lines(into *text.Last) *text.Lines {
	return &text.Lines{Secrets: b.secrets, Each: func(line string) {
		into.Add(line)
		b.Live(line)
	}}
}

// account adds what the agent left on its desk, and works out what to charge.
func (b *bench) account(a engine.Attempt, job Job, work Work) engine.Reply {
	desk := b.desk(job)
	report, err := desk.report()
	if err != nil {
		work.BadReport = text.OneLine(err.Error(), 200)
	}
	work.GiveUp, work.Ask = b.secrets.Clean(report.giveUp), b.secrets.Clean(report.ask)
	work.Notes = b.secrets.Clean(desk.notes(job.Notes))
	work.LastLap = a.Left[engine.Laps] == 0

	var used engine.Usage
	cutOff := work.Ending != Exited || work.Exit != 0
	for _, d := range []engine.Dimension{engine.Tokens, engine.Cost} {
		amount, reported := report.used[d]
		switch {
		case reported:
			used[d] = amount
		case cutOff && job.Estimate[d] > 0:
			used[d], work.Estimated = job.Estimate[d], true
		case work.Ending != Interrupted && slices.Contains(a.Enforced, d):
			work.Unmetered = append(work.Unmetered, d)
		}
	}
	return engine.Reply{Value: work, Usage: used}
}
