package supervisor

import (
	"slices"

	"golang.org/x/sys/unix"
)

// rules lists what the filter does with each system call.
func (b *Broker) rules() []rule {
	rules := []rule{
		// These take their orders in memory, which a filter cannot see. Programs do without them on older kernels.
		answer(unix.SYS_IO_URING_SETUP, unix.ENOSYS),
		answer(unix.SYS_OPENAT2, unix.ENOSYS),
		// The broker could not read the arguments of a process that made itself undumpable, as Codex and ssh-agent do.
		answer(unix.SYS_PRCTL, 0, is(0, unix.PR_SET_DUMPABLE), is(1, 0)),
	}
	rules = slices.Concat(rules, attributeRules(), b.legacyRules(), b.openRules(unix.SYS_OPENAT, 2, func(c *call) (int, error) {
		return c.open(c.name(0, 1), c.int(2), c.int(3))
	}))
	if len(b.Guarded) > 0 {
		rules = append(rules, entryRules()...)
	}
	if b.Hides {
		rules = append(rules, statRules()...)
	}
	if b.Sockets != nil {
		return append(rules, b.Sockets.rules()...)
	}
	return rules
}

// openRules traps no more opens than the layout calls for. flags is the position of that argument.
func (b *Broker) openRules(number, flags uint32, handle handler) []rule {
	const changes = unix.O_ACCMODE | unix.O_CREAT
	rules := []rule{
		allow(number, masked(flags, unix.O_PATH, unix.O_PATH)),
		// Before ABI 3, Landlock lets a file be truncated by an open that does not ask to write.
		answer(number, unix.EACCES, masked(flags, unix.O_ACCMODE|unix.O_TRUNC, unix.O_TRUNC)),
		answer(number, unix.EACCES, masked(flags, unix.O_ACCMODE|unix.O_TRUNC, unix.O_ACCMODE|unix.O_TRUNC)),
	}
	if !b.HidesFolders {
		rules = append(rules, allow(number, masked(flags, changes|unix.O_DIRECTORY, unix.O_DIRECTORY)))
	}
	switch {
	case b.Hides || len(b.Substitutes) > 0:
		return append(rules, trap(number, handle))
	case len(b.Guarded) > 0:
		return append(rules, trap(number, handle, not(masked(flags, changes, 0))))
	}
	return rules
}

// entryRules trap the calls that add to a folder or take from it.
func entryRules() []rule {
	return []rule{
		trap(unix.SYS_MKDIRAT, func(c *call) (int, error) { return 0, c.mkdir(c.name(0, 1), c.int(2)) }),
		trap(unix.SYS_MKNODAT, func(c *call) (int, error) { return 0, c.mknod(c.name(0, 1), c.int(2)) }),
		trap(unix.SYS_UNLINKAT, func(c *call) (int, error) { return 0, c.unlink(c.name(0, 1), c.int(2)) }),
		trap(unix.SYS_SYMLINKAT, func(c *call) (int, error) { return 0, c.symlink(c.args[0], c.name(1, 2)) }),
		trap(unix.SYS_LINKAT, func(c *call) (int, error) { return 0, c.link(c.name(0, 1), c.name(2, 3), c.int(4)) }),
		trap(unix.SYS_RENAMEAT, func(c *call) (int, error) { return 0, c.rename(c.name(0, 1), c.name(2, 3), 0) }),
		trap(unix.SYS_RENAMEAT2, func(c *call) (int, error) { return 0, c.rename(c.name(0, 1), c.name(2, 3), c.int(4)) }),
		trap(unix.SYS_BIND, (*call).bind),
	}
}

// statRules leave out the calls that the C library makes for fstat.
func statRules() []rule {
	return []rule{
		trap(unix.SYS_NEWFSTATAT, func(c *call) (int, error) { return 0, c.stat(c.name(0, 1).with(c.int(3)), c.args[2]) }, masked(3, unix.AT_EMPTY_PATH, 0)),
		trap(unix.SYS_STATX, func(c *call) (int, error) { return 0, c.statx(c.name(0, 1).with(c.int(2)), c.int(3), c.args[4]) }, masked(2, unix.AT_EMPTY_PATH, 0)),
	}
}

