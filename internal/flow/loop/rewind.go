package loop

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/files"
	"github.com/lapwing/lapwing/internal/flow"
	"github.com/lapwing/lapwing/internal/journal"
	"github.com/lapwing/lapwing/internal/machine/workspace"
	"github.com/lapwing/lapwing/internal/spec/checklist"
)

// To go back to a lap is to undo what the run has done since. So the target is that
// lap's snapshot, with whatever a person has changed afterwards made again.

// Rewind names the remark that holds a Rewound. RewindDone, which is empty, follows once the files are back.
const (
	Rewind     = "rewind"
	RewindDone = "rewind-done"
)

// Rewound says which snapshot a person went back to.
type Rewound struct {
	RestoreArgs
	// Result is the workspace afterwards. It is empty if only some paths went back, which is an edit like any other.
	Result string `json:"result,omitempty"`
	// Unfinished says that any file may still be as it was, unless a RewindDone follows.
	Unfinished bool `json:"unfinished,omitempty"`
	// Pause says in which of an open lap's pauses it was made, from 1.
	Pause int `json:"pause,omitempty"`
}

// A personsSpan is a span in which only a person was at work.
type personsSpan struct {
	span
	// beforeRewind is set if the span begins with the result of an unfinished rewind. It is where that began.
	beforeRewind string
}

// start returns the snapshot that a span really began with. A file that
// ends as it was before an unfinished rewind is one that the rewind never reached.
func (s personsSpan) start(ctx context.Context, ws *workspace.Workspace) (string, error) {
	if s.beforeRewind == "" {
		return s.From, nil
	}
	due, err := ws.Changes(s.beforeRewind, s.From)
	if err != nil {
		return "", err
	}
	made, err := ws.Changes(s.beforeRewind, s.To)
	if err != nil {
		return "", err
	}
	changed := map[string]bool{}
	for _, change := range made {
		changed[change.Path] = true
	}
	var unreached []workspace.Edit
	for _, change := range due {
		if !changed[change.Path] {
			unreached = append(unreached, workspace.Edit{Path: change.Path, From: s.beforeRewind})
		}
	}
	return ws.Derive(ctx, s.From, unreached)
}

// personsChanges are the changes in a run's workspace that the run did not make, as its journal has them.
type personsChanges struct {
	spans []personsSpan
	ticks []checklist.Item // the run's own, though they lie within the spans
	// spansAt counts the spans at the end of each lap.
	spansAt map[int]int
	// rewinds and landed say what else than a person has changed the workspace since the latest snapshot.
	rewinds []Rewound
	landed  bool
	// task is a child run that has the workspace, which was taskFound without its work.
	task, taskFound string
}

// addPersonsChanges takes in a record, before the rest of the history does.
func (a *History) addPersonsChanges(r engine.Record) error {
	p := &a.persons
	n, step, _ := Step(r.Call)
	isIntent := r.Kind == engine.KindIntent
	isResult := r.Kind == engine.KindReceipt && r.Error == ""
	switch {
	case r.Kind == engine.KindRemark && r.Call == Rewind:
		return decode(r, func(w Rewound) {
			if w.Result != "" {
				p.rewinds = append(p.rewinds, w)
			}
		})
	case r.Kind == engine.KindRemark && r.Call == RewindDone && len(p.rewinds) > 0:
		p.rewinds[len(p.rewinds)-1].Unfinished = false
	case r.Kind == engine.KindState && a.InLap: // nothing says which pause these are part of by now
		p.rewinds = slices.DeleteFunc(p.rewinds, func(w Rewound) bool { return w.Pause == 0 })
	case isIntent && r.Child != "" && (step == StepTask || step == StepFix):
		p.task, p.taskFound = r.Child, a.Latest
	case isResult && r.Tool == toolUnshelve:
		return decode(r, func(u Unshelved) { p.task, p.taskFound = u.Run, a.Latest })
	case isResult && r.Tool == engine.ToolNote && step == StepEnded:
		return decode(r, func(ending TaskEnding) { p.landed = p.landed || ending.Landed })
	case isIntent && r.Tool == toolTick:
		return decode(r, func(item checklist.Item) { p.ticks = append(p.ticks, item) })
	case isIntent && r.Tool == toolPin && p.task != "":
		p.task = ""
		p.add(flow.Payload[pinArgs](r).ByPerson) // the first version of the flow has a string there, and so none
	case isResult && r.Tool == toolSnapshot:
		return decode(r, func(s Snapshot) { p.addSnapshot(n, step, a.Latest, s) })
	}
	return nil
}

func (p *personsChanges) addSnapshot(lap int, step, previous string, s Snapshot) {
	if s.Switched {
		return
	}
	switch {
	case step == StepSnapshot && s.Joined != nil && len(s.Joined.Pauses) > 0 && len(p.rewinds) > 0:
		p.addPauses(s.Joined.Pauses)
	case step == StepSnapshot && s.Joined != nil:
		p.add(span{previous, s.Joined.Trees.Start.ID})
	case step == StepStart, s.Joined != nil:
		p.addPauses([]span{{previous, s.ID}})
	}
	p.rewinds = nil
	p.landed = false
	if step != StepSnapshot {
		return
	}
	if p.spansAt == nil {
		p.spansAt = map[int]int{}
	}
	p.spansAt[lap] = len(p.spans)
}

