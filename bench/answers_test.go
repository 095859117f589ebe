package bench

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/machine/state"
	"github.com/lapwing/lapwing/internal/runner"
	"github.com/lapwing/lapwing/internal/testkit/testenv"
	"github.com/lapwing/lapwing/internal/web"
)

// A parkedRun has made its calls, and waits for approvals.
type parkedRun struct {
	*runner.Runner
	id string
}

func newParkedRun(b *testing.B, calls, approvals int) parkedRun {
	r, err := runner.Open(runner.Options{Folder: state.Folder(b.TempDir())})
	must(b, err)
	b.Cleanup(r.Close)
	rig, err := Open(r.Folder.String(), b.TempDir())
	must(b, err)
	defer func() { must(b, rig.Close()) }()
	rig.Approvers, err = r.Approvers(nil)
	must(b, err)
	id, err := rig.PrepareStream(b.Context(), calls, approvals)
	must(b, err)
	s, err := rig.Drive(b.Context(), id, engine.Options{})
	must(b, err)
	if len(s.Requests) != approvals || s.Used[engine.Effects] != int64(calls) {
		b.Fatalf("the run is %s after %d effects: %s", s.Outcome, s.Used[engine.Effects], s.Detail)
	}
	return parkedRun{r, id}
}

func (run parkedRun) command(b *testing.B, program string, args ...string) {
	cmd := exec.Command(program, args...)
	cmd.Env = []string{"LAPWING_HOME=" + run.Folder.String(), "HOME=" + b.TempDir()}
	if out, err := cmd.CombinedOutput(); err != nil {
		b.Fatalf("%v: %v\n%s", args, err, out)
	}
}

// firstView asks a server that has read nothing yet for all that the page needs to show the run.
func (run parkedRun) firstView(b *testing.B) {
	server := web.New(run.Runner, "")
	for _, part := range []string{"overview", "requests"} {
		request := httptest.NewRequest(http.MethodGet, fmt.Sprintf("http://127.0.0.1/api/runs/%s/%s", run.id, part), nil)
		request.Header.Set("Authorization", "Bearer "+server.Token)
		response := httptest.NewRecorder()
		server.ServeHTTP(response, request)
		if response.Code != http.StatusOK {
			b.Fatalf("%s: %d %s", part, response.Code, response.Body)
		}
	}
}

// BenchmarkAnswers sets what a person asks of a run of 200,000 calls against the same of one of 20,000.
func BenchmarkAnswers(b *testing.B) {
	const calls, rounds = 20_000, 15
	program := filepath.Join(b.TempDir(), "lapwing")
	must(b, exec.Command("go", "build", "-o", program, "../cmd/lapwing").Run())
	for b.Loop() {
		small, large := newParkedRun(b, calls, rounds), newParkedRun(b, 10*calls, rounds)
		for name, ask := range map[string]func(run parkedRun, round int){
			"show":     func(run parkedRun, _ int) { run.command(b, program, "show", run.id) },
			"list":     func(run parkedRun, _ int) { run.command(b, program, "list") },
			"decision": func(run parkedRun, round int) { run.command(b, program, "approve", run.id, fmt.Sprint("q", round+1)) },
			"page":     func(run parkedRun, _ int) { run.firstView(b) },
		} {
			var ofSmall, ofLarge []float64
			for round := range rounds {
				ofSmall = append(ofSmall, testenv.Millis(func() { ask(small, round) }))
				ofLarge = append(ofLarge, testenv.Millis(func() { ask(large, round) }))
			}
			b.ReportMetric(testenv.Median(ofLarge), "ms-"+name)
			b.ReportMetric(testenv.Median(ofLarge)/testenv.Median(ofSmall), "x-"+name)
		}
	}
}
