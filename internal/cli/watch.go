package cli

import (
	"encoding/json"
	"fmt"
	"sync"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/flow"
	"github.com/lapwing/lapwing/internal/report"
	"github.com/lapwing/lapwing/internal/runner"
	"github.com/lapwing/lapwing/internal/text/tone"
)

// A watcher shows a run on the console as it is driven.
type watcher struct {
	*app
	announce announcer
	// quiet leaves the run's ending for the command to tell.
	quiet bool

	mu            sync.Mutex
	progress      *report.Progress
	stopAnimation func()
}

// An announcer says that a run is going on, and on what terms.
type announcer func(id string, start engine.Start, resumed bool)

func (a *app) newWatcher(announce announcer) *watcher {
	outliveReader()
	w := &watcher{app: a, announce: announce, stopAnimation: func() {}}
	a.runner.Engine.WatchStream = w.watchStream
	return w
}

func (w *watcher) Began(id string, start engine.Start, resumed bool) {
	w.run = id
	w.announce(id, start, resumed)
	progress := w.progressOf(id)
	if resumed {
		progress.RecallTasks(w.runner.Engine)
	}
	if w.console.live {
		progress.FollowTasks(w.runner.Engine, start)
	}
	w.stopAnimation = w.console.animate(progress)
}

func (w *watcher) Watch(s engine.Summary, r engine.Record) {
	w.progressOf(engine.TopID(s.ID)).Watch(s, r)
}

func (w *watcher) watchStream(run, call string, item json.RawMessage) {
	w.progressOf(engine.TopID(run)).WatchStream(run, call, item)
}

// progressOf starts with the first word of a run, which may come before it has begun.
func (w *watcher) progressOf(id string) *report.Progress {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.progress == nil {
		w.progress = report.NewProgress(id, w.say, w.console.live)
	}
	return w.progress
}

func (w *watcher) Stopped(rep report.Report) {
	w.stopAnimation()
	if !w.quiet {
		w.say(tone.Plain, "")
		rep.Print(w.say)
	}
}

// showResult tells how a command left its run, and sets the exit code by that.
func (w *watcher) showResult(run runner.Result, err error) error {
	w.stopAnimation()
	if err != nil {
		return err
	}
	if run.Detached {
		w.say(tone.Plain, fmt.Sprintf("Detached. Watch it with `lapwing log --follow %[1]s`, or stop it with `lapwing cancel %[1]s`.", run.ID))
	} else {
		w.exit = run.State.ExitCode()
	}
	if w.json {
		return w.printJSON(run.JSON())
	}
	if run.Detached {
		w.printf("%s\n", run.ID)
	}
	return nil
}

// announceRun gives the terms of a new run, or the sandbox of one that is resumed.
func (a *app) announceRun(id string, start engine.Start, resumed bool) {
	if resumed {
		a.announcePlace("Resuming run", id, start)
		report.PrintReach(a.runner.Host, id, start, a.say)
		return
	}
	a.announcePlace("Run", id, start)
	report.PrintTerms(a.runner.Host, id, start, a.say)
}

// announceIfNew is for a command that is called again and again on one run.
func (a *app) announceIfNew(id string, start engine.Start, resumed bool) {
	if !resumed {
		a.announceRun(id, start, false)
	}
}

// announcePlace says where a run works and who will drive it, and warns if that is known to be nobody.
func (a *app) announcePlace(verb, id string, start engine.Start) {
	a.say(tone.Strong, fmt.Sprintf("%s %s in %s", verb, id, start.Workspace))
	remote := func(t tone.Tone, words string) {
		report.PrintTerm(flow.Term{Tone: t, Label: "remote", Text: words}, a.say)
	}
	switch {
	case start.Queue == "":
	case start.Machine == "":
		remote(tone.Plain, "any worker of the queue "+start.Queue)
	default:
		remote(tone.Plain, "the worker of "+start.Machine+", which has its workspace")
		if a.runner.Engine.Here(start.Machine) && !a.runner.HasWorker() {
			remote(tone.Warning, "that is this machine, and it has none yet; start `lapwing worker` here")
		}
	}
}
