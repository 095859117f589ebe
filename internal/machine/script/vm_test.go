package script

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestBatchingChangesNothing(t *testing.T) {
	const code = `send("loaded"); Promise.resolve().then(() => send("settled"));
receive((m) => {
  Promise.resolve().then(() => {}).then(() => send(m + "2"));
  send(m + "1");
  if (m === "c") throw new Error("no");
});`
	const want = "loaded|settled|a1|a2|b1|b2"
	for _, batches := range [][]string{{"a b c d"}, {"a", "b", "c", "d"}, {"", "a b", "c d"}} {
		vm := start(t, code, Limits{})
		var replies []string
		var err error
		for _, batch := range batches {
			var got string
			if got, err = send(vm, strings.Fields(batch)...); got != "" {
				replies = append(replies, got)
			}
		}
		if got := strings.Join(replies, "|"); got != want || err == nil || err.Error() != "plan.ts:5:28: Error: no" {
			t.Errorf("%q: got %s, %v", batches, got, err)
		}
	}
}

func TestMessagesCrossUnchanged(t *testing.T) {
	vm := start(t, `receive((m) => send(m.slice(0, 1) + m.slice(1)))`, Limits{})
	big := strings.Repeat("é", 1<<20) // far more than a pipe holds, in both directions
	messages := []string{"", "a\x00b", "🐦 \u2028", big, big}
	wantReplies(t, vm, strings.Join(messages, "|"), messages...)
}

func TestExceptionsNameTheSourcesOwnPlaces(t *testing.T) {
	src := Source{Entry: "my plans/é.ts", Files: map[string]string{
		"my plans/é.ts": "type T = 1;\nimport { f } from '../../lib';\n\nf();\n//# sourceMappingURL=data:application/json," +
			`{"version":3,"sources":["forged.ts"],"mappings":"AAAA;AAAA;AAAA;AAAA"}`,
		"../lib.ts": imports + "\nexport function f(): void {\n  explode();\n}",
	}}
	_, err := Start(build(t, src), Limits{})
	if want := "../lib.ts:3:3: Error: from the library\n  from my plans/é.ts:4:1"; err == nil || err.Error() != want {
		t.Errorf("got %v\nwant %s", err, want)
	}
}

func TestAnythingThrownIsAFault(t *testing.T) {
	for code, want := range map[string]string{
		`receive(() => { throw null })`:        "thrown: null",
		`receive(() => { throw { code: 7 } })`: `thrown: {"code":7}`,
		`receive(() => { throw 1n })`:          "cannot be shown",
		`receive(() => send(1))`:               "takes a string",
		`receive(1)`:                           "not a function",
		``:                                     "takes no messages",
	} {
		_, err := send(start(t, code, Limits{}), "go")
		if _, ok := errors.AsType[*Fault](err); !ok || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", code, err, want)
		}
	}
}

func TestUnhandledListsRejectionsUntilTheyAreHandled(t *testing.T) {
	vm := start(t, `
const late = Promise.reject(new Error("late"));
(async () => { await null; throw new Error("dropped"); })();
(async () => { try { await Promise.reject(1); } catch {} })();
receive(() => late.catch(() => {}));`, Limits{})
	for _, want := range []string{"[plan.ts:2:33: Error: late plan.ts:3:38: Error: dropped]", "[plan.ts:3:38: Error: dropped]"} {
		if got, err := vm.Unhandled(); fmt.Sprint(got) != want || err != nil {
			t.Errorf("got %v, %v\nwant %s", got, err, want)
		}
		wantReplies(t, vm, "", "handle")
	}
}

func TestTheGlobalsAreTheLanguagesAndTheHost(t *testing.T) {
	const want = "AggregateError Array ArrayBuffer BigInt BigInt64Array BigUint64Array Boolean DataView Date Error EvalError " +
		"Float16Array Float32Array Float64Array Function Infinity Int16Array Int32Array Int8Array InternalError Iterator JSON Map " +
		"Math NaN Number Object Promise Proxy RangeError ReferenceError Reflect RegExp Set String Symbol SyntaxError TypeError " +
		"URIError Uint16Array Uint32Array Uint8Array Uint8ClampedArray WeakMap WeakSet __host decodeURI decodeURIComponent " +
		"encodeURI encodeURIComponent escape eval globalThis isFinite isNaN parseFloat parseInt undefined unescape"
	vm := start(t, `Object.getOwnPropertyNames(globalThis).sort().forEach((name) => send(name)); send(String(delete globalThis.__host))`, Limits{})
	wantReplies(t, vm, strings.ReplaceAll(want, " ", "|")+"|true")
}

