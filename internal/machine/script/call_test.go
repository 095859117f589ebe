package script

import (
	"fmt"
	"strings"
	"testing"
)

const callImports = `import { call, resolve, reject } from "lapwing"; `

// wantMessages writes a call as "ID HEAD ARGS".
func wantMessages(t *testing.T, vm *VM, want ...string) {
	t.Helper()
	var got []string
	must(t, vm.Receive(func(m Message) {
		if m.ID == 0 {
			got = append(got, string(m.Text))
		} else {
			got = append(got, fmt.Sprintf("%d %s %s", m.ID, m.Text, m.Args))
		}
	}))
	if strings.Join(got, "|") != strings.Join(want, "|") {
		t.Errorf("got %.500q\nwant %.500q", got, want)
	}
}

func TestACallIsSettledOnceByTheHostOrTheScript(t *testing.T) {
	vm := start(t, callImports+`
const report = (p) => p.then((value) => send("got " + JSON.stringify(value)), (reason) => send("failed " + reason));
receive((m) => {
  if (m === "settle") return [reject(2, "no"), resolve(3, "yes"), resolve(2, "late"), reject(99, 0)];
  const loop = {}; loop.self = loop;
  for (const args of [{ é: [1] }, loop, undefined, { toJSON: () => (report(call("inner", 0)), "outer") }]) report(call("head", args));
});`, Limits{})
	vm.Post([]byte("go"))
	wantMessages(t, vm, `1 head {"é":[1]}`, "2 head null", "3 inner 0", `4 head "outer"`, "failed TypeError: circular reference")
	vm.Resolve(4, []byte(` {"a": "🐦"} `))
	vm.Post([]byte("settle"))
	vm.Resolve(3, []byte("1"))
	vm.Resolve(1, []byte("null"))
	wantMessages(t, vm, `got {"a":"🐦"}`, "failed no", `got "yes"`, "got null")
}

func TestPostingNeverWaitsForTheScript(t *testing.T) {
	vm := start(t, `receive((m) => send(m + m))`, Limits{})
	message := strings.Repeat("x", 10_000)
	const count = 200 // so that both pipes fill
	for range count {
		vm.Post([]byte(message))
	}
	for _, want := range []int{count, count, 0} {
		got := 0
		must(t, vm.Receive(func(m Message) {
			got++
			if len(m.Text) == 2*len(message) {
				vm.Post(m.Text)
			}
		}))
		if got != want {
			t.Errorf("got %d messages, want %d", got, want)
		}
	}
}
