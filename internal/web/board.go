package web

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"slices"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/flow"
	"github.com/lapwing/lapwing/internal/flow/loop"
	"github.com/lapwing/lapwing/internal/journal"
	"github.com/lapwing/lapwing/internal/report"
)

// A board follows the tasks of a loop.
type board struct {
	*loop.Board
	input      json.RawMessage // that it was made from
	read       int64           // the last of the loop's records that it has taken in
	waits      [][]int
	sideBySide bool
	ended      map[string]engine.Ended // the tasks' loops that are over, less their output
}

// currentBoard returns the run's board, which may have records yet to read. Only a loop's has any tasks.
func (r *run) currentBoard() *board {
	if r.board != nil && bytes.Equal(r.board.input, r.Start.Input) { // a repair may change the tasks
		return r.board
	}
	var in loop.Input
	if r.Start.Flow == loop.Name {
		in, _ = loop.InputOf(r.Start) // driving it says what is wrong
	}
	r.board = &board{Board: loop.NewBoard(in), input: r.Start.Input, waits: in.Waits, sideBySide: in.SideBySide(), ended: map[string]engine.Ended{}}
	return r.board
}

func (b *board) catchUp(runs *engine.Engine, id string) error {
	for record, err := range runs.Records(id, b.read) {
		if err != nil {
			return err
		}
		b.Add(record)
		b.read = record.Seq
		if record.Kind == engine.KindIntent {
			delete(b.ended, record.Child) // a repair has taken it up again
		}
		if record.Kind == engine.KindReceipt && record.Tool == engine.ToolChild && record.Error == "" {
			ended := flow.Payload[engine.Ended](record)
			ended.Output = nil
			b.ended[ended.ID] = ended
		}
	}
	return nil
}

type taskList struct {
	Tasks []task `json:"tasks"`
	// Queue has the numbers of the tasks that are to land, the next first. It is null if tasks take turns, and so have no queue.
	Queue []int `json:"queue"`
}

// A task is a line of the board. What it has used takes in each of its loops.
type task struct {
	Number  int            `json:"number"`
	Title   string         `json:"title"`
	State   loop.TaskState `json:"state"`
	Cause   engine.Cause   `json:"cause,omitempty"` // of its latest loop's end
	Why     string         `json:"why,omitempty"`
	Run     string         `json:"run,omitempty"`
	Commit  string         `json:"commit,omitempty"`
	After   []int          `json:"after,omitempty"` // the tasks that it still waits for
	Doing   *activity      `json:"doing,omitempty"`
	Last    *lap           `json:"last,omitempty"` // its latest lap to be judged, while its loop is not over
	Laps    int64          `json:"laps"`
	Seconds float64        `json:"seconds"`
	Tokens  int64          `json:"tokens"`
	CostUSD float64        `json:"cost_usd"`

	Latest *report.TranscriptEntry `json:"latest,omitempty"`
}

func (s *Server) listTasks(_ *http.Request, run *run) (any, error) {
	list := taskList{Tasks: []task{}}
	b := run.currentBoard()
	if len(b.Tasks()) == 0 {
		return list, nil
	}
	if err := b.catchUp(s.runner.Engine, run.ID); err != nil {
		return nil, err
	}
	for _, line := range b.Tasks() {
		t, err := s.task(b, line)
		if err != nil {
			return nil, err
		}
		list.Tasks = append(list.Tasks, t)
	}
	if b.sideBySide {
		list.Queue = b.queue()
	}
	return list, nil
}

func (s *Server) task(b *board, line loop.TaskLine) (task, error) {
	t := task{Number: line.Number, Title: line.Title, State: line.State, Why: line.Why, Run: line.Run, Commit: line.Commit}
	if line.State == loop.TaskWaiting && line.Number <= len(b.waits) {
		for _, place := range b.waits[line.Number-1] {
			if !b.Tasks()[place].IsIn() {
				t.After = append(t.After, place+1)
			}
		}
	}
	ended, over := b.ended[line.Run]
	t.Cause = ended.Cause
	used := ended.Used
	if !over && line.Run != "" {
		err := s.runs.with(line.Run, skimmed, func(own *run) error {
			used = own.Used
			return s.describeWork(&t, own)
		})
		if err != nil && !errors.Is(err, journal.ErrNotFound) { // it is about to begin
			return t, err
		}
	}
	for _, id := range line.Earlier {
		used = used.Plus(b.ended[id].Used)
	}
	t.Laps = used[engine.Laps]
	t.Seconds = float64(used[engine.Time]) / 1000
	t.Tokens = used[engine.Tokens]
	t.CostUSD = dollars(used)
	return t, nil
}

// describeWork says what the loop of a task is doing, and how its last lap went.
func (s *Server) describeWork(t *task, own *run) (err error) {
	for _, l := range slices.Backward(own.loopHistory.Laps) {
		if l.N > 0 && len(l.Gate.Checks) > 0 {
			t.Last = new(own.lapOf(l))
			break
		}
	}
	t.Doing = own.doing()
	if t.Doing != nil {
		t.Latest, err = s.latestLine(own.ID, t.Doing.intent)
	}
	return err
}

// queue lists the task that is being judged, and then those that wait their turn, in the order that they came.
func (b *board) queue() []int {
	ranks := map[loop.TaskState]int{loop.TaskJudging: 1, loop.TaskQueued: 2}
	lines := slices.DeleteFunc(slices.Clone(b.Tasks()), func(t loop.TaskLine) bool { return ranks[t.State] == 0 })
	slices.SortFunc(lines, func(x, y loop.TaskLine) int {
		return cmp.Or(ranks[x.State]-ranks[y.State], cmp.Compare(x.Changed, y.Changed))
	})
	numbers := []int{}
	for _, line := range lines {
		numbers = append(numbers, line.Number)
	}
	return numbers
}
