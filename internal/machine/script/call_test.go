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

func TestAResultIsWhatParseGives(t *testing.T) {
	vm := start(t, callImports+`
const show = (value) => send(JSON.stringify(value));
receive((m) => { show(JSON.parse(m)); call("", 0).then(show) });`, Limits{})
	for i, text := range []string{`{"__proto__": 1, "a": 1, "a": 2}`, `"\ud83d"`, "\"a\xffb\xc3\"", "\"\xed\xa0\xbd\"", `1e400`} {
		vm.Post([]byte(text))
		vm.Resolve(i+1, []byte(text))
		if got, err := vm.Send(); len(got) != 3 || string(got[0]) != string(got[2]) {
			t.Errorf("%q: got %q, %v", text, got, err)
		}
	}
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

// A call's name is a hash of its arguments, so not a byte of them may depend on how they were written.
func TestArgumentsAreWhatStringifyGives(t *testing.T) {
	vm := start(t, callImports+`
receive((code) => {
  for (const write of [(v) => send(JSON.stringify(v) ?? "null"), (v) => call("", v)]) {
    globalThis.reads = 0;
    write((0, eval)(code));
    send("after reads: " + reads);
  }
});`, Limits{})
	values := []string{
		`null`, `undefined`, `true`, `false`, `-7`, `2 ** 31`, `-0`, `0.1`, `1e21`, `1.5e-7`, `NaN`, `-Infinity`, `Symbol()`, `() => 1`,
		`""`, `"é🐦\u2028\x7f</"`, `"\"\\\n\0"`, `"\ud83d"`, `"\udc26\ud83d"`, `"x".repeat(600) + "y".repeat(9000)`, `"x".repeat(70000)`,
		`[]`, `{}`, `[1, , 3]`, `Object.assign([1], { more: 2 })`, `Array(20000).fill("abc")`, `Array(40).fill().reduce((inner) => [inner], 1)`,
		`{ b: 1, 2: 2, a: undefined, 1: 3, "": 4, "\n": 5, é: 6, [Symbol()]: 7, 4294967295: 8 }`, `{ 2: 2, b: undefined, 1: 3, é: [] }`,
		`Object.defineProperty({ a: 1 }, "hidden", { value: 2 })`, `JSON.parse('{"__proto__": 1}')`, `Object.create({ a: 1 })`, `Object.create(null)`,
		`{ a: 1, get b() { return ++reads } }`, `{ set a(_) {} }`, `Object.defineProperty([1], 0, { get: () => ++reads })`,
		`{ toJSON: () => ++reads }`, `{ toJSON: 1 }`, `Object.assign([], { toJSON: () => ++reads })`,
		`new Proxy({ a: 1 }, { get: (o, k) => (reads++, o[k]) })`, `Object.create(new Proxy({}, { has: () => ++reads, get: () => void reads++ }))`,
		`new Date(0)`, `new Number(1)`, `new String("a")`, `new Map()`, `new Error("e")`, `new Uint8Array(2)`, `Math`, `new (class { a = 1 })()`,
		// These change all that follows them.
		`(Object.setPrototypeOf(Array.prototype, new Proxy({}, { has: () => ++reads, get: () => void reads++ })), [1])`,
		`(Object.prototype.toJSON = () => "all", {})`,
	}
	for _, value := range values {
		for _, form := range []string{"(%s)", "[0, %s]", "({ a: %s, z: 0 })"} {
			code := fmt.Sprintf(form, value)
			var got []string
			vm.Post([]byte(code))
			must(t, vm.Receive(func(m Message) { got = append(got, string(m.Text)+string(m.Args)) }))
			if len(got) != 4 || got[0] != got[2] || got[1] != got[3] {
				t.Errorf("%s: got %.200q", code, got)
			}
		}
	}
}