func TestNothingDependsOnTheMachine(t *testing.T) {
	t.Setenv("TZ", "Asia/Tokyo")
	vm := start(t, `receive(async (code) => { try { send(String(await (0, eval)(code))) } catch (e) { send(String(e)) } })`, Limits{})
	for code, want := range map[string]string{
		`Date.now()`:                        `Date.now() would differ when the run is replayed; use now() from "lapwing"`,
		`Math.random()`:                     `use random() from "lapwing"`,
		`new Date()`:                        "use now()",
		`Date(0)`:                           "use now()",
		`new (new Date(0).constructor)()`:   "use now()",
		`new (class extends Date {})()`:     "use now()",
		`new Date(0).toString()`:            "Thu Jan 01 1970 00:00:00 GMT+0000",
		`new Date(2020, 6, 1).toJSON()`:     "2020-07-01T00:00:00.000Z",
		`Date.parse("1970-01-01T00:00:01")`: "1000",
		`new Date(0) instanceof Date`:       "true",
		`Reflect.construct = (real) => real; new Date(7).getTime()`: "7",
	} {
		if got, err := send(vm, code); !strings.HasSuffix(got, want) && !strings.Contains(got, " "+want) || err != nil {
			t.Errorf("%s: got %q, %v; want %s", code, got, err, want)
		}
	}
}

func TestNoModuleCanBeLoaded(t *testing.T) {
	module := filepath.Join(t.TempDir(), "module.js")
	must(t, os.WriteFile(module, []byte("export default 1"), 0o600))
	vm := start(t, `receive((name) => import(name).then(() => send("loaded"), (e) => send(e.name)))`, Limits{})
	wantReplies(t, vm, "ReferenceError|ReferenceError|ReferenceError", "os", "std", module)
}

func TestLimitsCannotBeCaught(t *testing.T) {
	brief := Limits{CPU: 100 * time.Millisecond}
	small := Limits{Memory: 16 << 20, Output: 1 << 20}
	for _, c := range []struct {
		name, code string
		limits     Limits
		want       error
		located    bool
	}{
		{"loop", `for (;;) {}`, brief, ErrCPU, true},
		{"loop in executors", `for (;;) new Promise(() => { for (;;) {} })`, brief, ErrCPU, true},
		{"loop in jobs", `for (;;) await null`, brief, ErrCPU, false},
		{"loop in the engine", `Array.prototype.indexOf.call({ length: 2 ** 53 - 1 }, 1)`, brief, ErrCPU, false},
		{"backtracking", `/(a+)+b/.test("a".repeat(99))`, brief, ErrCPU, false},
		{"small objects", `for (let list = null; ; ) list = { list }`, small, ErrMemory, false},
		{"growing array", `for (const list = []; ; ) list.push(1)`, small, ErrMemory, false},
		{"one buffer", `new ArrayBuffer(2 ** 30).slice(1)`, Limits{}, ErrMemory, false},
		{"one string", `send("x".repeat(2 ** 29 + 1))`, Limits{}, ErrMemory, false},
		{"recursion", `(function f() { try { f() } catch { f() } })()`, Limits{}, ErrDepth, true},
		{"recursion through the engine", `(function f() { [1].forEach(new Proxy(f, {})) })()`, Limits{}, ErrDepth, true},
		{"async recursion", `await (async function f() { await f() })()`, Limits{}, ErrDepth, true},
		{"flood", `for (;;) send("x".repeat(1000))`, small, ErrOutput, true},
		{"flood of nothing", `for (;;) send("")`, small, ErrOutput, true},
	} {
		t.Run(c.name, func(t *testing.T) {
			vm := start(t, `receive(async (m) => { send(m); if (m === "go") try { `+c.code+` } catch {} finally { send("survived") } })`, c.limits)
			got, err := send(vm, "before", "go", "after")
			if got != "before" || !errors.Is(err, c.want) || c.located && !strings.HasPrefix(err.Error(), "plan.ts:1:") {
				t.Errorf("got %.50q, %v; want %v", got, err, c.want)
			}
			if _, again := send(vm, "again"); !errors.Is(again, c.want) {
				t.Errorf("then got %v", again)
			}
		})
	}
}

