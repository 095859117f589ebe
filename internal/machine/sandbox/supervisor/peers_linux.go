package supervisor

import (
	"errors"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/lapwing/lapwing/internal/files"
)

// errNoReceiver says that a UDP address on loopback is not one of the command's.
var errNoReceiver = errors.New("nobody receives there")

// dnsPort never counts as a command's own. In Docker anyone may bind it, yet the firewall sends what goes there to a real resolver.
const dnsPort = 53

// permit returns the address to use for to, if s may talk to it. Refusals look as
// they would in a network namespace that has only loopback.
func (c *call) permit(s socket, to address) (address, error) {
	switch {
	case s.family == unix.AF_UNIX && to.isPath():
		return c.permitPath(s, to.path())
	case s.family == unix.AF_UNIX && to.family() != unix.AF_UNIX:
		return nil, unix.EINVAL
	case s.family == unix.AF_UNIX:
		return to, c.checkUnix(s, func(peer unixSocket) bool { return peer.name == string(to[familySize:]) })
	case c.Sockets.OpenNetwork, s.family == unix.AF_NETLINK:
		return to, nil
	case to.host() == nil:
		return nil, unix.EAFNOSUPPORT
	}
	to = to.specified()
	return to, c.checkInternet(s, to)
}

func (c *call) checkInternet(s socket, to address) error {
	peer := to.addrPort()
	isTCP := s.kind == unix.SOCK_STREAM
	if isTCP && slices.Contains(c.Sockets.Servers, peer) {
		return nil
	}
	if !peer.Addr().IsLoopback() {
		return unix.ENETUNREACH
	}
	if peer.Port() == dnsPort {
		return unix.ECONNREFUSED
	}
	servers, err := serversOnPort(isTCP, peer.Port())
	if err != nil {
		return err
	}
	// Sockets can share a port, so each that might be chosen must be the command's.
	servers = slices.DeleteFunc(servers, func(s internetSocket) bool { return s.host != peer.Addr() && !s.host.IsUnspecified() })
	foreign := slices.ContainsFunc(servers, func(s internetSocket) bool { return !c.isOwn(s.cookie) })
	switch {
	case len(servers) > 0 && !foreign:
		return nil
	case isTCP:
		return unix.ECONNREFUSED
	}
	return errNoReceiver
}

// permitPath returns an address that leads to the very file that was judged.
func (c *call) permitPath(s socket, path string) (address, error) {
	t, err := c.lookUp(unix.AT_FDCWD, path, true)
	if err != nil {
		return nil, err
	}
	if t.file == none {
		return nil, unix.ENOENT
	}
	real, err := c.realPath(t.file)
	if err != nil {
		return nil, err
	}
	to := addressOfPath(ownPath(t.file))
	if files.WithinAny(c.Sockets.Paths, real) {
		return to, nil
	}
	return to, c.checkUnix(s, func(peer unixSocket) bool {
		return peer.inode == uint32(t.stat.Ino) && (peer.device == t.stat.Dev || peer.device == mountedDevice(t.file))
	})
}

// checkUnix succeeds if one of the command's own sockets matches.
func (c *call) checkUnix(s socket, matches func(unixSocket) bool) error {
	peers, err := unixServers(s.kind)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(peers, matches)
	switch {
	case i < 0:
		return unix.ECONNREFUSED
	case !c.isOwn(peers[i].cookie):
		return unix.EACCES // on ECONNREFUSED a program might remove the socket as stale
	}
	return nil
}

// mountedDevice returns the device of the file system that a file is on.
// On btrfs and overlays, stat gives another.
func mountedDevice(file int) uint64 {
	var stat unix.Statx_t
	if unix.Statx(file, "", unix.AT_EMPTY_PATH, unix.STATX_MNT_ID, &stat) != nil {
		return 0
	}
	const id, device = 0, 2
	mounts, _ := os.ReadFile("/proc/self/mountinfo")
	for line := range strings.Lines(string(mounts)) {
		if f := strings.Fields(line); len(f) > device && f[id] == strconv.FormatUint(stat.Mnt_id, 10) {
			first, second, _ := strings.Cut(f[device], ":")
			major, _ := strconv.Atoi(first)
			minor, _ := strconv.Atoi(second)
			return unix.Mkdev(uint32(major), uint32(minor))
		}
	}
	return 0
}
