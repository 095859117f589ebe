package program

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/lapwing/lapwing/internal/machine/script"
)

// playAlone plays a plan with no engine. It answers each call with what it was given, but fails every nth.
func playAlone(t testing.TB, code string, input, nth int, limits script.Limits) {
	t.Helper()
	source, err := FromText(`import { map, tools } from "lapwing"; ` + code)
	if err != nil {
		t.Fatal(err)
	}
	built, err := Program{Source: source}.Build()
	if err != nil {
		t.Fatal(err)
	}
	vm, err := script.Start(built, limits)
	if err != nil {
		t.Fatal(err)
	}
	defer vm.Close()
	vm.Post(fmt.Appendf(nil, `{"value": %d}`, input))
	var last []byte
	for last == nil && err == nil {
		err = vm.Receive(func(m script.Message) {
			switch {
			case m.ID == 0:
				last = m.Text
			case m.ID%nth == 0:
				vm.Post(fmt.Appendf(nil, `{"id": %d, "error": {"message": "no", "code": "refused"}}`, m.ID))
			default:
				vm.Resolve(m.ID, m.Args)
			}
		})
	}
	if !bytes.HasPrefix(last, []byte(`{"op":"return"`)) {
		t.Fatalf("the plan ended with %s, %v", last, err)
	}
}

func TestAPlanThatKeepsNoResultsNeedsNoMoreMemory(t *testing.T) {
	playAlone(t, `export default async function (calls: number) {
  for (let done = 0; done < calls; done += 10) await map.settled(Array(10).keys(), (n) => tools.shop.refund({ ["order" + (done + n)]: n }));
}`, 20_000, 7, script.Limits{Memory: 1 << 20})
}

// BenchmarkCall is the script's part of a call, in a plan like that of the benchmarks of whole runs.
func BenchmarkCall(b *testing.B) {
	playAlone(b, `export default async function (calls: number) {
  const orders = Array.from({ length: calls }, (_, index) => "o" + index);
  await map(orders, (order) => tools.shop.refund({ order, amount: 1999 }), { concurrency: 64 });
}`, b.N, b.N+1, script.Limits{})
}
