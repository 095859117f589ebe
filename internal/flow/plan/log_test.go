package plan

import (
	"fmt"
	"slices"
	"testing"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/flow"
	"github.com/lapwing/lapwing/internal/testkit/flowtest"
)

// logged returns a run's log, once the run has been seen to replay.
func logged(p *flowtest.Project, id string) (lines []string) {
	p.Helper()
	_, err := p.Host.Runs.Replay(id)
	p.Must(err)
	p.Must(p.Host.Runs.Walk(id, func(_ string, r engine.Record) {
		if r.Kind == engine.KindReceipt && What(r.Call) == "log" {
			lines = append(lines, flow.Payload[string](r))
		}
	}))
	return lines
}

func TestTheLinesBeforeAThrowAreLoggedAndNothingElseIsBegun(t *testing.T) {
	p := newProject(t, "")
	id := create(p, `log("one"); void files.write("late", "x"); log("two"); throw new Error("no");`, "max-steps", "1")
	p.Drive(id, "failed/error")
	if lines := logged(p, id); !slices.Equal(lines, []string{"one", "two"}) {
		t.Errorf("the log is %q", lines)
	}
	p.Holds("late", "")
}

func TestALongLogBeginsNothingBeforeAThrow(t *testing.T) {
	p := newProject(t, "")
	id := create(p, fmt.Sprintf(`void now(); for (let i = 0; i <= %d; i++) log(i); throw new Error("no");`, logBatch))
	if used := p.Drive(id, "failed/error").Used[engine.Steps]; used != logBatch {
		t.Errorf("it took %d steps, want those of one batch of lines", used)
	}
	if lines := logged(p, id); len(lines) != logBatch+1 {
		t.Errorf("the log has %d lines", len(lines))
	}
}

func TestALogOfManyBatchesIsWholeAndReplays(t *testing.T) {
	const count = 3 * logBatch
	p := newProject(t, "")
	id := create(p, fmt.Sprintf(`const early = now(); for (let i = 0; i < %d; i++) log(i); await Promise.all([early, now()]);`, count))
	p.Drive(id, "succeeded/completed")
	lines := logged(p, id)
	if len(lines) != count || lines[count-1] != fmt.Sprint(count-1) {
		t.Errorf("the log has %d lines, want %d", len(lines), count)
	}
}
