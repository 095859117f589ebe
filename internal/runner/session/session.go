// Package session answers the hooks of an agent CLI that the user started.
//
// With no loop, the hooks only enforce the project's rules (rules.go, server.go). `/lapwing`
// starts a loop whose agent is the session (slash.go). A detached process drives that run, as it
// may any other, and the hooks pass it their events while the session is bound to it (binding.go).
package session

import (
	"cmp"
	"context"
	"encoding/json"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"github.com/lapwing/lapwing/internal/connect/hook"
	"github.com/lapwing/lapwing/internal/connect/hook/relay"
	"github.com/lapwing/lapwing/internal/connect/hook/setup"
	"github.com/lapwing/lapwing/internal/files"
	"github.com/lapwing/lapwing/internal/machine/state"
	"github.com/lapwing/lapwing/internal/runner"
	"github.com/lapwing/lapwing/internal/text"
)

// A Hook is one call of an installed hook.
type Hook struct {
	hook.Event
	Site setup.Site
	// Open gives the state folder, which most events can do without. A workspace, if given, must not hold it.
	Open func(workspace string) (*runner.Runner, error)
	// Parse reads what follows /lapwing.
	Parse func(typed string) (Command, error)
}

// Answer answers the event. It fails closed for a tool, and open for anything
// else, since to hold a session that cannot be judged would trap its user.
func (h *Hook) Answer(ctx context.Context) hook.Answer {
	answer, err := h.answer(ctx)
	if err != nil && h.Moment() == hook.Tool {
		answer = h.Refuse(hook.Unchecked(err))
	} else if err != nil {
		answer.Message = "Lapwing is not holding this session, and has verified nothing: " + err.Error()
	}
	answer.Message = text.Visible(answer.Message)
	return answer
}

func (h *Hook) answer(ctx context.Context) (hook.Answer, error) {
	if typed, ok := hook.Typed(h.Prompt); ok && h.Moment() == hook.Prompt {
		answer, err := h.slash(ctx, typed)
		if err != nil {
			return h.Refuse(text.Visible("lapwing: " + err.Error())), nil
		}
		return answer, nil
	}
	if h.Moment() == hook.End {
		h.unpinRules()
	}
	answer, held, err := h.answerForLoop(ctx)
	if held || err != nil || h.Moment() != hook.Tool {
		return answer, err
	}
	return h.answerByRules(ctx)
}

// project is the folder that the session was started in, where the CLI says so.
func (h *Hook) project() string {
	dir := h.Site.Dir
	if variable := h.Site.CLI.Session.ProjectVariable; variable != "" {
		dir = cmp.Or(os.Getenv(variable), dir)
	}
	return files.Real(dir)
}

// fileOf returns a path in the state folder that belongs to a session of a CLI, or to a folder that waits for one.
func fileOf(cli, owner, extension string) (string, error) {
	folder, err := state.Default()
	return folder.Session(relay.FileName(cli, owner, extension)), err
}

func readJSON[T any](path string) (v T, err error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return v, err
	}
	err = json.Unmarshal(data, &v)
	return v, err
}

func writeJSON(path string, v any) error { return files.Write(path, text.JSON(v), 0o600) }

// lock waits for the other hooks of the state folder: the user's and the project's run at once.
func lock(beside string) (unlock func(), err error) {
	if err := os.MkdirAll(filepath.Dir(beside), 0o700); err != nil {
		return nil, err
	}
	turn := flock.New(filepath.Join(filepath.Dir(beside), "lock"))
	return func() { _ = turn.Unlock() }, turn.Lock()
}
