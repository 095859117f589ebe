package loop

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/flow"
	"github.com/lapwing/lapwing/internal/text"
	"github.com/lapwing/lapwing/internal/text/tone"
)

// A TaskState says where a task stands.
type TaskState string

// The states of a task. One that takes turns in the workspace is never queued, and ends as done.
const (
	TaskWaiting  TaskState = "waiting"
	TaskWorking  TaskState = "working"
	TaskParked   TaskState = "waiting for a person"
	TaskQueued   TaskState = "queued"
	TaskJudging  TaskState = "being judged"
	TaskSentBack TaskState = "sent back"
	TaskLanded   TaskState = "landed"
	TaskDone     TaskState = "done"
	TaskSetAside TaskState = "set aside"
)

// A TaskLine is how one task stands.
type TaskLine struct {
	Number int
	Title  string
	State  TaskState
	Run    string // its latest loop
	Commit string // that it landed as
	Why    string // it was sent back or set aside

	Earlier []string // its loops before Run
	Changed int64    // the number of the record that set its state
}

// IsIn reports whether the task's work is part of the run's.
func (t TaskLine) IsIn() bool { return t.State == TaskLanded || t.State == TaskDone }

// heading names the task for a list. Tasks do not begin in order, so its number is not that of its run.
func (t TaskLine) heading(titleBytes int) string {
	heading := fmt.Sprintf("%d. %s", t.Number, text.OneLine(t.Title, titleBytes))
	if t.Run != "" {
		heading += " (run " + t.Run + ")"
	}
	return heading
}

// standing is the task's state, with the reason for it if there is one.
func (t TaskLine) standing() string {
	if t.Why == "" {
		return string(t.State)
	}
	return string(t.State) + ": " + text.OneLine(t.Why, 600)
}

// A Board has a line for each task of a loop, those not begun included.
type Board struct {
	tasks      []TaskLine
	sideBySide bool
}

// NewBoard returns the board of a loop that has no records yet.
func NewBoard(in Input) *Board {
	b := &Board{sideBySide: in.SideBySide()}
	for i, task := range in.Tasks {
		b.tasks = append(b.tasks, TaskLine{Number: i + 1, Title: task.Title(), State: TaskWaiting})
	}
	return b
}

// Tasks returns the lines, in the order of the list. The caller does not change them.
func (b *Board) Tasks() []TaskLine { return b.tasks }

func readBoard(runs *engine.Engine, id string, in Input) (*Board, error) {
	b := NewBoard(in)
	if len(b.tasks) == 0 {
		return b, nil
	}
	for r, err := range runs.Records(id, 0) {
		if err != nil {
			return nil, err
		}
		b.Add(r)
	}
	return b, nil
}

func boardOf(runs *engine.Engine, id string, start engine.Start) (flow.Board, error) {
	in, err := InputOf(start)
	if err != nil {
		return nil, err
	}
	return readBoard(runs, id, in)
}

// Add takes in a record of the loop.
func (b *Board) Add(r engine.Record) {
	change, ok := taskChange(r)
	if !ok || change.Number > len(b.tasks) {
		return
	}
	line := &b.tasks[change.Number-1]
	change.Title = line.Title
	change.Run = cmp.Or(change.Run, line.Run)
	change.Changed = r.Seq
	change.Earlier = line.Earlier
	if line.Run != "" && line.Run != change.Run {
		change.Earlier = append(change.Earlier, line.Run)
	}
	if change.State == TaskQueued && !b.sideBySide {
		change.State = TaskDone
	}
	*line = change
}

