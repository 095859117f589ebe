package bench

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/journal"
)

// A longRun is a run of stream.ts in a journal of its own, which a new process drives.
type longRun struct {
	*Rig
	home, dir, id string
	calls         int
}

func newLongRun(b *testing.B, calls int) longRun {
	run := longRun{home: b.TempDir(), dir: b.TempDir(), calls: calls}
	var err error
	run.Rig, err = Open(run.home, run.dir)
	must(b, err)
	b.Cleanup(func() { must(b, run.Close()) })
	run.id, err = run.PrepareStream(b.Context(), calls, 0)
	must(b, err)
	return run
}

// A cost is what a drive took: its time, and the peak memory of Lapwing's process and the plan's together.
type cost struct{ seconds, megabytes float64 }

// drive takes the run to its end, or kills it once it has had more than so many effects.
func (run longRun) drive(b *testing.B, killAfter int) (c cost) {
	driver := exec.Command(self(b), "drive", run.home, run.dir, run.id, strconv.Itoa(run.calls))
	driver.Stderr = os.Stderr
	began := time.Now()
	must(b, driver.Start())
	ended := make(chan error)
	go func() { ended <- driver.Wait() }()
	for killed := false; ; {
		select {
		case err := <-ended:
			if !killed {
				must(b, err)
			}
			c.seconds = time.Since(began).Seconds()
			return c
		case <-time.After(100 * time.Millisecond):
		}
		c.megabytes = max(c.megabytes, peakMegabytes(strconv.Itoa(driver.Process.Pid)))
		listed, err := run.List(run.id)
		must(b, err)
		if listed[0].Used[engine.Effects] > int64(killAfter) && !killed {
			must(b, driver.Process.Kill())
			killed = true
		}
	}
}

var highWaterMark = regexp.MustCompile(`VmHWM:\s*(\d+) kB`)

// peakMegabytes adds up the most that a process and its children have each had resident, or gives 0
// if it has ended. Getrusage would not do: it starts each process at the size of its parent.
func peakMegabytes(pid string) (peak float64) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%s/status", pid))
	if m := highWaterMark.FindSubmatch(status); m != nil {
		kibibytes, _ := strconv.Atoi(string(m[1]))
		peak = float64(kibibytes<<10) / 1e6
	}
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%s/task/*/children", pid))
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for child := range strings.FieldsSeq(string(children)) {
			peak += peakMegabytes(child)
		}
	}
	return peak
}

// BenchmarkScale sets a run of 1,000,000 calls against those of 100,000 just before and after it.
func BenchmarkScale(b *testing.B) {
	whole := func(calls int) cost { return newLongRun(b, calls).drive(b, calls) }
	for b.Loop() {
		before, large, after := whole(100_000), whole(1_000_000), whole(100_000)
		b.ReportMetric(large.megabytes, "MB")
		b.ReportMetric(2*large.megabytes/(before.megabytes+after.megabytes), "x-memory")
		b.ReportMetric(2*large.seconds/(before.seconds+after.seconds), "x-time")
	}
}

// BenchmarkTenMillion kills a run of 10,000,000 calls when it has made nine tenths of them, and resumes it.
func BenchmarkTenMillion(b *testing.B) {
	const calls = 10_000_000
	for b.Loop() {
		run := newLongRun(b, calls)
		killed := run.drive(b, calls*9/10)
		resumed := run.drive(b, calls)
		file, err := os.Stat(filepath.Join(run.home, journal.LocalFile))
		must(b, err)
		b.ReportMetric(killed.seconds, "s-until-killed")
		b.ReportMetric(resumed.seconds, "s-resumed")
		b.ReportMetric(max(killed.megabytes, resumed.megabytes), "MB")
		b.ReportMetric(float64(file.Size())/1e6, "MB-disk")
	}
}
