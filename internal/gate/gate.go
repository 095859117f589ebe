// Package gate runs the checks that decide whether work is done. Nothing that
// an agent says has any part in the answer.
package gate

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/lapwing/lapwing/internal/gate/census"
	"github.com/lapwing/lapwing/internal/gate/runners"
	"github.com/lapwing/lapwing/internal/machine/sandbox"
	"github.com/lapwing/lapwing/internal/spec"
	"github.com/lapwing/lapwing/internal/text"
)

// DefaultTimeout bounds one run of a check that sets no timeout of its own.
const DefaultTimeout = 30 * time.Minute

// NoReport is the Report of a check whose census is off.
const NoReport = "off"

// A Shell runs a script in the workspace, with both of its streams going to out.
// env is added to its environment, and overrides what is there.
type Shell = func(ctx context.Context, script string, env []string, out io.Writer) (sandbox.Exit, error)

// A Host is where checks run.
type Host struct {
	Shell   Shell
	Dir     string   // where Lapwing reads the workspace's files
	Seen    string   // the workspace's path as commands see it; empty means Dir
	Scratch string   // a folder outside it that checks can write, at this same path, and the agent cannot
	Env     []string // the environment of Shell
	Base    *Result  // the baseline; nil when this run is the baseline
	// KnownFailures lets the tests that failed or did not run at the Base go on so.
	// It implies KeepGoing, or a known failure would hide the tests that follow it.
	KnownFailures bool
	// KeepGoing asks runners to go on past failures and files that do not load.
	KeepGoing bool
	Secrets   *text.Secrets
	Live      func(line string) // if set, sees the output of visible checks as it comes
	// KeepOutput, if set, is given the start and the end of a red check's output, if its digest leaves some out.
	KeepOutput func(check, output string)
}

// Try runs the check, with its repetitions, and keeps about limit bytes of its
// output. An error, including the end of ctx, means that there is no verdict.
func Try(ctx context.Context, c spec.Check, host Host, limit int) (Verdict, error) {
	if err := c.Validate(); err != nil {
		return Verdict{}, err
	}
	for n := 1; ; n++ {
		verdict, err := tryOnce(ctx, c, host, limit)
		if err != nil {
			return Verdict{}, err
		}
		if !verdict.Green && c.Repeat > 1 {
			verdict.Why += fmt.Sprintf(" on run %d of %d", n, c.Repeat)
		}
		if !verdict.Green || n >= c.Repeat {
			return verdict, nil
		}
	}
}

func tryOnce(ctx context.Context, c spec.Check, host Host, limit int) (Verdict, error) {
	collector, err := prepare(c, host)
	if err != nil {
		return Verdict{}, fmt.Errorf("prepare the census of tests: %w", err)
	}
	defer collector.Close()

	output := newDigest(limit)
	watchers := []func(string){output.Add, collector.Watch}
	if host.Live != nil && !c.Hidden {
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
	exit, err := host.Shell(limited, collector.Script, collector.Env, out)
	out.Flush()
	timedOut := exit.Stopped || err != nil && limited.Err() != nil // even if it caught the signal and exited 0
	switch {
	case ctx.Err() != nil && timedOut:
		return Verdict{}, context.Cause(ctx)
	case err != nil && !timedOut:
		return Verdict{}, err
	}

	verdict := Verdict{Run: c.Run, Hidden: c.Hidden, Exit: exit.Code, Digest: output.String()}
	verdict.Tests = collector.Tally(exit.Code == 0 && !timedOut)
	tests := cmp.Or(verdict.Tests, &census.Tally{})
	faults := tests.Faults()
	exitedWell := exit.Code == 0 || tests.Known.Count > 0
	switch {
	case timedOut:
		faults = slices.Insert(faults, 0, "timed out after "+timeout.String())
	case !exitedWell && tests.Failed.Count == 0:
		faults = slices.Insert(faults, 0, fmt.Sprintf("exit %d", exit.Code))
	case exitedWell && score != nil: // the last number of a crash is no score
		var wrong []string
		verdict.Score, wrong = score.read()
		faults = append(faults, wrong...)
	}
	verdict.Green = len(faults) == 0
	verdict.Why = strings.Join(faults, ", ")
	if !verdict.Green && output.isCut() && host.KeepOutput != nil {
		host.KeepOutput(c.Run, output.forPerson())
	}
	return verdict, nil
}

// prepare sets up the census of one repetition. A score may itself be the share of
// tests that pass, so a check with one has a census only if it names a report.
func prepare(c spec.Check, host Host) (*census.Collector, error) {
	if c.Report == NoReport || c.Score != nil && c.Report == "" {
		return census.None(c.Run), nil
	}
	return census.Prepare(runners.All, census.Plan{
		Script: c.Run, Report: c.Report, Hidden: c.Hidden,
		Base: baseTally(c, host.Base), KnownFailures: host.KnownFailures, KeepGoing: host.KeepGoing || host.KnownFailures,
		Dir: host.Dir, Seen: host.Seen, Scratch: host.Scratch, Env: host.Env, Secrets: host.Secrets,
	})
}

// baseTally returns the check's census at the baseline, which is empty if it had
// none. It is nil only if there is no baseline.
func baseTally(c spec.Check, base *Result) *census.Tally {
	if base == nil {
		return nil
	}
	for _, verdict := range base.Checks {
		if verdict.Run == c.Run && verdict.Tests != nil {
			return verdict.Tests
		}
	}
	return &census.Tally{}
}
