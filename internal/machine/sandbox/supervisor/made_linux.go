package supervisor

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// Where the broker cannot borrow a socket, as in Docker, it makes the command's sockets itself. It keeps
// its copy of a stream until that has been connected or listens, after which no call can name a peer.
//
// A datagram socket can name one in every send, so the broker would have to take all sends, also
// those on streams that it no longer has. Such a socket is shut for sending instead.

// minSweep is how many sockets are kept before the broker looks for those that the command has closed.
const minSweep = 64

// madeSockets holds the broker's copies of the streams that are not yet in use.
type madeSockets struct {
	mu        sync.Mutex
	byInode   map[uint64]int
	nextSweep int
}

// madeRules come before the rules that all closed networks have.
func madeRules() []rule {
	fastOpen := func(flags uint32) test { return masked(flags, unix.MSG_FASTOPEN, unix.MSG_FASTOPEN) }
	return []rule{
		trap(unix.SYS_SOCKET, (*call).makeSocket, is(0, unix.AF_UNIX)),
		allow(unix.SYS_SOCKETPAIR, is(0, unix.AF_UNIX), masked(1, socketKind, unix.SOCK_STREAM)),
		allow(unix.SYS_SOCKETPAIR, is(0, unix.AF_UNIX), masked(1, socketKind, unix.SOCK_SEQPACKET)),
		trap(unix.SYS_SOCKETPAIR, (*call).makePair, is(0, unix.AF_UNIX)),
		answer(unix.SYS_SENDTO, unix.EOPNOTSUPP, fastOpen(3)),
		answer(unix.SYS_SENDMSG, unix.EOPNOTSUPP, fastOpen(2)),
		answer(unix.SYS_SENDMMSG, unix.EOPNOTSUPP, fastOpen(3)),
	}
}

func (c *call) makeSocket() (int, error) {
	fd, err := c.hold(unix.Socket(c.int(0), c.int(1)|unix.SOCK_CLOEXEC, c.int(2)))
	if err != nil {
		return 0, err
	}
	closeOnExec := c.int(1)&unix.SOCK_CLOEXEC != 0
	kind, err := unix.GetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_TYPE)
	if err != nil {
		return 0, err
	}
	if kind == unix.SOCK_DGRAM {
		// Linux shuts a UDP socket although it complains that it has no peer.
		if err := unix.Shutdown(fd, unix.SHUT_WR); err != nil && !errors.Is(err, unix.ENOTCONN) {
			return 0, err
		}
		return c.giveFile(fd, closeOnExec)
	}

	var stat unix.Stat_t
	if err := unix.Fstat(fd, &stat); err != nil {
		return 0, err
	}
	c.made.mu.Lock() // until the caller has it, or a sweep would take it for closed
	defer c.made.mu.Unlock()
	if len(c.made.byInode) >= max(c.made.nextSweep, minSweep) {
		c.made.sweep()
	}
	kept, err := unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return 0, err
	}
	c.made.byInode[stat.Ino] = kept
	return c.giveFile(fd, closeOnExec)
}

// makePair gives a pair for packets in place of one for datagrams. It too keeps messages apart, but can send to no other.
func (c *call) makePair() (int, error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC|c.int(1)&unix.SOCK_NONBLOCK, c.int(2))
	if err != nil {
		return 0, err
	}
	c.held = append(c.held, pair[:]...)
	var numbers []byte
	for _, fd := range pair {
		theirs, err := c.giveFile(fd, c.int(1)&unix.SOCK_CLOEXEC != 0)
		if err != nil {
			return 0, err
		}
		numbers = native.AppendUint32(numbers, uint32(theirs))
	}
	return 0, c.copyOut(c.args[3], numbers)
}

// madeSocket is borrow for a socket that the broker has made. It fails with EISCONN for a stream that is in use.
func (c *call) madeSocket(fd int) (int, error) {
	link := fmt.Sprintf("/proc/%d/fd/%d", c.tid, fd)
	inode, err := socketAt(link)
	if err != nil {
		return 0, err
	}
	c.made.mu.Lock()
	defer c.made.mu.Unlock()
	if kept, ok := c.made.byInode[inode]; ok {
		return c.hold(unix.FcntlInt(uintptr(kept), unix.F_DUPFD_CLOEXEC, 0))
	}
	protocol := make([]byte, 32)
	if _, err := unix.Getxattr(link, "system.sockprotoname", protocol); err == nil && strings.HasPrefix(string(protocol), "UDP") {
		return 0, unix.ENETUNREACH
	}
	return 0, unix.EISCONN
}

// socketAt returns the inode of the socket that a link in /proc stands for.
func socketAt(link string) (uint64, error) {
	target, err := os.Readlink(link)
	if err != nil {
		return 0, unix.EBADF
	}
	number, isSocket := strings.CutPrefix(target, "socket:[")
	if !isSocket {
		return 0, unix.ENOTSOCK
	}
	return strconv.ParseUint(strings.TrimSuffix(number, "]"), 10, 64)
}

// release lets go of a socket that is in use, so that it closes when the command closes it.
func (m *madeSockets) release(s socket) {
	var stat unix.Stat_t
	_ = unix.Fstat(s.fd, &stat)
	m.mu.Lock()
	defer m.mu.Unlock()
	m.drop(stat.Ino)
}

func (m *madeSockets) drop(inode uint64) {
	if kept, ok := m.byInode[inode]; ok {
		_ = unix.Close(kept)
		delete(m.byInode, inode)
	}
}

// free is called before a bind. Programs find a free port by binding a socket and closing it, and our copy would keep that taken.
func (m *madeSockets) free(a address) {
	isAnyPort := a.host() != nil && a.addrPort().Port() == 0
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.byInode) > 1 && !isAnyPort && !a.isPath() { // one is the socket that is being bound
		m.sweep()
	}
}

// sweep drops the sockets that none of the command's processes has.
func (m *madeSockets) sweep() {
	family, err := Family(func(p Process) bool { return p.Parent == os.Getpid() })
	if err != nil {
		return
	}
	isOpen := map[uint64]bool{}
	for _, p := range family {
		folder := fmt.Sprintf("/proc/%d/fd/", p.PID)
		entries, _ := os.ReadDir(folder) // it may have ended
		for _, e := range entries {
			inode, _ := socketAt(folder + e.Name())
			isOpen[inode] = true
		}
	}
	for inode := range m.byInode {
		if !isOpen[inode] {
			m.drop(inode)
		}
	}
	m.nextSweep = 2 * len(m.byInode)
}
