// Package child is the process that a script runs in.
//
// It works from init, and imports only what Go initialises early: the rest of the
// program never starts in this process.
package child

import (
	"bufio"
	"encoding/json"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

const (
	// Name is the argv[0] that turns any binary that imports this package
	// into the child of a VM.
	Name = "lapwing-script"

	// ProgramName is the file that a script's stack frames name.
	ProgramName = "program.js"

	rejectionsShown = 20

	// WatchEvery is how often a process is held to its limits.
	WatchEvery = 100 * time.Millisecond

	// cpuGrace is how long an overdue script has to reach a point where the engine
	// can say where it is.
	cpuGrace = 200 * time.Millisecond

	// ownMemory allows for what the engine does not count: its stack, and ours.
	ownMemory = 512 << 20

	// A script is worth resetting if its heap is cheap to copy, and it has run for so short a time that a new
	// process would add much to its cost. That also bounds what a process can hold on to, such as a grown stack.
	reusableMemory = 8 << 20
	reusableCPU    = 50 * time.Millisecond
)

func init() {
	if len(os.Args) == 1 && os.Args[0] == Name {
		_ = syscall.SetNonblock(syscall.Stderr, true) // nobody reads it yet, and a long panic message must not block the exit
		c := &child{replies: bufio.NewWriterSize(os.Stdout, PipeBuffer)}
		c.serve(bufio.NewReaderSize(os.Stdin, PipeBuffer))
		syscall.Exit(0) // os.Exit would run the host binary's race and coverage hooks
	}
}

// A child runs one script for a VM. It meets every limit by ending the process,
// which leaves the script nothing to catch.
type child struct {
	Setup
	engine *engine
	output []byte // frames of the turn in progress

	turns   int64
	running atomic.Int64 // the turn in progress, or 0
	overdue atomic.Int64 // a turn that has used up its CPU time

	freshAt time.Duration // the CPU time at which the script was last as it had loaded

	mu        sync.Mutex
	replies   *bufio.Writer
	unflushed int // turns
}

// serve acts on frames until the parent hangs up.
func (c *child) serve(requests *bufio.Reader) {
	var buffer []byte
	for {
		kind, payload, err := ReadFrame(requests, buffer)
		if err != nil {
			return
		}
		buffer = payload
		switch kind {
		case Message:
			c.turn(func() { c.engine.deliver(payload) })
			continue
		case Result:
			c.turn(func() { c.engine.deliverResult(splitResult(payload)) })
			continue
		case Load:
			if c.load(payload, requests) != nil {
				return
			}
		case Unhandled:
			c.turn(func() {
				for _, f := range c.engine.unhandled(rejectionsShown) {
					c.output = AppendFrame(c.output, Rejection, Encode(f))
				}
			})
		case Reset:
			if !c.reset() {
				return
			}
		}
		c.mu.Lock()
		c.endReply(Done, nil)
		c.mu.Unlock()
	}
}

func (c *child) load(setup []byte, requests *bufio.Reader) error {
	if err := json.Unmarshal(setup, &c.Setup); err != nil {
		return err
	}
	_, prelude, err := ReadFrame(requests, nil)
	if err != nil {
		return err
	}
	_, program, err := ReadFrame(requests, nil)
	if err != nil {
		return err
	}
	go c.watch()
	c.engine = newEngine(c, c.Memory)
	c.turn(func() {
		c.engine.run("prelude.js", prelude)
		c.engine.run(ProgramName, program)
	})
	c.Reusable = c.Reusable && c.engine.memoryUsed() <= reusableMemory
	if c.Reusable {
		c.engine.save()
		c.freshAt = cpuTime()
	}
	return nil
}

// reset reports whether the script is again as it was when it had loaded.
func (c *child) reset() bool {
	now := cpuTime()
	if !c.Reusable || now-c.freshAt > reusableCPU {
		return false
	}
	c.engine.restore()
	c.freshAt = now
	return true
}

// turn does work that the limits apply to as a whole. Its output counts only if
// it finishes.
func (c *child) turn(work func()) {
	c.turns++
	c.running.Store(c.turns)
	work()
	c.running.Store(0)
	c.mu.Lock()
	defer c.mu.Unlock()
	_, _ = c.replies.Write(c.output)
	c.output = c.output[:0]
	c.unflushed++
	if c.unflushed == FlushEvery {
		c.flush()
	}
}

func (c *child) flush() {
	_ = c.replies.Flush()
	c.unflushed = 0
}

// endReply ends a reply. Errors in writing mean that the parent is gone, which
// the next read finds out.
func (c *child) endReply(kind Kind, payload []byte) {
	_, _ = c.replies.Write(AppendFrame(c.replies.AvailableBuffer(), kind, payload))
	c.flush()
}

func (c *child) send(message []byte) {
	c.admit(len(message))
	c.output = AppendFrame(c.output, Message, message)
}

func (c *child) sendCall(id int, head, args []byte) {
	c.admit(callSize + len(head) + len(args))
	c.output = appendCall(c.output, id, head, args)
}

// admit ends the script unless it may send one more frame in this turn.
func (c *child) admit(payload int) {
	if len(c.output)+FrameHeader+payload > c.Output {
		c.engine.halt(OutputLimit)
	}
}

func (c *child) isOverdue() bool { return c.overdue.Load() == c.turns }

func (c *child) fail(f Failure) {
	c.mu.Lock()
	c.endReply(Failed, Encode(f))
	syscall.Exit(1)
}

// watch enforces what the engine cannot: some of its loops never check for an interrupt, and it
// does not count its stack as memory.
func (c *child) watch() {
	var turn int64
	var began time.Duration
	for range time.Tick(WatchEvery) {
		if os.Getppid() != c.Parent {
			syscall.Exit(1)
		}
		if now := c.running.Load(); now != turn || now == 0 {
			turn = now
			began = cpuTime()
			continue
		}
		switch over := cpuTime() - began - c.CPU; {
		case over > cpuGrace:
			c.fail(Failure{Limit: CPULimit})
		case over > 0:
			c.overdue.Store(turn)
		case Resident(os.Getpid()) > 2*c.Memory+ownMemory:
			c.fail(Failure{Limit: MemoryLimit})
		}
	}
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // fails only on bad arguments
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
