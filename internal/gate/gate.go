// Package gate runs the checks that decide whether work is done. Nothing that
// an agent says has any part in the answer.
package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/lapwing/lapwing/internal/gate/census"
	"github.com/lapwing/lapwing/internal/sandbox"
	"github.com/lapwing/lapwing/internal/text"
)

// DefaultTimeout bounds one run of a check that sets no timeout of its own.
const DefaultTimeout = 30 * time.Minute

// NoReport, as a check's Report, turns its census off.
const NoReport = "off"

// A Check is one command of a gate. It passes if it exits 0, its tests are all
// accounted for, and its score is within bounds.
type Check struct {
	Run     string        `json:"run"`
	Timeout time.Duration `json:"timeout,omitempty"` // for each repetition
	Repeat  int           `json:"repeat,omitempty"`  // it must pass this many times running
	// Report is a file or glob in the workspace, to which Run writes JUnit XML or
	// the output of go test -json. The runners that census probes need none.
	Report string   `json:"report,omitempty"`
	Hidden bool     `json:"hidden,omitempty"`
	Files  []string `json:"files,omitempty"` // what the Host hides from all but hidden checks
	Score  *Score   `json:"score,omitempty"`
}

// Validate reports the first thing in c that Run would refuse.
func (c Check) Validate() error {
	if c.Score != nil {
		if err := c.Score.Validate(); err != nil {
			return err
		}
	}
	return census.ValidateReport(c.Report)
}

// A Shell runs a script in the workspace, with both of its streams going to out.
// env is added to its environment, and overrides what is there.
type Shell = func(ctx context.Context, script string, env []string, out io.Writer) (sandbox.Exit, error)

// A Host is where checks run.
type Host struct {
	Shell       Shell
	HiddenShell Shell    // for hidden checks
	Dir         string   // the workspace
	Scratch     string   // a folder outside it that checks can write, at this same path, and the agent cannot
	Env         []string // the environment of both shells
	Roll        Roll     // the tests that must report; nil for the baseline, and only then
	Secrets     *text.Secrets
	Live        func(line string) // if set, sees the output of visible checks as it comes
}

// Run runs every visible check, so that the agent hears of all that is wrong at
// once, and then, if they are green, every hidden one. An error, including the end
// of ctx, means that there is no verdict.
func Run(ctx context.Context, host Host, checks []Check) (Result, error) {
	for _, check := range checks {
		if err := check.Validate(); err != nil {
			return Result{}, err
		}
		if check.Hidden && host.HiddenShell == nil {
			return Result{}, errors.New("no shell for hidden checks")
		}
	}
	began := time.Now()
	result := Result{Green: len(checks) > 0, Checks: make([]Verdict, len(checks))}
	for _, hidden := range []bool{false, true} {
		waiting := !result.Green
		for i, check := range checks {
			if check.Hidden != hidden {
				continue
			}
			if waiting {
				result.Checks[i] = Verdict{Run: check.Run, Hidden: true, Waiting: true}
				continue
			}
			verdict, err := check.repeat(ctx, host, digestBytes/len(checks))
			if err != nil {
				return Result{}, err
			}
			result.Checks[i], result.Green = verdict, result.Green && verdict.Green
		}
	}
	result.Millis = time.Since(began).Milliseconds()
	return result, nil
}

func (c Check) repeat(ctx context.Context, host Host, room int) (verdict Verdict, err error) {
	for n := 1; n <= max(c.Repeat, 1); n++ {
		if verdict, err = c.once(ctx, host, room); err != nil {
			return verdict, err
		}
		if !verdict.Green {
			if c.Repeat > 1 {
				verdict.Why += fmt.Sprintf(" on run %d of %d", n, c.Repeat)
			}
			break
		}
	}
	return verdict, nil
}

func (c Check) once(ctx context.Context, host Host, room int) (Verdict, error) {
	taker, err := c.prepare(host)
	if err != nil {
		return Verdict{}, fmt.Errorf("prepare the census of tests: %w", err)
	}
	defer taker.Close()

	output := newDigest(room)
	watchers := []func(string){output.Add, taker.Watch}
	shell := host.Shell
	if c.Hidden {
		shell = host.HiddenShell
	} else if host.Live != nil {
		watchers = append(watchers, host.Live)
	}
	var score *scorer
	if c.Score != nil {
		score = newScorer(*c.Score)
		watchers = append(watchers, score.watch)
	}
	out := &text.Lines{Secrets: host.Secrets, Each: func(line string) {
		for _, watch := range watchers {
			watch(line)
		}
	}}

	timeout := cmp.Or(c.Timeout, DefaultTimeout)
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	exit, err := shell(limited, taker.Script, taker.Env, out)
	out.Flush()
	timedOut := exit.Stopped || err != nil && limited.Err() != nil // even if it caught the signal and exited 0
	switch {
	case ctx.Err() != nil && timedOut:
		return Verdict{}, context.Cause(ctx)
	case err != nil && !timedOut:
		return Verdict{}, err
	}

	verdict := Verdict{Run: c.Run, Hidden: c.Hidden, Exit: exit.Code, Digest: output.String()}
	var faults []string
	if verdict.Tests = taker.Tally(exit.Code == 0 && !timedOut); verdict.Tests != nil {
		faults = verdict.Tests.Faults()
	}
	switch {
	case timedOut:
		faults = slices.Insert(faults, 0, "timed out after "+timeout.String())
	case exit.Code != 0 && (verdict.Tests == nil || verdict.Tests.Failed.Count == 0):
		faults = slices.Insert(faults, 0, fmt.Sprintf("exit %d", exit.Code))
	case exit.Code == 0 && score != nil: // the last number of a crash is no score
		var wrong []string
		verdict.Score, wrong = score.read()
		faults = append(faults, wrong...)
	}
	verdict.Green, verdict.Why = len(faults) == 0, strings.Join(faults, ", ")
	return verdict, nil
}

// prepare readies the census of one repetition. A score speaks for itself, and may
// be the very share of tests that pass, so it has a census only on request.
func (c Check) prepare(host Host) (*census.Taker, error) {
	if c.Report == NoReport || c.Score != nil && c.Report == "" {
		return census.None(c.Run), nil
	}
	return census.Prepare(census.Plan{
		Script: c.Run, Report: c.Report, Hidden: c.Hidden, Roll: host.Roll.of(c),
		Dir: host.Dir, Scratch: host.Scratch, Env: host.Env, Secrets: host.Secrets,
	})
}
