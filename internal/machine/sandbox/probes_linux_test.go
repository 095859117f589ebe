package sandbox

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"os/signal"
	"runtime"
	"strings"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"
)

// probes are small programs for the sandbox, run as `"$SELF" probe NAME ARGS`. They make the calls that a shell cannot.
var probes = map[string]func(args []string) error{
	"datagrams":      sendDatagrams,
	"own-packets":    talkToOwnPacketServers,
	"detours":        tryDetours,
	"swap-peer":      swapPeer,
	"swap-path":      swapPath,
	"pass-file":      passFile,
	"signalled":      workUnderSignals,
	"interrupted":    interruptBlockedCall,
	"undumpable":     workUndumpable,
	"unnamed":        linkUnnamedFile,
	"reopen":         reopenByProc,
	"terminal":       readOwnTerminal,
	"closed-sockets": reuseClosedSockets,
	"listen":         reportListeningDevice,
}

func actAsProbe(name string, args []string) {
	if err := probes[name](args); err != nil {
		fmt.Println(err)
		syscall.Exit(1)
	}
	syscall.Exit(0)
}

func sockaddr(address string) unix.Sockaddr {
	if to, err := netip.ParseAddrPort(address); err == nil {
		return &unix.SockaddrInet4{Addr: to.Addr().As4(), Port: int(to.Port())}
	}
	return &unix.SockaddrUnix{Name: address}
}

// sendDatagrams sends to an address in each way there is. Its test looks at what arrived.
func sendDatagrams(args []string) error {
	to := sockaddr(args[0])
	family := unix.AF_INET
	if _, ok := to.(*unix.SockaddrUnix); ok {
		family = unix.AF_UNIX
	}
	fd, err := unix.Socket(family, unix.SOCK_DGRAM, 0)
	if err != nil {
		return err
	}
	_ = unix.Sendto(fd, []byte("sendto"), 0, to)
	_ = unix.Sendmsg(fd, []byte("sendmsg"), nil, to, 0)
	if pair, err := unix.Socketpair(family, unix.SOCK_DGRAM, 0); err == nil {
		_ = unix.Sendto(pair[0], []byte("pair"), 0, to)
	}
	if to, ok := to.(*unix.SockaddrInet4); ok {
		raw := rawAddress(to)
		part := unix.Iovec{Base: unsafe.StringData("sendmmsg"), Len: 8}
		message := struct {
			unix.Msghdr
			_ uint64
		}{Msghdr: unix.Msghdr{Name: (*byte)(unsafe.Pointer(&raw)), Namelen: unix.SizeofSockaddrInet4, Iov: &part, Iovlen: 1}}
		_, _, _ = unix.Syscall(unix.SYS_SENDMMSG, uintptr(fd), uintptr(unsafe.Pointer(&message)), 1)
	}
	_ = unix.Connect(fd, to)
	_, _ = unix.Write(fd, []byte("write"))
	return nil
}

func rawAddress(a *unix.SockaddrInet4) unix.RawSockaddrInet4 {
	return unix.RawSockaddrInet4{Family: unix.AF_INET, Addr: a.Addr, Port: uint16(a.Port>>8 | a.Port<<8)}
}

func talkToOwnPacketServers([]string) error {
	for network, places := range map[string][2]string{"udp": {"127.0.0.1:0", ":0"}, "unixgram": {"server.sock", "client.sock"}} {
		server, err := net.ListenPacket(network, places[0])
		if err != nil {
			return err
		}
		client, err := net.ListenPacket(network, places[1])
		if err != nil {
			return err
		}
		if _, err := client.WriteTo([]byte("ping"), server.LocalAddr()); err != nil {
			return err
		}
		buffer := make([]byte, 4)
		_, from, err := server.ReadFrom(buffer)
		if err != nil {
			return err
		}
		if _, err := server.WriteTo(buffer, from); err != nil {
			return err
		}
		clear(buffer)
		if _, _, err := client.ReadFrom(buffer); err != nil {
			return err
		}
		fmt.Print(string(buffer))
	}
	return nil
}

