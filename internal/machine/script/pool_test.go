package script

import (
	"errors"
	"fmt"
	"os"
	"testing"
)

func acquire(t testing.TB, p Program, limits Limits) *VM {
	t.Helper()
	vm, err := Acquire(p, limits)
	must(t, err)
	t.Cleanup(vm.Close)
	return vm
}

// reacquire returns a VM in the process that vm has, after use has had it.
func reacquire(t *testing.T, p Program, limits Limits, use func(*VM)) *VM {
	t.Helper()
	for range 5 { // a busy machine can make a short use look long
		used := acquire(t, p, limits)
		use(used)
		used.Release()
		vm := acquire(t, p, limits)
		used.Close() // which is no longer its to do
		if vm.process == used.process {
			return vm
		}
	}
	t.Fatal("the process was not used again")
	return nil
}

func TestNothingOutlastsARelease(t *testing.T) {
	p := build(t, plan(`import { send, receive, call } from "lapwing";
let count = 0; const list = Array(300).fill(1); let dropped = "x".repeat(9000) + count;
send("loaded");
receive((m) => {
  send([count++, list.length, dropped.length, typeof globalThis.mark, typeof [].mark, typeof Math.max].join());
  globalThis.mark = Array.prototype.mark = 1; delete Math.max; dropped = "";
  for (let i = 0; i < 3000; i++) list.push({ ["key" + i % 50]: i });
  if (m === "soil") { Promise.reject(1); call("left", 1).then(() => send("stale")); receive(() => send("replaced")) }
  else call("own", 2).then(() => send("settled"));
});`))
	vm := reacquire(t, p, Limits{}, func(vm *VM) { wantReplies(t, vm, "loaded|0,300,9001,undefined,undefined,function|left", "soil") })
	wantReplies(t, vm, "loaded|0,300,9001,undefined,undefined,function|own", "look")
	vm.Resolve(1, []byte("null"))
	wantReplies(t, vm, "settled")
	if rejections, err := vm.Unhandled(); len(rejections) > 0 || err != nil {
		t.Errorf("got %v, %v", rejections, err)
	}
}

func TestAProcessIsOnlyForItsProgramAndLimits(t *testing.T) {
	p := build(t, plan(imports+`receive((m) => send(String(new ArrayBuffer(+m).byteLength)))`))
	small := Limits{Memory: 4 << 20}
	vm := reacquire(t, p, small, func(vm *VM) { wantReplies(t, vm, "2000000", "2000000") })
	vm.Release()
	if _, err := send(vm, "1"); !errors.Is(err, errReleased) {
		t.Errorf("after its release, got %v", err)
	}
	wantReplies(t, acquire(t, build(t, plan(imports+`send("other")`)), small), "other")
	wantReplies(t, acquire(t, p, Limits{}), "8000000", "8000000")
	if _, err := send(acquire(t, p, small), "8000000"); !errors.Is(err, ErrMemory) {
		t.Errorf("got %v", err)
	}
}

func TestOnlyASoundProcessIsUsedAgain(t *testing.T) {
	p := build(t, plan(imports+`receive((m) => { if (m === "throw") throw 1; send(m) })`))
	for name, spoil := range map[string]func(*VM){
		"a fault": func(vm *VM) { _, _ = send(vm, "throw") },
		"a reply left half read": func(vm *VM) {
			defer func() { _ = recover() }()
			vm.Post([]byte("first"))
			vm.Post([]byte("second"))
			_ = vm.Receive(func(Message) { panic("no more") })
		},
		"killed while idle": func(vm *VM) {
			vm.Release()
			_ = vm.end()
		},
	} {
		vm := acquire(t, p, Limits{})
		spoil(vm)
		vm.Release()
		wantReplies(t, acquire(t, p, Limits{}), name, name)
	}
}

func TestAProcessThatHasWaitedTooLongIsReaped(t *testing.T) {
	p := build(t, plan(fmt.Sprintf("%s send(%q)", imports, t.Name())))
	vm := acquire(t, p, Limits{})
	vm.Release()
	endIfIdle(vm.process)
	if _, err := vm.stderr.Read(make([]byte, 1)); !errors.Is(err, os.ErrClosed) { // waiting for it closes its pipes
		t.Errorf("got %v", err)
	}
	if takeIdle(p, vm.limits) != nil {
		t.Error("it is still on offer")
	}
}

func TestFewProcessesWait(t *testing.T) {
	p := build(t, plan(fmt.Sprintf("%s send(%q)", imports, t.Name())))
	var all []*VM
	for range maxIdle + 1 {
		all = append(all, acquire(t, p, Limits{}))
	}
	for _, vm := range all {
		vm.Release()
	}
	waiting := 0
	for process := takeIdle(p, all[0].limits); process != nil; process = takeIdle(p, all[0].limits) {
		_ = process.end()
		waiting++
	}
	if waiting > maxIdle {
		t.Errorf("%d processes were kept", waiting)
	}
}
