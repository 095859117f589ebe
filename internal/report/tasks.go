package report

import (
	"cmp"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/flow/loop"
)

// taskRuns has the latest run of each task. Tasks do not begin in order, so task 3 of r need not be r/3.
type taskRuns map[taskName]string

type taskName struct {
	run    string // that has the list of tasks
	number int
}

// subject takes in a record of a run, and returns the run that it is about: a task's, or else that one.
func (t taskRuns) subject(run string, r engine.Record) string {
	task := taskName{run, loop.TaskMovedBy(r)}
	if task.number > 0 && r.Child != "" {
		t[task] = r.Child
	}
	return cmp.Or(t[task], run)
}
