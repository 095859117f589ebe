package session

import (
	"context"
	"os"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"

	"github.com/lapwing/lapwing/internal/connect/hook"
	"github.com/lapwing/lapwing/internal/connect/hook/relay"
	"github.com/lapwing/lapwing/internal/runner"
	"github.com/lapwing/lapwing/internal/text"
)

// A hook server keeps the rules loaded for a session that has no loop. It only saves
// time: a hook that gets no answer from it judges for itself.

// ServeFlag is the hidden flag of `lapwing hook answer` that makes it a hook server.
const ServeFlag = "serve"

// startServer starts one in the background, if this hook would have asked it.
func (h *Hook) startServer() {
	if relay.ServerSocket == "" {
		return
	}
	server, err := runner.DetachedCommand(append(os.Args[1:], "--"+ServeFlag+"="+relay.ServerSocket)...)
	if err != nil {
		return
	}
	server.Dir = "/"
	in, err := server.StdinPipe()
	if err != nil || server.Start() != nil {
		return
	}
	_, _ = in.Write(text.JSON(hook.Event{Name: h.Name, Session: h.Session}))
	_ = in.Close()
}

// Serve answers the session's hooks on a socket, each within a time limit. It
// returns when the session ends, or has asked nothing for as long as that limit.
func (h *Hook) Serve(ctx context.Context, socket string, limit time.Duration) error {
	path, err := h.file(rulesExtension)
	if err != nil {
		return err
	}
	only := flock.New(path, flock.SetFlag(os.O_RDONLY))
	if locked, err := only.TryLock(); !locked {
		return err
	}
	defer func() { _ = only.Unlock() }()
	loaded, _ := only.Stat()
	rulesStand := func() bool {
		now, _ := os.Stat(path)
		return os.SameFile(loaded, now)
	}
	p, err := readRules(path)
	if err != nil {
		return err
	}
	l, err := h.loadRules(p)
	if err != nil {
		return err
	}
	defer l.close()

	var lastAsked atomic.Int64
	lastAsked.Store(time.Now().Unix())
	bindingPath, _ := fileOf(h.Site.CLI.Name, h.Session, relay.BindingExtension) // it has a folder, as the rules do
	stop, err := hook.Serve(ctx, socket, h.Site.CLI.Hook, func(ctx context.Context, e hook.Event) *hook.Answer {
		if b, err := readBinding(bindingPath); err != nil || b.IsActive() || e.Moment() != hook.Tool || !rulesStand() {
			return nil
		}
		lastAsked.Store(time.Now().Unix())
		return l.answerWithin(ctx, e, limit)
	})
	if err != nil {
		return err
	}
	defer stop()
	for ctx.Err() == nil && rulesStand() && time.Since(time.Unix(lastAsked.Load(), 0)) < limit {
		time.Sleep(time.Second)
	}
	return nil
}

// answerWithin gives no answer if the server is stopping, so that the hook judges for itself.
func (l *loadedRules) answerWithin(ctx context.Context, e hook.Event, limit time.Duration) *hook.Answer {
	limited, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	answer, err := l.answer(limited, e)
	if ctx.Err() != nil {
		return nil
	}
	if err != nil {
		answer = e.Refuse(hook.Unchecked(err))
	}
	return &answer
}
