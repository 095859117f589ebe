package session

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/lapwing/lapwing/internal/connect/agents"
	"github.com/lapwing/lapwing/internal/connect/hook"
	"github.com/lapwing/lapwing/internal/connect/hook/relay"
	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/flow/loop"
	"github.com/lapwing/lapwing/internal/report"
	"github.com/lapwing/lapwing/internal/runner"
	"github.com/lapwing/lapwing/internal/text/tone"
)

// A binding is a relay.Binding and the path of its file. One that is kept under a folder's name waits for the next session there.
type binding struct {
	relay.Binding
	path string
}

// readBinding returns the binding at path. Its Run is empty if there is none.
func readBinding(path string) (binding, error) {
	b, err := relay.ReadBinding(path)
	return binding{b, path}, err
}

// write makes b the only binding to its run.
func (b binding) write() error {
	dir := filepath.Dir(b.path)
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if path == b.path || filepath.Ext(path) != relay.BindingExtension {
			continue
		}
		if other, _ := readBinding(path); other.Run == b.Run {
			_ = os.Remove(path)
		}
	}
	return writeJSON(b.path, b)
}

// markTold notes that the user has heard how the run stopped.
func (b binding) markTold() error {
	b.Told = true
	return b.write()
}

// bindingAt returns the session's binding. At a prompt, a session that is free adopts one that waits in its folder.
func (h *Hook) bindingAt(path string) (b binding, adopted bool, err error) {
	b, err = readBinding(path)
	if err != nil || b.IsActive() || h.Moment() != hook.Prompt {
		return b, false, err
	}
	waiting, _ := fileOf(h.Site.CLI.Name, h.project(), relay.BindingExtension) // it has a folder, as path does
	if os.Rename(waiting, path) != nil {
		return b, false, nil
	}
	if b, err = readBinding(path); err != nil {
		return b, false, err
	}
	b.User = h.Site.User
	return b, true, b.write()
}

// answerForLoop answers for a session that a loop holds.
func (h *Hook) answerForLoop(ctx context.Context) (answer hook.Answer, held bool, err error) {
	path, err := fileOf(h.Site.CLI.Name, h.Session, relay.BindingExtension)
	if err != nil {
		return answer, false, nil // with no state folder there is no run
	}
	b, adopted, err := h.bindingAt(path)
	switch {
	case err != nil && h.Moment() != hook.Tool:
		return answer, false, errors.Join(err, os.Remove(path))
	case err != nil || b.Run == "":
		return answer, false, err
	case b.User != h.Site.User:
		return answer, b.IsActive(), nil
	case h.Moment() == hook.End:
		return answer, true, h.end(ctx, b)
	case b.Told && h.Moment() != hook.Prompt:
		return answer, false, nil
	}
	r, err := h.Open("")
	if err != nil {
		return answer, true, err
	}
	if b.Told {
		if !isDriven(r, b.Run) {
			return answer, false, nil
		}
		b.Told = false // it has been resumed from a terminal
		if err := b.write(); err != nil {
			return answer, true, err
		}
	}
	answer, err = h.askRun(ctx, r, b)
	if adopted {
		answer.Message += "\n" + WeakerGuarantees(h.Site.CLI.Name)
	}
	return answer, true, err
}

// isDriven reports whether a process is taking a run further. One that only notifies of its stop is not.
func isDriven(r *runner.Runner, id string) bool {
	if !r.Journal.Owned(id) {
		return false
	}
	runs, err := r.Engine.List(id)
	return err != nil || slices.ContainsFunc(runs, func(run engine.Summary) bool { return run.ID == id && run.State.Unfinished() })
}

// end cancels the run of a session that is closing. The run's own process then finishes it.
func (h *Hook) end(ctx context.Context, b binding) error {
	if err := os.Remove(b.path); err != nil {
		return err
	}
	r, err := h.Open("")
	if err != nil || !isDriven(r, b.Run) {
		return err
	}
	_, err = r.Cancel(ctx, b.Run)
	return err
}

// askRun puts the event to the run, and waits through its gate for a lap to answer or for the run to stop.
func (h *Hook) askRun(ctx context.Context, r *runner.Runner, b binding) (hook.Answer, error) {
	const longestPause = 100 * time.Millisecond
	revived := false
	for pause := time.Millisecond; ; pause = min(2*pause, longestPause) {
		if answer, err := hook.Ask(loop.Socket(r.Host.Home, b.Run), h.Event); err == nil {
			return answer, nil
		}
		if !r.Journal.Owned(b.Run) {
			s, err := r.Engine.Status(b.Run)
			switch {
			case err != nil:
				return hook.Answer{}, errors.Join(err, os.Remove(b.path))
			case s.State == engine.Running:
			case s.State == engine.Interrupted && !revived: // its process was killed
				revived = true
				if _, err := r.Spawn(b.Run, runner.Changes{}); err != nil && h.Moment() != hook.Tool {
					return hook.Answer{}, errors.Join(err, b.markTold())
				}
			case h.Moment() == hook.Tool:
				return h.Refuse(fmt.Sprintf("The Lapwing loop has stopped (%s). End your turn now.", s.Outcome)), nil
			default:
				return hook.Answer{Message: h.describe(r, s)}, b.markTold()
			}
		}
		if h.Moment() == hook.Tool {
			return h.Refuse("Lapwing is checking the work. End your turn now, and it will tell you what comes next."), nil
		}
		select {
		case <-ctx.Done():
			return hook.Answer{}, context.Cause(ctx)
		case <-time.After(pause):
		}
	}
}

// describe says where a run stands, as `lapwing run` would, but with the session's way to resume it.
func (h *Hook) describe(r *runner.Runner, s engine.Status) string {
	rep, err := report.Read(r.Host, s)
	var lines []string
	rep.Print(func(_ tone.Tone, line string) { lines = append(lines, line) })
	if err != nil {
		lines = append(lines, err.Error())
	}
	words := "Lapwing: " + strings.Join(lines, "\n")
	return strings.ReplaceAll(words, "  lapwing resume "+s.ID, "  "+h.Site.CLI.Session.Command+" resume "+s.ID)
}

// WeakerGuarantees warns of what a loop cannot promise when its agent is a session of cli.
func WeakerGuarantees(cli string) string {
	return "Lapwing did not start this agent, so some guarantees are weaker: the agent is not in Lapwing's sandbox, and can reach hidden checks, " +
		"the journal and your approval key; what it leaves running is not ended; and tokens and cost are checked only between laps. " +
		"`" + agents.Lookup(cli).Session.Command + " cancel` lets the session go."
}
