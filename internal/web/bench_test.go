package web

import (
	"fmt"
	"runtime"
	"testing"

	"github.com/lapwing/lapwing/internal/testkit/testenv"
)

// BenchmarkLongRun times what the page asks for each second, on a run of 100,000
// calls, against one reading of the run as `lapwing show` does it.
func BenchmarkLongRun(b *testing.B) {
	r := newRig(b)
	r.start("r", r.flow("many", paying(100_000)))
	look := func() {
		for _, path := range []string{"", "/overview", "/review", "/requests", "/effects?from=50000"} {
			r.expect(200, "GET", "/api/runs/r"+path, "")
		}
	}
	whole := testenv.Millis(func() { _, _ = r.driver.Status("r") })
	before := heap()
	first := testenv.Millis(look)
	held := heap() - before
	var later []float64
	for b.Loop() {
		later = append(later, testenv.Millis(look))
	}
	b.ReportMetric(whole, "show-ms")
	b.ReportMetric(first, "first-ms")
	b.ReportMetric(testenv.Median(later), "later-ms")
	b.ReportMetric(held, "held-MB")
}

func heap() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc) / 1e6
}

// BenchmarkManyRuns times the inbox and the list with 5,000 runs, of which 1,000 wait for a person.
func BenchmarkManyRuns(b *testing.B) {
	r := newRig(b)
	done, parked := r.flow("done", calling()), r.flow("parked", calling(use("refund", `1`)))
	for i := range 5000 {
		if i%5 == 0 {
			r.start(fmt.Sprint("r", i), parked)
		} else {
			r.start(fmt.Sprint("r", i), done)
		}
	}
	look := func() {
		r.expect(200, "GET", "/api/inbox", "")
		r.expect(200, "GET", "/api/runs", "")
	}
	var busy, idle []float64
	for b.Loop() {
		must(b, r.driver.Remark("r1", "tick", nil))
		busy, idle = append(busy, testenv.Millis(look)), append(idle, testenv.Millis(look))
	}
	b.ReportMetric(testenv.Median(busy), "after-commit-ms")
	b.ReportMetric(testenv.Median(idle), "idle-ms")
}