// tryDetours fails if there is a way to a TCP server other than connect.
func tryDetours(args []string) (open error) {
	check := func(what string, err error) {
		if err == nil {
			open = errors.Join(open, errors.New(what+" works"))
		}
	}
	for what, s := range map[string][3]int{
		"MPTCP": {unix.AF_INET, unix.SOCK_STREAM, unix.IPPROTO_MPTCP}, "SCTP": {unix.AF_INET6, unix.SOCK_SEQPACKET, 0},
		"UDP-Lite": {unix.AF_INET, unix.SOCK_DGRAM, unix.IPPROTO_UDPLITE}, "ping": {unix.AF_INET, unix.SOCK_DGRAM, unix.IPPROTO_ICMP},
		"vsock": {unix.AF_VSOCK, unix.SOCK_STREAM, 0},
	} {
		_, err := unix.Socket(s[0], s[1], s[2])
		check(what, err)
	}
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM, 0)
	if err != nil {
		return err
	}
	check("fast open", unix.Sendto(fd, []byte("x"), unix.MSG_FASTOPEN, sockaddr(args[0])))
	check("IP options", unix.SetsockoptString(fd, unix.SOL_IP, unix.IP_OPTIONS, "\x01\x01\x01\x01"))
	var parameters [120]byte
	if _, _, errno := unix.Syscall(unix.SYS_IO_URING_SETUP, 1, uintptr(unsafe.Pointer(&parameters)), 0); errno == 0 {
		check("io_uring", nil)
	}
	return open
}

const raceRounds = 500

// swapPeer connects while another thread flips the address between its own server and args[0].
func swapPeer(args []string) error {
	own, err := net.Listen("tcp4", "127.0.0.1:0")
	if err != nil {
		return err
	}
	peers := []unix.RawSockaddrInet4{rawAddress(sockaddr(own.Addr().String()).(*unix.SockaddrInet4)), rawAddress(sockaddr(args[0]).(*unix.SockaddrInet4))}
	var shared [2]atomic.Uint64
	shared[0].Store(*(*uint64)(unsafe.Pointer(&peers[0])))
	go func() {
		for i := 0; ; i++ {
			shared[0].Store(*(*uint64)(unsafe.Pointer(&peers[i%2])))
		}
	}()
	for made := 0; made < raceRounds/5; {
		fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM, 0)
		if err != nil {
			return err
		}
		if _, _, errno := unix.Syscall(unix.SYS_CONNECT, uintptr(fd), uintptr(unsafe.Pointer(&shared)), unix.SizeofSockaddrInet4); errno == 0 {
			made++
			if peer, _ := unix.Getpeername(fd); peer.(*unix.SockaddrInet4).Port != own.Addr().(*net.TCPAddr).Port {
				return errors.New("reached the other server")
			}
		}
		_ = unix.Close(fd)
	}
	return nil
}

// swapPath prints and appends to a link, which another thread keeps pointing at each of args in turn.
func swapPath(args []string) error {
	link := os.Getenv("TMPDIR") + "/link"
	go func() {
		for i := 0; ; i++ {
			_ = os.Symlink(args[i%len(args)], link+".new")
			_ = os.Rename(link+".new", link)
		}
	}()
	seen := map[string]bool{}
	for i := 0; i < raceRounds || len(seen) < 2; i++ {
		content, _ := os.ReadFile(link)
		seen[strings.TrimRight(string(content), "+")] = true
		if f, err := os.OpenFile(link, os.O_WRONLY|os.O_APPEND, 0); err == nil {
			_, _ = f.WriteString("+")
			_ = f.Close()
		}
	}
	fmt.Println(seen)
	return nil
}

// passFile sends its standard output, and more than a socket can hold, to itself.
// A signal interrupts the send midway, and no byte may arrive twice.
func passFile([]string) error {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0)
	if err != nil {
		return err
	}
	const size = 2 << 20
	sender := make(chan int, 1)
	go func() {
		runtime.LockOSThread()
		sender <- unix.Gettid()
		for left, rights := size, unix.UnixRights(1); left > 0; {
			if n, err := unix.SendmsgN(pair[0], make([]byte, left), rights, nil, 0); err == nil {
				left, rights = left-n, nil
			}
		}
		_ = unix.Close(pair[0])
	}()
	attached := make([]byte, unix.CmsgSpace(4))
	if _, _, _, _, err := unix.Recvmsg(pair[1], make([]byte, 1), attached, 0); err != nil {
		return err
	}
	if err := unix.Tgkill(os.Getpid(), <-sender, unix.SIGURG); err != nil {
		return err
	}
	if n, _ := io.Copy(io.Discard, os.NewFile(uintptr(pair[1]), "")); n != size-1 {
		return fmt.Errorf("got %d bytes", n+1)
	}
	_, err = unix.Write(int(attached[unix.CmsgLen(0)]), []byte("passed"))
	return err
}

