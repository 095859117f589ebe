package script

import (
	"errors"
	"strings"
	"testing"
)

// testLibrary gives scripts z, and the host as send and receive.
var testLibrary = Library{
	"z.ts": Z,
	"index.ts": `export { z, type Schema } from "./z";
export * from "./types";
export { send, receive, call, resolve, reject, explode } from "./runtime";`,
	"types.d.ts": `export interface Order { id: number }`,
	"runtime.ts": `declare const __host: {
  send(message: string): void; receive(handler: (message: string) => void): void;
  call(head: string, args: unknown): Promise<unknown>; resolve(id: number, value: unknown): void; reject(id: number, reason: unknown): void;
};
export const { send, receive, call, resolve, reject } = __host;
export function explode(): never { throw new Error("from the library"); }`,
}

const imports = `import { send, receive, explode, z } from "lapwing"; `

func plan(code string) Source {
	return Source{Entry: "plan.ts", Files: map[string]string{"plan.ts": code}}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func build(t testing.TB, src Source) Program {
	t.Helper()
	p, err := Build(src, testLibrary)
	must(t, err)
	return p
}

func start(t testing.TB, code string, limits Limits) *VM {
	t.Helper()
	vm, err := Start(build(t, plan(imports+code)), limits)
	must(t, err)
	t.Cleanup(vm.Close)
	return vm
}

// send returns the replies to one batch, joined by "|".
func send(vm *VM, messages ...string) (string, error) {
	var batch [][]byte
	for _, m := range messages {
		batch = append(batch, []byte(m))
	}
	sent, err := vm.Send(batch...)
	var replies []string
	for _, reply := range sent {
		replies = append(replies, string(reply))
	}
	return strings.Join(replies, "|"), err
}

func wantReplies(t *testing.T, vm *VM, want string, messages ...string) {
	t.Helper()
	if got, err := send(vm, messages...); got != want || err != nil {
		t.Errorf("got %.500q, %v\nwant %.500q", got, err, want)
	}
}

// wantProblems compares the start of each problem.
func wantProblems(t *testing.T, err error, want ...string) {
	t.Helper()
	got, _ := errors.AsType[Problems](err)
	if len(got) != len(want) || got == nil && err != nil {
		t.Fatalf("got %v\nwant problems %q", err, want)
	}
	for i, p := range got {
		if !strings.HasPrefix(p.String(), want[i]) {
			t.Errorf("got %s\nwant %s", p, want[i])
		}
	}
}
