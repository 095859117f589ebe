package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/lapwing/lapwing/internal/testkit/testenv"
)

const stripePlan = `-- lapwing.yaml --
tools:
  stripe: {openapi: %q, url: %q, effects: {GetCharges: read}}
-- plan.ts --
import { tools } from "lapwing";
export const uses = [%s];
export default async function () {
  const { data } = await tools.stripe.GetCharges({ limit: 1 });
  return (await tools.stripe.PostRefunds({ body: { charge: data[0]!.id } })).amount;
}
-- empty.ts --
export default () => 1;
`

// BenchmarkStripe sets the second run of a plan on Stripe's OpenAPI document against the first, which has a new
// state folder. No second run can beat that of an empty plan with no tools, so that is reported as the floor.
func BenchmarkStripe(b *testing.B) {
	document := os.Getenv("LAPWING_TEST_STRIPE")
	if !filepath.IsAbs(document) {
		b.Skip("needs Stripe's OpenAPI document: set LAPWING_TEST_STRIPE to the absolute path of spec3.json, from github.com/stripe/openapi")
	}
	stripe := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprint(w, `{"data": [{"id": "ch_1"}], "amount": 1200}`)
	}))
	defer stripe.Close()

	for _, c := range [][2]string{{"named", `"stripe.GetCharges", "stripe.PostRefunds"`}, {"all", `"stripe.*"`}} {
		b.Run(c[0], func(b *testing.B) {
			var first, second, empty []float64
			for b.Loop() {
				u := newUser(b)
				u.withChecker()
				u.write(fmt.Sprintf(stripePlan, document, stripe.URL, c[1]))
				run := func(plan string) float64 {
					return testenv.Millis(func() { u.expect("succeeded/completed", "run", plan) })
				}
				run("empty.ts") // so that the first run is not charged for making the journal
				first = append(first, run("plan.ts"))
				second = append(second, run("plan.ts"))
				empty = append(empty, run("empty.ts"))
			}
			b.ReportMetric(testenv.Median(first), "ms/first")
			b.ReportMetric(testenv.Median(second), "ms/second")
			b.ReportMetric(testenv.Median(second)/testenv.Median(first), "x-first")
			b.ReportMetric(testenv.Median(empty)/testenv.Median(first), "floor-x-first")
		})
	}
}
