package supervisor

import (
	"errors"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A Broker enforces what Landlock cannot say. A seccomp filter stops the command at
// certain system calls, and the supervisor makes them on its behalf, or refuses.
//
// The supervisor runs under the policy's Landlock rules, so the broker can do nothing
// that they forbid. The command runs under stricter ones: by itself it cannot write
// in a guarded folder at all.
//
// The command can change a call's arguments after the broker has read them. So the
// broker works on copies, and on files that it holds open. It hands a call back to
// the kernel only where any other arguments would be harmless too.
type Broker struct {
	// Layout maps real paths, which need not exist, to the access that holds from there down.
	Layout map[string]Access
	// Guarded lists the writable folders that hold something that is not.
	Guarded []string
	// Hides is set if any of that is hidden, and HidesFolders if a folder is.
	Hides, HidesFolders bool
	// Substitutes maps hidden paths to what a reader gets in their place.
	Substitutes map[string]string
	// Sockets, if set, restricts whom the command can talk to.
	Sockets *Sockets
	// Interruptible is set for a kernel on which a signal ends the wait for an answer.
	Interruptible bool
}

// A handler makes a trapped call. Its error is an errno, or errContinue.
type handler func(*call) (int, error)

// errContinue has the kernel go on with the call, under the command's own rules.
var errContinue = errors.New("continue the call")

// maxWorkers bounds the calls that are answered at once, not counting those that wait.
const maxWorkers = 4

// A server is a Broker at work.
type server struct {
	*Broker
	listener int
	handlers map[uint32]handler
	ownFiles int // /proc/self/fd
	guard    *guard
	threads  sync.Map // of *thread by id, if Interruptible

	clearUmask  sync.Once
	ownSockets  sync.Map    // the cookies of the sockets that the command can be reached at
	sharesFiles atomic.Bool // two processes have had one table of files
	made        madeSockets
}

// start filters the calling thread and what it starts. Other threads answer their
// calls until the supervisor exits, after which those fail.
func (b *Broker) start() (err error) {
	s := &server{Broker: b, handlers: map[uint32]handler{}, guard: newGuard(b)}
	s.made.byInode = map[uint64]int{}
	s.ownFiles, err = unix.Open("/proc/self/fd", unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return os.NewSyscallError("open /proc", err)
	}
	if err := allowInterrupts(); err != nil {
		return err
	}
	rules := b.rules()
	for _, r := range rules {
		if r.handle != nil {
			s.handlers[r.number] = r.handle
		}
	}
	var flags uintptr = unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV
	if b.Interruptible {
		flags = 0
	}
	if s.listener, err = installFilter(rules, flags); err != nil {
		return err
	}
	// From Linux 6.6, this saves waking another processor for each call.
	_ = unix.IoctlSetInt(s.listener, unix.SECCOMP_IOCTL_NOTIF_SET_FLAGS, unix.SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP)
	for range min(max(runtime.NumCPU()/2, 1), maxWorkers) {
		go s.work()
	}
	return nil
}

// A notification is struct seccomp_notif.
type notification struct {
	id  uint64
	tid int32
	_   uint32
	request
}

// A request is struct seccomp_data.
type request struct {
	number      uint32
	_           uint32
	instruction uint64
	args        [6]uint64
}

func (s *server) work() {
	for {
		c := &call{server: s}
		err := s.ioctl(unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&c.notification))
		if err != nil && s.hasNoCallers() {
			return
		}
		if err != nil { // a signal came first, to the caller or to us
			continue
		}
		if s.Interruptible {
			c.answerOnce()
		} else {
			c.reply(c.perform())
		}
		if c.brokePipe { // not sooner, or it could interrupt the call that it is for
			c.signal(unix.SIGPIPE)
		}
		if c.replaced {
			return
		}
	}
}

func (s *server) hasNoCallers() bool {
	state := []unix.PollFd{{Fd: int32(s.listener)}}
	_, _ = unix.Poll(state, 0)
	return state[0].Revents&unix.POLLHUP != 0
}

func (s *server) ioctl(operation uintptr, argument unsafe.Pointer) error {
	_, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(s.listener), operation, uintptr(argument))
	return errorOf(errno)
}

// An outcome is what the caller is to be told.
type outcome struct {
	value int
	err   error
	// isFile says that value is an open file of ours, which the caller is to get.
	isFile, closeOnExec bool
}

// perform makes the call. It closes what it opened before the caller goes on,
// or a port that the caller frees could still be taken.
func (c *call) perform() *outcome {
	value, err := c.handlers[c.number](c)
	for _, fd := range c.held {
		_ = unix.Close(fd)
	}
	return &outcome{value: value, err: err, isFile: c.givesFile && err == nil, closeOnExec: c.closeOnExec}
}

// reply reports whether the caller was still waiting. If it was not and may ask again, o is fit for that.
func (c *call) reply(o *outcome) bool {
	if o.isFile {
		fd, err := c.giveFile(o.value, o.closeOnExec)
		if c.Interruptible && (errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ESRCH)) {
			return false
		}
		// This comes before the answer: a file that we still had open for writing could not be executed.
		_ = unix.Close(o.value)
		*o = outcome{value: fd, err: err}
	}
	response := struct { // struct seccomp_notif_resp
		id    uint64
		value int64
		errno int32
		flags uint32
	}{id: c.id}
	switch errno, isErrno := errors.AsType[unix.Errno](o.err); {
	case o.err == nil:
		response.value = int64(o.value)
	case errors.Is(o.err, errContinue):
		response.flags = unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE
	case isErrno:
		response.errno = -int32(errno)
	default:
		response.errno = -int32(unix.EIO)
	}
	return again(func() error { return c.ioctl(unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&response)) }) == nil
}

// giveFile copies a file of ours to the caller, and returns its number there.
func (c *call) giveFile(fd int, closeOnExec bool) (int, error) {
	order := struct { // struct seccomp_notif_addfd
		id                           uint64
		flags, ours, theirs, fdFlags uint32
	}{id: c.id, ours: uint32(fd)}
	if closeOnExec {
		order.fdFlags = unix.O_CLOEXEC
	}
	var theirs uintptr
	err := again(func() error {
		var errno unix.Errno
		theirs, _, errno = unix.Syscall(unix.SYS_IOCTL, uintptr(c.listener), unix.SECCOMP_IOCTL_NOTIF_ADDFD, uintptr(unsafe.Pointer(&order)))
		return errorOf(errno)
	})
	return int(theirs), err
}

// again repeats a system call for as long as signals interrupt it.
func again(f func() error) error {
	for {
		if err := f(); !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}
