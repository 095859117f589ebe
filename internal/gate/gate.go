// Package gate runs the checks that decide whether work is done. Nothing that
// an agent says has any part in the answer.
package gate

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/lapwing/lapwing/internal/sandbox"
	"github.com/lapwing/lapwing/internal/text"
)

// DefaultTimeout bounds one run of a check that sets no timeout of its own.
const DefaultTimeout = 30 * time.Minute

// A Check is one command of a gate. It passes by exiting 0.
type Check struct {
	Run     string        `json:"run"`
	Timeout time.Duration `json:"timeout,omitempty"` // for each repetition
	Repeat  int           `json:"repeat,omitempty"`  // it must pass this many times running
}

// A Host is where checks run.
type Host struct {
	// Shell runs a script in the workspace, with env added to its environment
	// and both of its streams going to out.
	Shell   func(ctx context.Context, script string, env []string, out io.Writer) (sandbox.Exit, error)
	Secrets *text.Secrets
	Live    func(line string) // sees output as it comes
}

// A Result is the verdict of one run of a gate.
type Result struct {
	Green  bool      `json:"green"`
	Checks []Verdict `json:"checks"`
	Millis int64     `json:"millis"`
}

// A Verdict is how one check went. After a failure, its last repetition speaks for it.
type Verdict struct {
	Run    string `json:"run"`
	Green  bool   `json:"green"`
	Exit   int    `json:"exit"`
	Why    string `json:"why,omitempty"` // it is red: "exit 1", "timed out after 30s"
	Digest string `json:"digest,omitempty"`
}

// Run runs every check, so that the agent hears of all that is wrong at once.
// An error, including the end of ctx, means that there is no verdict.
func Run(ctx context.Context, host Host, checks []Check) (Result, error) {
	began := time.Now()
	result := Result{Green: len(checks) > 0}
	for _, check := range checks {
		verdict, err := check.repeat(ctx, host, digestBytes/len(checks))
		if err != nil {
			return Result{}, err
		}
		result.Checks = append(result.Checks, verdict)
		result.Green = result.Green && verdict.Green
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
	timeout := c.Timeout
	if timeout == 0 {
		timeout = DefaultTimeout
	}
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()

	digest := NewDigest(room)
	out := &text.Lines{Secrets: host.Secrets, Each: func(line string) {
		digest.Add(line)
		host.Live(line)
	}}
	exit, err := host.Shell(limited, c.Run, nil, out)
	out.Flush()

	verdict := Verdict{Run: c.Run, Exit: exit.Code, Digest: digest.String()}
	switch {
	case ctx.Err() != nil && (err != nil || exit.Stopped):
		return verdict, context.Cause(ctx)
	case exit.Stopped, err != nil && limited.Err() != nil: // even if it caught the signal and exited 0
		verdict.Why = "timed out after " + timeout.String()
	case err != nil:
		return verdict, err
	case exit.Code != 0:
		verdict.Why = fmt.Sprintf("exit %d", exit.Code)
	default:
		verdict.Green = true
	}
	return verdict, nil
}

// Red returns the checks that failed.
func (r Result) Red() []Verdict {
	var red []Verdict
	for _, verdict := range r.Checks {
		if !verdict.Green {
			red = append(red, verdict)
		}
	}
	return red
}

// String gives the verdict on one line: "red: go test ./... (exit 1)".
func (r Result) String() string {
	if r.Green {
		return "green"
	}
	var reasons []string
	for _, verdict := range r.Red() {
		reasons = append(reasons, fmt.Sprintf("%s (%s)", text.OneLine(verdict.Run, 60), verdict.Why))
	}
	return "red: " + strings.Join(reasons, "; ")
}