// attributeRules trap the changes to a file that Landlock does not see.
func attributeRules() []rule {
	const noFollow = unix.AT_SYMLINK_NOFOLLOW
	return []rule{
		trap(unix.SYS_TRUNCATE, func(c *call) (int, error) { return 0, c.truncate(c.path(0), int64(c.args[1])) }),
		trap(unix.SYS_FCHMOD, func(c *call) (int, error) { return 0, c.chmod(c.file(0), c.int(1)) }),
		trap(unix.SYS_FCHMODAT, func(c *call) (int, error) { return 0, c.chmod(c.name(0, 1), c.int(2)) }),
		trap(unix.SYS_FCHMODAT2, func(c *call) (int, error) { return 0, c.chmod(c.name(0, 1).with(c.int(3)), c.int(2)) }),
		trap(unix.SYS_FCHOWN, func(c *call) (int, error) { return 0, c.chown(c.file(0), c.int(1), c.int(2)) }),
		trap(unix.SYS_FCHOWNAT, func(c *call) (int, error) { return 0, c.chown(c.name(0, 1).with(c.int(4)), c.int(2), c.int(3)) }),
		trap(unix.SYS_UTIMENSAT, func(c *call) (int, error) {
			return 0, c.setTimes(c.nameOrFile(0, 1).with(c.int(3)), c.args[2], inNanoseconds)
		}),
		trap(unix.SYS_SETXATTR, func(c *call) (int, error) { return 0, c.setXattr(c.path(0)) }),
		trap(unix.SYS_LSETXATTR, func(c *call) (int, error) { return 0, c.setXattr(c.path(0).with(noFollow)) }),
		trap(unix.SYS_FSETXATTR, func(c *call) (int, error) { return 0, c.setXattr(c.file(0)) }),
		trap(unix.SYS_REMOVEXATTR, func(c *call) (int, error) { return 0, c.removeXattr(c.path(0)) }),
		trap(unix.SYS_LREMOVEXATTR, func(c *call) (int, error) { return 0, c.removeXattr(c.path(0).with(noFollow)) }),
		trap(unix.SYS_FREMOVEXATTR, func(c *call) (int, error) { return 0, c.removeXattr(c.file(0)) }),
	}
}

// socketKind masks the flags out of a socket's type.
const socketKind = 0xf

// rules trap every call that can name a peer.
func (s *Sockets) rules() []rule {
	rules := []rule{
		trap(unix.SYS_BIND, (*call).bind),
		trap(unix.SYS_LISTEN, (*call).listen),
		trap(unix.SYS_CONNECT, (*call).connect),
		// See call.isAlone. The flags of clone3 are in memory, and the C library falls back on clone.
		trap(unix.SYS_CLONE, (*call).shareFiles, masked(0, unix.CLONE_FILES|unix.CLONE_THREAD, unix.CLONE_FILES)),
		answer(unix.SYS_CLONE3, unix.ENOSYS),
	}
	create := allow
	if s.Made {
		rules = append(rules, madeRules()...)
		create = func(number uint32, tests ...test) rule { return trap(number, (*call).makeSocket, tests...) }
	} else {
		rules = append(rules,
			trap(unix.SYS_SENDTO, (*call).sendto, not(is(5, 0))),
			trap(unix.SYS_SENDMSG, (*call).sendmsg),
			trap(unix.SYS_SENDMMSG, (*call).sendmmsg),
		)
	}
	if s.OpenNetwork {
		return rules
	}
	for _, family := range []uint32{unix.AF_INET, unix.AF_INET6} {
		rules = append(rules,
			create(unix.SYS_SOCKET, is(0, family), masked(1, socketKind, unix.SOCK_STREAM), is(2, 0)),
			create(unix.SYS_SOCKET, is(0, family), masked(1, socketKind, unix.SOCK_STREAM), is(2, unix.IPPROTO_TCP)),
			create(unix.SYS_SOCKET, is(0, family), masked(1, socketKind, unix.SOCK_DGRAM), is(2, 0)),
			create(unix.SYS_SOCKET, is(0, family), masked(1, socketKind, unix.SOCK_DGRAM), is(2, unix.IPPROTO_UDP)),
			answer(unix.SYS_SOCKET, unix.EPROTONOSUPPORT, is(0, family)),
		)
	}
	// Programs ask the kernel about interfaces, sockets and devices through these.
	for _, protocol := range []uint32{unix.NETLINK_ROUTE, unix.NETLINK_SOCK_DIAG, unix.NETLINK_KOBJECT_UEVENT} {
		rules = append(rules, allow(unix.SYS_SOCKET, is(0, unix.AF_NETLINK), is(2, protocol)))
	}
	for _, o := range routingOptions {
		rules = append(rules, answer(unix.SYS_SETSOCKOPT, unix.EPERM, is(1, uint32(o.level)), is(2, uint32(o.name))))
	}
	return append(rules,
		answer(unix.SYS_SOCKET, unix.EAFNOSUPPORT, not(is(0, unix.AF_UNIX))),
		answer(unix.SYS_SOCKETPAIR, unix.EAFNOSUPPORT, not(is(0, unix.AF_UNIX))),
	)
}