// Lines is for a terminal, which has room for only so many.
func (b *Board) Lines(most int) (lines []string) {
	shown := b.tasks
	if len(shown) > most {
		counts := map[TaskState]int{}
		for _, t := range b.tasks {
			counts[t.State]++
		}
		lines = append(lines, fmt.Sprintf("%d of %d tasks done, %d set aside, %d waiting",
			counts[TaskLanded]+counts[TaskDone], len(b.tasks), counts[TaskSetAside], counts[TaskWaiting]))
		shown = slices.DeleteFunc(slices.Clone(shown), func(t TaskLine) bool { return t.IsIn() || t.State == TaskSetAside || t.State == TaskWaiting })
	}
	runWidth := 0
	for _, t := range shown {
		runWidth = max(runWidth, len(t.Run))
	}
	for _, t := range shown {
		lines = append(lines, fmt.Sprintf("task %-4d %-*s %-*s  %s", t.Number, len(TaskParked), t.State, runWidth, t.Run, t.Title))
	}
	return lines[:min(len(lines), most)]
}

// TaskMovedBy returns the number of the task whose state a record changes, or 0.
func TaskMovedBy(r engine.Record) int {
	line, ok := taskChange(r)
	if !ok {
		return 0
	}
	return line.Number
}

// taskChange returns how a task stands after a record, if the record moves one on.
func taskChange(r engine.Record) (line TaskLine, ok bool) {
	_, step, _ := Step(r.Call)
	line.Number = taskNumber(r.Call)
	began := r.Kind == engine.KindIntent
	ended := r.Kind == engine.KindReceipt && r.Error == ""
	switch {
	case step == StepTask && began:
		line.State = TaskWorking
		line.Run = r.Child
	case step == StepTask && ended:
		line.State = TaskQueued
		if child := flow.Payload[engine.Ended](r); child.State != engine.Succeeded {
			line.State = TaskSetAside
			line.Why = failureOf(child).words
		}
	case step == StepParked && ended && flow.Payload[bool](r):
		line.State = TaskParked
	case step == StepAnswered && ended && flow.Payload[bool](r):
		line.State = TaskWorking
	case step == StepMerge && began:
		line.State = TaskJudging
	case step == StepMerge && ended && flow.Payload[Landing](r).Conflict != "":
		line.State = TaskSentBack
		line.Why = flow.Payload[Landing](r).Conflict
	case step == StepUnshelve && ended && flow.Payload[Unshelved](r).Conflict != "":
		line.State = TaskSentBack
		line.Why = flow.Payload[Unshelved](r).Conflict
	case step == StepEnded && ended:
		ending := flow.Payload[TaskEnding](r)
		line.State = TaskSetAside
		if ending.Landed {
			line.State = TaskLanded
		}
		line.Commit = ending.Commit
		line.Why = ending.Why
	}
	return line, line.State != "" && line.Number > 0
}

// taskNumber reads which task a call is about: 3 for "lap/0/merge/3". It is 0 for none.
func taskNumber(call string) int {
	parts := strings.Split(call, "/")
	if len(parts) < 4 {
		return 0
	}
	n, _ := strconv.Atoi(parts[3])
	return n
}

func (b *Board) table() [][]string {
	if len(b.tasks) == 0 {
		return nil
	}
	rows := [][]string{{"TASK", "STATE", "RUN", "COMMIT", "TITLE"}}
	for _, t := range b.tasks {
		commit := fmt.Sprintf("%.12s", cmp.Or(t.Commit, "-"))
		rows = append(rows, []string{strconv.Itoa(t.Number), string(t.State), cmp.Or(t.Run, "-"), commit, text.OneLine(t.Title, 60)})
	}
	return rows
}

// narrateQueue tells of a task's way through the merge queue.
func narrateQueue(r engine.Record) []flow.Event {
	line, ok := taskChange(r)
	if !ok {
		return nil
	}
	e := flow.Event{Text: fmt.Sprintf("task %d %s", line.Number, line.standing())}
	switch line.State {
	case TaskLanded:
		e.Tone = tone.Good
		if line.Commit != "" {
			e.Text += fmt.Sprintf(" as %.12s", line.Commit)
		} else {
			e.Text += ", with nothing to change"
		}
	case TaskParked, TaskSentBack, TaskSetAside:
		e.Tone = tone.Warning
	default:
		e.Tone = tone.Quiet
	}
	return []flow.Event{e}
}
