package script

import (
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/lapwing/lapwing/internal/machine/script/child"
)

// Up to maxIdle processes wait to be used again, each for idleLife.
const (
	maxIdle  = 16
	idleLife = 10 * time.Second
)

var errReleased = errors.New("the script's VM has been released")

// idle holds the processes that have been released, the latest last.
var idle struct {
	sync.Mutex
	processes []*process
}

// Acquire is [Start] for a program that may be started again soon, as a child plan is. It takes a process
// that the same program has released, if there is one. The script cannot tell: every byte of
// its memory has been put back as it was when it had loaded, which is the same each time.
func Acquire(p Program, limits Limits) (*VM, error) {
	for {
		process := takeIdle(p, limits.withDefaults())
		if process == nil {
			return load(p, limits, true)
		}
		vm := &VM{process: process}
		if vm.answers(child.Sync) { // it may have ended while it waited
			vm.sent = process.greeting
			return vm, nil
		}
	}
}

// Release is Close for a VM from [Acquire], which keeps its process for the next if that is worth doing.
func (vm *VM) Release() {
	vm.leave.Do(func() {
		if vm.reading || !vm.answers(child.Reset) {
			_ = vm.end()
			return
		}
		vm.err = errReleased
		vm.sent = nil
		putIdle(vm.process)
	})
}

// answers makes a request. If it reports false, the process has ended.
func (vm *VM) answers(request child.Kind) bool {
	vm.request(request)
	_, err := vm.await(func(Message) {})
	return err == nil
}

func takeIdle(program Program, limits Limits) *process {
	idle.Lock()
	defer idle.Unlock()
	for i, p := range slices.Backward(idle.processes) {
		if p.limits == limits && p.program.code == program.code {
			idle.processes = slices.Delete(idle.processes, i, i+1)
			p.expiry.Stop()
			p.program = program // the same code may come from other lines of source
			return p
		}
	}
	return nil
}

func putIdle(p *process) {
	idle.Lock()
	defer idle.Unlock()
	idle.processes = append(idle.processes, p)
	p.expiry = time.AfterFunc(idleLife, func() { endIfIdle(p) })
	if len(idle.processes) > maxIdle {
		_ = idle.processes[0].end()
		idle.processes = slices.Delete(idle.processes, 0, 1)
	}
}

func endIfIdle(p *process) {
	idle.Lock()
	defer idle.Unlock()
	if i := slices.Index(idle.processes, p); i >= 0 {
		_ = p.end()
		idle.processes = slices.Delete(idle.processes, i, i+1)
	}
}