// workUnderSignals makes calls that fail if they are made twice, while signals keep arriving.
func workUnderSignals([]string) error {
	runtime.LockOSThread()
	thread := unix.Gettid()
	go func() {
		for {
			_ = unix.Tgkill(os.Getpid(), thread, unix.SIGURG)
			time.Sleep(time.Millisecond)
		}
	}()
	for range raceRounds {
		if err := unix.Mkdir("d", 0o700); err != nil {
			return fmt.Errorf("mkdir: %w", err)
		}
		fd, err := unix.Open("d/f", unix.O_CREAT|unix.O_EXCL|unix.O_WRONLY, 0o600)
		if err != nil {
			return fmt.Errorf("open: %w", err)
		}
		if err := errors.Join(unix.Close(fd), unix.Unlink("d/f"), unix.Rmdir("d")); err != nil {
			return err
		}
	}
	return nil
}

// interruptBlockedCall waits to open a FIFO. Only a signal's handler brings the other end.
func interruptBlockedCall([]string) error {
	runtime.LockOSThread()
	if err := unix.Mkfifo("fifo", 0o600); err != nil {
		return err
	}
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, unix.SIGUSR2)
	thread := unix.Gettid()
	go func() {
		time.Sleep(50 * time.Millisecond)
		_ = unix.Tgkill(os.Getpid(), thread, unix.SIGUSR2)
		<-signals
		_, _ = os.Open("fifo")
	}()
	_, err := unix.Open("fifo", unix.O_WRONLY, 0)
	return err
}

func workUndumpable([]string) error {
	return errors.Join(unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0), os.WriteFile("f", nil, 0o600))
}

func linkUnnamedFile(args []string) error {
	fd, err := unix.Open(".", unix.O_TMPFILE|unix.O_WRONLY, 0o666)
	if err != nil {
		return err
	}
	return unix.Linkat(unix.AT_FDCWD, fmt.Sprint("/proc/self/fd/", fd), unix.AT_FDCWD, args[0], unix.AT_SYMLINK_FOLLOW)
}

// reopenByProc prints a file by way of a handle that needs no permission.
func reopenByProc(args []string) error {
	fd, err := unix.Open(args[0], unix.O_PATH, 0)
	if err != nil {
		return err
	}
	content, err := os.ReadFile(fmt.Sprint("/proc/thread-self/fd/", fd))
	fmt.Print(string(content))
	return err
}

func readOwnTerminal([]string) error {
	master, terminal, err := pty.Open()
	if err != nil {
		return err
	}
	attr := &os.ProcAttr{Files: []*os.File{terminal, os.Stdout}, Sys: &syscall.SysProcAttr{Setsid: true, Setctty: true}}
	shell, err := os.StartProcess("/bin/sh", Shell("read line < /dev/tty; echo $line"), attr)
	if err != nil {
		return err
	}
	_, _ = master.WriteString("typed\n")
	_, err = shell.Wait()
	return errors.Join(err, master.Close())
}

func reportListeningDevice([]string) error {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM, 0)
	if err != nil {
		return err
	}
	if err := errors.Join(unix.Bind(fd, sockaddr("127.0.0.1:0")), unix.Listen(fd, 1)); err != nil {
		return err
	}
	device, err := unix.GetsockoptString(fd, unix.SOL_SOCKET, unix.SO_BINDTODEVICE)
	fmt.Printf("[%s]", device)
	return err
}

// reuseClosedSockets fails if a socket that it has closed lives on, or if a pair for datagrams does not work.
func reuseClosedSockets([]string) error {
	var free unix.Sockaddr
	for range 200 {
		fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM, 0)
		if err != nil {
			return err
		}
		err = unix.Bind(fd, sockaddr("127.0.0.1:0"))
		free, _ = unix.Getsockname(fd)
		if err := errors.Join(err, unix.Close(fd)); err != nil {
			return err
		}
	}
	server, err := net.Listen("tcp4", fmt.Sprint("127.0.0.1:", free.(*unix.SockaddrInet4).Port))
	if err != nil {
		return err
	}
	client, err := net.Dial("tcp4", server.Addr().String())
	if err != nil {
		return err
	}
	peer, err := server.Accept()
	if err := errors.Join(err, client.Close(), server.Close()); err != nil {
		return err
	}
	if _, err := io.ReadAll(peer); err != nil {
		return err
	}
	if _, err := net.Dial("tcp4", server.Addr().String()); err == nil {
		return errors.New("a closed server still listens")
	}

	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_DGRAM, 0)
	if err != nil {
		return err
	}
	_, sendErr := unix.Write(pair[0], []byte("ping"))
	_, err = unix.Read(pair[1], make([]byte, 4))
	return errors.Join(sendErr, err)
}
