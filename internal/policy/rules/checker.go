package rules

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/machine"
	"github.com/lapwing/lapwing/internal/machine/cache"
	"github.com/lapwing/lapwing/internal/machine/state"
	"github.com/lapwing/lapwing/internal/machine/tools"
	"github.com/lapwing/lapwing/internal/spec"
)

// A Checker judges actions and states by a set of rules. It is safe for concurrent
// use. Any error from it means that the caller must deny.
type Checker struct {
	// Hidden lists files that a rule's commands must not see. Set it before any use.
	Hidden []string
	// Surroundings say where the judged work is done. Set them before any use.
	Surroundings

	h       *machine.Environment
	m       *process
	disk    disk
	readers readers
	origin  atomic.Pointer[string]
	busy    sync.RWMutex // read-held by each judgement
}

// NewChecker returns a checker for h's workspace. It starts nothing until it is used.
func NewChecker(set spec.Rules, h *machine.Environment) *Checker {
	builds := cache.New(state.Folder(h.Home).BuildCache())
	return &Checker{h: h, m: newProcess(set, builds), disk: disk{h.Home, h.Dir}}
}

// Since names the snapshot from before the work. Without it, an edit that only
// undoes or revises the agent's own doing is judged like any other.
func (w *Checker) Since(snapshot string) { w.origin.Store(&snapshot) }

// Close ends any judgement, and what it started.
func (w *Checker) Close() {
	w.m.close()
	w.busy.Lock()
	defer w.busy.Unlock()
}

// judge is the frame of every judgement.
func (w *Checker) judge(ctx context.Context, work func(context.Context, outline) ([]Finding, error)) ([]Finding, error) {
	if w.m.set.Empty() {
		return nil, nil
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(w.m.life, cancel)()
	findings, err := promptly(ctx, func() ([]Finding, error) {
		o, err := w.m.outline(ctx)
		if err != nil {
			return nil, err
		}
		w.busy.RLock()
		defer w.busy.RUnlock()
		if w.m.life.Err() != nil {
			return nil, errClosed
		}
		return work(ctx, o)
	})
	var distinct []Finding
	for _, f := range findings {
		f.Detail = w.h.Secrets.Strike(f.Detail)
		if !slices.Contains(distinct, f) {
			distinct = append(distinct, f)
		}
	}
	if err != nil && w.h.Secrets.Strike(err.Error()) != err.Error() {
		err = errors.New(w.h.Secrets.Strike(err.Error()))
	}
	return distinct, err
}

func (w *Checker) scene(before, after tree) *scene {
	return &scene{trees: []tree{before, after}, data: w.m.set.Data, live: &w.disk, run: w.run}
}

// show has those rules judge a scene that apply to the work of a run. An empty run is the checker's own.
func (w *Checker) show(ctx context.Context, run string, s *scene) ([]Finding, error) {
	o, err := w.m.outline(ctx)
	if err != nil {
		return nil, err
	}
	if s.Skip, err = w.outOfScope(o, run); err != nil {
		return nil, err
	}
	return w.m.judge(ctx, s)
}

// Rule judges a call on the call path. It is an [engine.Rule].
func (w *Checker) Rule(ctx context.Context, d engine.CallEvent) (engine.Ruling, error) {
	if !judged(d.Tool) || w.m.set.Empty() || w.m.set.Inherited {
		return engine.Ruling{}, nil
	}
	a, err := actionOf(d)
	if err != nil {
		return engine.Ruling{}, fmt.Errorf("the arguments of %s: %w", d.Tool, err)
	}
	defer w.m.history.withdraw(d)()
	findings, facts, err := w.act(ctx, d.Run, a, onCallPath)
	if err != nil {
		return engine.Ruling{Deny: true, Reason: err.Error(), Facts: facts}, err
	}
	ruling := Ruling(findings)
	ruling.Facts = facts
	return ruling, nil
}

// Observe adds a call to the history, if a rule remembers its tool.
func (w *Checker) Observe(d engine.CallEvent) {
	if judged(d.Tool) {
		w.remember(d)
	}
}

// count adds to the history a call that an agent CLI made by itself. Nobody will tell
// how it ended, so it counts as a success, with no result.
func (w *Checker) count(tool string, args json.RawMessage) {
	d := engine.CallEvent{Call: rand.Text(), Tool: tool, Args: args}
	w.remember(d)
	d.Over = true
	w.remember(d)
}

func (w *Checker) remember(d engine.CallEvent) {
	if w.m.set.Empty() {
		return
	}
	if b, err := w.m.built(); err == nil && b.Outline.remembers(d.Tool) { // a set that does not load denies anyway
		w.m.history.record(d, w.Catalog)
	}
}

// looksBack reports whether any rule remembers earlier calls.
func (w *Checker) looksBack() bool {
	if w.m.set.Empty() {
		return false
	}
	b, err := w.m.built()
	return err == nil && len(b.Outline.Remembered) > 0 // a set that does not load denies anyway
}

func judged(tool string) bool {
	service, _, outside := strings.Cut(tool, ".")
	return tool == tools.Shell || tool == tools.Edit || tool == tools.Write || outside && !slices.Contains(spec.ReservedServices, service)
}

func actionOf(d engine.CallEvent) (machine.Action, error) {
	switch d.Tool {
	case tools.Shell:
		var args tools.ShellArgs
		err := json.Unmarshal(d.Args, &args)
		return machine.Action{Command: args.Command}, err
	case tools.Edit:
		var args tools.EditArgs
		err := json.Unmarshal(d.Args, &args)
		return machine.Action{Edits: []machine.Edit{{Path: args.Path, Old: args.Old, New: args.New, All: args.All}}}, err
	case tools.Write:
		var args tools.WriteArgs
		err := json.Unmarshal(d.Args, &args)
		return machine.Action{Edits: []machine.Edit{{Path: args.Path, New: args.Content, Whole: true}}}, err
	}
	return machine.Action{Tool: d.Tool, Args: d.Args}, nil
}
