package supervisor

import (
	"errors"
	"net/netip"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Sockets says whom a command can talk to, apart from its own processes.
type Sockets struct {
	// Paths lists Unix sockets, and folders of them.
	Paths []string
	// OpenNetwork allows every address that is not a Unix socket's.
	OpenNetwork bool
	// Servers lists TCP servers on this machine.
	Servers []netip.AddrPort
	// Made has the broker make the command's sockets, where it cannot borrow them. It needs a closed network.
	Made bool
}

// A socket is the broker's copy of one of the caller's.
type socket struct{ fd, family, kind int }

func (s socket) isInternet() bool { return s.family == unix.AF_INET || s.family == unix.AF_INET6 }

// isUnixStream reports whether s can send only to the peer that it is connected to.
func (s socket) isUnixStream() bool { return s.family == unix.AF_UNIX && s.kind != unix.SOCK_DGRAM }

// waits reports whether calls on s block.
func (s socket) waits() bool {
	flags, _ := unix.FcntlInt(uintptr(s.fd), unix.F_GETFL, 0)
	return flags&unix.O_NONBLOCK == 0
}

// socket borrows the call's first argument.
func (c *call) socket() (s socket, err error) {
	borrow := c.borrow
	if c.Sockets.Made {
		borrow = c.madeSocket
	}
	if s.fd, err = borrow(c.int(0)); err != nil {
		return s, err
	}
	if s.family, err = unix.GetsockoptInt(s.fd, unix.SOL_SOCKET, unix.SO_DOMAIN); err != nil {
		return s, err
	}
	if s.kind, err = unix.GetsockoptInt(s.fd, unix.SOL_SOCKET, unix.SO_TYPE); err != nil {
		return s, err
	}
	if s.kind == unix.SOCK_DGRAM { // it gets an address by being used, and replies go there
		return s, c.noteOwn(s)
	}
	return s, nil
}

// noteOwn lets the command's processes reach s. The kernel never gives a cookie out twice.
func (c *call) noteOwn(s socket) error {
	cookie, err := unix.GetsockoptUint64(s.fd, unix.SOL_SOCKET, unix.SO_COOKIE)
	if err == nil {
		c.ownSockets.Store(cookie, true)
	}
	return err
}

func (c *call) isOwn(cookie uint64) bool {
	_, own := c.ownSockets.Load(cookie)
	return own
}

// isAlone reports whether nothing else can put another socket under the number that the
// caller gave. Only then can the kernel be left to use a socket that the broker has looked
// at. That shows the peer the caller's process id and not ours, which Chrome depends on.
func (c *call) isAlone() bool {
	return readStatus(c.tid).field("Threads") == "1" && !c.sharesFiles.Load()
}

func (c *call) shareFiles() (int, error) {
	c.sharesFiles.Store(true)
	return 0, errContinue
}

// bind is left to the kernel, so that the socket has the name that the caller gave.
// By winning a race a command could leave a socket in a read-only folder, but nothing can be read from one.
func (c *call) bind() (int, error) {
	if c.Sockets != nil && !c.Sockets.Made {
		if _, err := c.socket(); err != nil {
			return 0, err
		}
	}
	address, err := c.readAddress(c.args[1], c.int(2))
	if err != nil {
		return 0, err
	}
	c.made.free(address)
	if !address.isPath() {
		return 0, errContinue
	}
	t, err := c.lookUp(unix.AT_FDCWD, address.path(), false)
	if err != nil {
		return 0, err
	}
	path, err := c.pathOfEntry(t)
	if err != nil {
		return 0, err
	}
	if t.file == none && c.guard.guards(path) && c.guard.isFixed(path) {
		return 0, unix.EROFS
	}
	return 0, errContinue
}

func (c *call) listen() (int, error) {
	alone := c.isAlone()
	s, err := c.socket()
	if errors.Is(err, unix.EISCONN) { // a made one that listens already, as when a worker inherits it
		return 0, nil
	}
	if err != nil {
		return 0, err
	}
	if err := c.noteOwn(s); err != nil {
		return 0, err
	}
	if alone && s.isUnixStream() {
		c.made.release(s)
		return 0, errContinue
	}
	if s.isInternet() && !c.Sockets.OpenNetwork {
		if err := keepToLoopback(s); err != nil {
			return 0, err
		}
	}
	if err := unix.Listen(s.fd, c.int(1)); err != nil {
		return 0, err
	}
	c.made.release(s)
	return 0, nil
}

// keepToLoopback stops other machines from connecting to s. Only root can undo it.
func keepToLoopback(s socket) error {
	const loopback = 1 // the interface's index, in every network namespace
	if index, _ := unix.GetsockoptInt(s.fd, unix.SOL_SOCKET, unix.SO_BINDTOIFINDEX); index == loopback {
		return nil
	}
	return unix.SetsockoptInt(s.fd, unix.SOL_SOCKET, unix.SO_BINDTOIFINDEX, loopback)
}

func (c *call) connect() (int, error) {
	s, err := c.socket()
	if err != nil {
		return 0, err
	}
	to, err := c.readAddress(c.args[1], c.int(2))
	if err != nil {
		return 0, err
	}
	if to.family() != unix.AF_UNSPEC { // which only disconnects
		to, err = c.permit(s, to)
	}
	if errors.Is(err, errNoReceiver) {
		// Connecting a UDP socket succeeds with nobody there. Nobody can ever be at port 0.
		to = to.withPort(0)
	} else if err != nil {
		return 0, err
	}
	connect := func() (int, error) {
		_, _, errno := unix.Syscall(unix.SYS_CONNECT, uintptr(s.fd), uintptr(unsafe.Pointer(unsafe.SliceData(to))), uintptr(len(to)))
		if to.family() != unix.AF_UNSPEC && slices.Contains([]unix.Errno{0, unix.EINPROGRESS, unix.EISCONN}, errno) {
			c.made.release(s)
		}
		return 0, errorOf(errno)
	}
	if s.waits() {
		return c.block(connect)
	}
	return connect()
}
