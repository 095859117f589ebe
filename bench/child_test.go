package bench

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/flow/plan"
)

// Each run has a number of its own in both plans, so that it gains nothing from the runs before it.
const (
	parentPlan = `import { plan } from "lapwing";
export default async function (calls: number): Promise<number> {
  let sum = 0;
  for (let n = 0; n < calls; n++) sum += (await plan("./child.ts", { n: %s })) === %d ? 1 : 0;
  return sum;
}`
	childPlan = `export default function ({ n }: { n: number }): number { return n >= 0 ? %d : 0; }`
)

// BenchmarkChildPlan sets each further call of a child plan against a whole run that calls it
// once, from the check on. The calls are made one after another.
func BenchmarkChildPlan(b *testing.B) {
	const further = 100
	runs := 0
	for _, inputs := range []struct{ name, expression string }{{"same-input", "0"}, {"other-inputs", "n"}} {
		b.Run(inputs.name, func(b *testing.B) {
			run := func(calls int) time.Duration {
				runs++
				return runParent(b, fmt.Sprintf(parentPlan, inputs.expression, runs), fmt.Sprintf(childPlan, runs), calls)
			}
			var one, many time.Duration
			for b.Loop() {
				one += run(1)
				many += run(1 + further)
			}
			each := (many - one) / further
			b.ReportMetric(one.Seconds()*1000/float64(b.N), "ms/run")
			b.ReportMetric(each.Seconds()*1000/float64(b.N), "ms/further-call")
			b.ReportMetric(float64(each)/float64(one), "x-run")
		})
	}
}

// runParent checks and runs a plan in a new workspace, with a new journal.
func runParent(b *testing.B, parent, child string, calls int) time.Duration {
	dir, err := filepath.EvalSymlinks(b.TempDir())
	must(b, err)
	must(b, os.WriteFile(filepath.Join(dir, "parent.ts"), []byte(parent), 0o644))
	must(b, os.WriteFile(filepath.Join(dir, "child.ts"), []byte(child), 0o644))
	rig, err := Open(b.TempDir(), dir)
	must(b, err)
	defer func() { must(b, rig.Close()) }()
	count := strconv.Itoa(calls)
	return timed(func() {
		checked, err := plan.Check(b.Context(), rig.host, plan.Request{Spec: rig.spec, Path: "parent.ts", Input: json.RawMessage(count)}, true)
		must(b, err)
		start, err := checked.Start(rig.host)
		must(b, err)
		id, err := rig.Create("", start)
		must(b, err)
		s, err := rig.Drive(b.Context(), id, engine.Options{})
		must(b, err)
		if string(s.Output) != count {
			b.Fatalf("the run is %s, with the output %s: %s", s.Outcome, s.Output, s.Detail)
		}
	})
}