func (p *personsChanges) add(spans ...span) {
	for _, s := range spans {
		p.addSpan(personsSpan{span: s})
	}
}

func (p *personsChanges) addSpan(s personsSpan) {
	if s.From != "" && s.To != "" && s.From != s.To {
		p.spans = append(p.spans, s)
	}
}

// addPauses adds spans in which no agent worked, less what rewinds did. They are a lap's pauses, or the one between two calls.
func (p *personsChanges) addPauses(pauses []span) {
	if p.landed { // in a worktree of the run's own
		return
	}
	for i, pause := range pauses {
		rest := personsSpan{span: pause}
		for _, rewind := range p.rewinds {
			if cmp.Or(rewind.Pause, len(pauses)) != i+1 {
				continue
			}
			rest.To = rewind.From
			p.addSpan(rest)
			rest = personsSpan{span: span{rewind.Result, pause.To}}
			if rewind.Unfinished {
				rest.beforeRewind = rewind.From
			}
		}
		p.addSpan(rest)
	}
}

// BackTo returns the workspace without what the run did after a lap. now is a snapshot just taken, or is
// empty if none can be. shared lists the files that keep some of that work, since a person has built on it.
func (a History) BackTo(ctx context.Context, host *flow.Host, ws *workspace.Workspace, run string, lap int, now string) (target string, shared []string, err error) {
	p := a.persons
	p.spans = slices.Clone(p.spans[p.spansAt[lap]:])
	if now != "" {
		if err := a.addUnrecorded(ctx, host, ws, run, now, &p); err != nil {
			return "", nil, err
		}
	}
	end := a.Laps[lap].End.ID
	target = end
	for _, s := range p.spans {
		from, err := s.start(ctx, ws)
		if err != nil {
			return "", nil, err
		}
		var conflicts []string
		if target, conflicts, err = ws.Merge(ctx, target, from, s.To, nil); err != nil {
			return "", nil, err
		}
		shared = append(shared, conflicts...)
	}
	if lap == 0 && len(p.ticks) > 0 { // tasks come before the run's own laps
		if target, err = withoutTicks(ctx, host.Runs, ws, run, end, target, p.ticks); err != nil {
			return "", nil, err
		}
	}
	target, err = ws.Rebase(ctx, target, end, end, nil) // for the refs of that time
	return target, slices.Compact(slices.Sorted(slices.Values(shared))), err
}

// addUnrecorded adds what a person has done since the run last looked.
func (a History) addUnrecorded(ctx context.Context, host *flow.Host, ws *workspace.Workspace, run, now string, p *personsChanges) error {
	task, err := readTurn(host.Runs, p.task)
	if err != nil {
		return err
	}
	if task.Base != "" {
		withoutTask, err := task.withoutLaps(ctx, ws, LapFile(host.Host, p.task), now)
		p.add(span{p.taskFound, withoutTask})
		return err
	}
	spans, err := a.sinceAgent(ctx, ws, LapFile(host.Host, run), now)
	if err != nil {
		return err
	}
	p.addPauses(spans)
	return nil
}

// CurrentPause returns the number of the pause that a stopped run's open lap is in, or 0 if none is open.
// After a crash it settles where that pause began, which the files' times will not tell once a rewind has written them.
func (a History) CurrentPause(ctx context.Context, host *flow.Host, ws *workspace.Workspace, run, now string) (int, error) {
	if !a.InLap {
		return 0, nil
	}
	c := &lapClock{workspace: ws, file: LapFile(host.Host, run)}
	if err := c.load(); err != nil || c.state == nil {
		return 0, err
	}
	pauses, err := c.pausesUpTo(ctx, now)
	if err != nil {
		return 0, err
	}
	c.state.Paused = pauses[len(pauses)-1].From
	return len(pauses), c.save()
}

// readTurn returns the history of a task, if it has begun and works in its parent's workspace.
func readTurn(runs *engine.Engine, task string) (History, error) {
	if task == "" {
		return History{}, nil
	}
	in, err := inputOfRun(runs, task)
	if errors.Is(err, journal.ErrNotFound) || in.isAlone() {
		return History{}, nil
	}
	if err != nil {
		return History{}, err
	}
	return Read(runs.Records(task, 0))
}

func inputOfRun(runs *engine.Engine, run string) (in Input, err error) {
	start, err := runs.StartOf(run)
	return in, cmp.Or(err, json.Unmarshal(start.Input, &in))
}

// withoutTicks opens again, in target, the boxes that were open in before, unless a person has rewritten their lines.
func withoutTicks(ctx context.Context, runs *engine.Engine, ws *workspace.Workspace, run, before, target string, items []checklist.Item) (string, error) {
	in, err := inputOfRun(runs, run)
	if err != nil {
		return "", err
	}
	path, inside := files.Below(ws.Dir(), files.Real(files.From(in.Dir, in.Checklist)))
	if !inside || !ws.Has(before, path) {
		return target, nil
	}
	list, err := ws.ReadFile(before, path)
	if err != nil {
		return "", err
	}
	for _, item := range items {
		if next, found := checklist.Tick(list, item); found {
			list = next
		}
	}
	ticked, err := ws.Derive(ctx, before, []workspace.Edit{{Path: path, From: before, Data: list}})
	if err != nil {
		return "", err
	}
	opened, conflicts, err := ws.Merge(ctx, target, ticked, before, nil)
	if err != nil || len(conflicts) > 0 {
		return target, err
	}
	return opened, nil
}