func TestLimitsApplyWhileLoading(t *testing.T) {
	if _, err := Start(build(t, plan(`for (;;) {}`)), Limits{CPU: time.Millisecond}); !errors.Is(err, ErrCPU) {
		t.Errorf("got %v", err)
	}
}

func TestDeepButFiniteWorkIsAllowed(t *testing.T) {
	vm := start(t, `const depth = (n) => n ? 1 + depth(n - 1) : 0; send(String(depth(4900)));
try { JSON.parse("[".repeat(1e6)) } catch { send("refused") }`, Limits{})
	wantReplies(t, vm, "4900|refused")
}

func TestOneMessageMayRunMillionsOfJobs(t *testing.T) {
	vm := start(t, `receive(async () => { for (let i = 0; i < 2 ** 20 + 9; i++) await null; send("done") })`, Limits{CPU: time.Minute})
	wantReplies(t, vm, "done", "go")
}

// caller makes calls as a plan's library does, 64 at once.
const caller = callImports + `
const refund = (order) => call("shop.refund", { order, amount: 1250 });
for (let i = 0; i < 64; i++) (async () => { for (;;) { await refund("o" + i); GARBAGE } })();`

// answer completes the 64 calls after an id, and checks that each leads to another.
func answer(t testing.TB, vm *VM, after int) {
	const width = 64
	for i := range width {
		vm.Resolve(after+1+i, []byte(`{"ok":true,"amount":1250}`))
	}
	calls := 0
	if err := vm.Receive(func(Message) { calls++ }); calls < width || err != nil {
		t.Fatalf("after %d calls: %d more, %v", after, calls, err)
	}
}

func TestNoLimitAddsUp(t *testing.T) {
	garbage := `const cycle = {}; cycle.self = cycle; await Promise.reject(cycle).catch(() => {})`
	vm := start(t, strings.Replace(caller, "GARBAGE", garbage, 1), Limits{CPU: 200 * time.Millisecond, Memory: 4 << 20, Output: 8 << 10})
	for id := 0; id < 100_000; id += 64 {
		answer(t, vm, id)
	}
}

func TestCloseEndsASendInProgress(t *testing.T) {
	vm := start(t, `receive(() => { for (;;) {} })`, Limits{CPU: time.Hour})
	go vm.Close()
	_, err := send(vm, "go")
	if _, scripts := errors.AsType[*Fault](err); err == nil || scripts {
		t.Errorf("got %v, want an error that is not the script's", err)
	}
}

func BenchmarkMessage(b *testing.B) {
	b.Run("echo", func(b *testing.B) {
		vm := start(b, `receive(send)`, Limits{})
		batch := slices.Repeat([][]byte{[]byte(`{"ok":true,"amount":1250}`)}, 64)
		for b.Loop() {
			_, err := vm.Send(batch...)
			must(b, err)
		}
		b.ReportMetric(float64(b.Elapsed())/float64(64*b.N), "ns/op")
	})
	b.Run("call", func(b *testing.B) {
		vm := start(b, strings.Replace(caller, "GARBAGE", "", 1), Limits{})
		id := 0
		for ; b.Loop(); id += 64 {
			answer(b, vm, id)
		}
		b.ReportMetric(float64(b.Elapsed())/float64(id), "ns/op")
	})
}

func BenchmarkStartup(b *testing.B) {
	src := zPlan(b)
	p := build(b, src)
	b.Run("exports", func(b *testing.B) {
		for b.Loop() {
			_, _, err := Exports(src, "uses")
			must(b, err)
		}
	})
	b.Run("build", func(b *testing.B) {
		for b.Loop() {
			build(b, src)
		}
	})
	b.Run("start", func(b *testing.B) {
		for b.Loop() {
			vm, err := Start(p, Limits{})
			must(b, err)
			vm.Close()
		}
	})
	b.Run("again", func(b *testing.B) {
		for b.Loop() {
			vm, err := Acquire(p, Limits{})
			must(b, err)
			vm.Release()
		}
	})
}
