package tools

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/machine"
	"github.com/lapwing/lapwing/internal/text"
)

const (
	shellTimeout    = 10 * time.Minute
	maxShellTimeout = time.Hour
	exitTimedOut    = 124 // as timeout(1) exits
	// Of longer output, the beginning and the end are kept.
	headBytes = 256 << 10
	tailBytes = 768 << 10
)

// ShellArgs are a script for sh, run at the top of the workspace.
type ShellArgs struct {
	Command string `json:"command"`
	Timeout int    `json:"timeout,omitempty" jsonschema:"in seconds; the default is 600"`
}

func (k Kit) shell(ctx context.Context, args ShellArgs) (Output, error) {
	box, err := k.Sandbox(machine.Role{Name: "agent", Hidden: k.Hidden, NoCredentials: true, Search: machine.SearchBefore})
	if err != nil {
		return Output{}, err
	}
	defer box.Close()
	timeout := cmp.Or(time.Duration(min(max(args.Timeout, 0), int(maxShellTimeout.Seconds())))*time.Second, shellTimeout)
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()

	var head strings.Builder
	tail := &text.Last{Max: tailBytes}
	lines := &text.Lines{Secrets: k.Secrets, Each: func(line string) {
		k.Live(line)
		if head.Len() < headBytes {
			head.WriteString(line + "\n")
		} else {
			tail.Add(line)
		}
	}}
	endCommand, err := k.Guard.BeginCommand(ctx)
	if err != nil {
		return Output{}, err
	}
	exit, err := box.Shell(limited, args.Command, nil, lines)
	undone, guardErr := endCommand()
	if guardErr != nil {
		return Output{}, guardErr
	}
	if len(undone) > 0 {
		_, _ = fmt.Fprintf(lines, "\n%s\n", undoneNote(undone)) // Lines takes any write
	}
	lines.Flush()
	if err != nil && limited.Err() == nil {
		return Output{}, err
	}
	out := Output{Text: strings.TrimRight(head.String()+tail.String(), "\n"), Exit: exit.Code}
	if stopped := exit.Stopped || err != nil; stopped && ctx.Err() != nil {
		out.Interrupted = true
	} else if stopped {
		out.Exit = cmp.Or(exit.Code, exitTimedOut)
		out.Text += fmt.Sprintf("\n[Stopped after %s.]", timeout)
	}
	if exit.Strays > 0 {
		out.Text += "\n[What it left running was ended: nothing outlives its command.]"
	}
	if refused := box.Refused(); len(refused) > 0 {
		out.Text += "\n[" + machine.Refusal(refused) + "]"
	}
	return out, nil
}

func undoneNote(paths []string) string {
	return fmt.Sprintf("[Undone: %s. What was written is in .NAME.refused.]", frozenError(paths...))
}

// interrupted settles a command that has no receipt. It is never run again unasked.
func (k Kit) interrupted(context.Context, engine.Attempt) (engine.Reply, bool, error) {
	out := Output{Interrupted: true}
	if undone := k.Guard.Recovered(); len(undone) > 0 {
		out.Text = undoneNote(undone)
	}
	return engine.Reply{Value: out}, true, nil
}
