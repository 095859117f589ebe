package sandbox

import (
	"cmp"
	"debug/elf"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"

	"github.com/lapwing/lapwing/internal/files"
	"github.com/lapwing/lapwing/internal/machine/sandbox/supervisor"
	"github.com/lapwing/lapwing/internal/spec"
)

// landlock confines a command with the kernel's Landlock, which needs nothing
// installed and no namespaces. It can only grant: a right on a folder holds for
// all that is in it, and one on a port for every host. The supervisor's broker
// enforces the rest.
type landlock struct {
	maxABI int                // if not 0, act as a kernel of this version would
	lacks  supervisor.Support // act as a machine that lacks these would
}

func (landlock) name() string { return "landlock" }

func (m landlock) abi() int {
	if m.maxABI != 0 {
		return min(m.maxABI, supervisor.LandlockABI())
	}
	return supervisor.LandlockABI()
}

func (m landlock) support() supervisor.Support {
	s := supervisor.BrokerSupport()
	s.Files = cmp.Or(m.lacks.Files, s.Files)
	s.Sockets = cmp.Or(s.Files, m.lacks.Sockets, s.Sockets)
	s.Borrowing = cmp.Or(m.lacks.Borrowing, s.Borrowing)
	return s
}

// devices are all of /dev that a command gets: root could read the disk there.
var devices = []string{"null", "zero", "full", "random", "urandom", "tty", "ptmx", "pts", "shm"}

func (m landlock) confine(l *launch) error {
	if m.abi() == 0 {
		return errors.New("this kernel has no Landlock, or has it turned off")
	}
	if err := l.redirectTemp(); err != nil {
		return err
	}
	if _, err := l.arrangeCaches(false); err != nil {
		return err
	}
	l.layout.set("/dev", hidden)
	for _, name := range devices {
		if path := files.Real("/dev/" + name); l.layout.at(path) == hidden {
			l.layout.set(path, writable)
		}
	}

	l.guardGit()
	servers, err := l.proxyOnLoopback()
	if err != nil {
		return err
	}

	var broker *supervisor.Broker
	if m.support().Files == nil {
		if broker, err = l.newBroker(); err != nil {
			return err
		}
		broker.Interruptible = m.abi() < supervisor.ABIRename // Linux 5.19 brought both
	}
	outer := m.policyRules(l, broker)
	inner := m.commandRules(l, broker)
	p := l.box.policy
	open := p.Network.Mode == spec.NetworkOpen
	switch {
	case open && m.abi() >= supervisor.ABISockets: // Landlock can say it all
	case m.brokersSockets(p.Network.Mode):
		broker.Sockets = &supervisor.Sockets{Paths: namedSockets(p), OpenNetwork: open, Servers: servers, Made: m.support().Borrowing != nil}
		if !open { // only the broker connects
			inner.Handled.HandledAccessNet = supervisor.HandledAt(m.abi()).HandledAccessNet & ll.AccessNetConnectTCP
		}
	case !open:
		// A command's own servers could be on any unprivileged port, except one that another server has already.
		inner.Handled.HandledAccessNet = supervisor.HandledAt(m.abi()).HandledAccessNet
		inner.Ports = &supervisor.Ports{Closed: ListeningPorts()}
		for _, server := range servers {
			inner.Ports.Opened = append(inner.Ports.Opened, int(server.Port()))
		}
	}
	l.config.Confinement.Landlock = inner
	l.config.Confinement.Broker = broker
	l.start = func() error { return outer.Run(l.cmd.Start) }
	return nil
}

// policyRules come as close to the layout as Landlock can. They hold for the supervisor, and so for the command too.
func (m landlock) policyRules(l *launch, broker *supervisor.Broker) *supervisor.Ruleset {
	r := &supervisor.Ruleset{Handled: supervisor.HandledAt(m.abi()), Paths: map[string]uint64{"/": ll.AccessFSReadDir}}
	r.Handled.HandledAccessNet = 0
	grantAround(r, "/", supervisor.ReadRights, l.layout)
	for path, a := range l.layout {
		switch {
		case a == readOnly:
			grantAround(r, path, supervisor.ReadRights, l.layout)
		case a == writable && broker == nil && files.Within("/dev/shm", path): // hiding matters more there than new files do
			grantAround(r, path, supervisor.WriteRights, l.layout)
		case a == writable:
			r.Paths[path] |= supervisor.WriteRights
		}
	}
	for _, socket := range namedSockets(l.box.policy) {
		r.Paths[socket] |= ll.AccessFSResolveUnix
	}
	for _, substitute := range l.substitutes {
		r.Paths[substitute] |= ll.AccessFSReadFile
	}
	r.Paths[l.cmd.Path] |= supervisor.ReadRights
	return r
}

// commandRules hold for the command alone. They keep it away from the supervisor, and leave
// all changes in guarded folders to the broker, so a call that the filter missed would fail.
func (m landlock) commandRules(l *launch, broker *supervisor.Broker) *supervisor.Ruleset {
	const leftToPolicy = supervisor.ReadRights | ll.AccessFSReadDir | ll.AccessFSIoctlDev | ll.AccessFSMakeSock | ll.AccessFSResolveUnix
	r := &supervisor.Ruleset{Handled: supervisor.HandledAt(m.abi()), Paths: map[string]uint64{}}
	r.Handled.HandledAccessFS &^= leftToPolicy
	r.Handled.HandledAccessNet = 0
	for path, a := range l.layout {
		if a == writable && (broker == nil || !slices.Contains(broker.Guarded, path)) {
			r.Paths[path] = supervisor.WriteRights
		}
	}
	return r
}

// grantAround grants rights on all of path but what is hidden in it, by naming
// each neighbour of each folder on the way there.
func grantAround(r *supervisor.Ruleset, path string, rights uint64, l layout) {
	var obstacles []string
	for inner, a := range l {
		if a == hidden && files.Within(path, inner) {
			obstacles = append(obstacles, inner)
		}
	}
	var visit func(path string)
	visit = func(path string) {
		if !slices.ContainsFunc(obstacles, func(inner string) bool { return files.Within(path, inner) }) {
			r.Paths[path] |= rights
		} else if !slices.Contains(obstacles, path) {
			entries, _ := os.ReadDir(path) // what cannot be listed is not granted
			for _, e := range entries {
				visit(filepath.Join(path, e.Name()))
			}
		}
	}
	visit(path)
}

func (m landlock) limits(p Policy, l layout) []string {
	var limits []string
	say := func(when bool, sentence string) {
		if when {
			limits = append(limits, sentence)
		}
	}
	abi := m.abi()
	closed := p.Network.Mode != spec.NetworkOpen
	support := m.support()
	if support.Files != nil {
		limits = append(limits, fmt.Sprintf("System calls cannot be filtered here (%v).", support.Files))
		for _, path := range l.paths() {
			say(l[path] == hidden && l.at(filepath.Dir(path)) != hidden && l.inWritable(path),
				fmt.Sprintf("%s is not hidden, because it lies in a writable folder.", path))
		}
		say(findRepository(p.Workspace).root != "", "Git's hooks and config can be changed.")
		say(abi < supervisor.ABITruncate, "Read-only files can be truncated on this kernel.")
		limits = append(limits, "The modes and times of read-only files can be changed.")
	}
	if m.brokersSockets(p.Network.Mode) {
		say(support.Borrowing != nil, fmt.Sprintf("Commands cannot send UDP or other datagrams, even to each other (%v). In Docker, `--cap-add SYS_PTRACE` lets them.", support.Borrowing))
	} else {
		say(support.Files == nil && (closed || abi < supervisor.ABISockets), fmt.Sprintf("Connections cannot be filtered here (%v).", cmp.Or(support.Sockets, support.Borrowing)))
		say(closed && abi >= supervisor.ABITCP, "The network is closed by port, not by host: a program that ignores the proxy can reach any host on ports from 1024 up, or by another protocol.")
		say(closed && abi >= supervisor.ABITCP && abi < supervisor.ABIUDP, "UDP, and so DNS, is not restricted on this kernel.")
		say(closed && abi < supervisor.ABITCP, "The network cannot be closed on this kernel: a program that ignores the proxy can reach any host.")
		say(abi < supervisor.ABISockets, "Unix sockets on disk, such as Docker's or an SSH agent's, can be reached on this kernel.")
		say(abi < supervisor.ABIScopes, "Abstract Unix sockets can be reached on this kernel.")
	}
	if support.Files == nil {
		for _, path := range hiddenPrograms(l) {
			limits = append(limits, fmt.Sprintf("%s can be run, and so read, because it is a program in a writable folder.", path))
		}
	}
	say(abi < supervisor.ABIScopes, "Other processes of this user can be signalled on this kernel.")
	say(abi < supervisor.ABIRename, "Files cannot be renamed from one folder to another on this kernel.")
	return append(limits,
		"Names in hidden folders can be listed.",
		"/tmp is read-only, so programs must use $TMPDIR; /dev/shm and this user's terminals are shared.",
		"Build caches start cold in each run.",
	)
}

// hiddenPrograms returns a program, if there is one, of each hidden entry in a writable folder.
func hiddenPrograms(l layout) (programs []string) {
	for _, entry := range l.hiddenInWritable() {
		_ = filepath.WalkDir(entry, func(path string, _ fs.DirEntry, _ error) error {
			if _, inner := l[path]; inner && path != entry && isFolder(path) {
				return fs.SkipDir
			}
			if l.at(path) == hidden && isProgram(path) {
				programs = append(programs, path)
				return fs.SkipAll
			}
			return nil
		})
	}
	return programs
}

// isProgram reports whether the kernel would load path itself, which no filter sees. A script is opened by its interpreter.
func isProgram(path string) bool {
	info, err := os.Lstat(path)
	if err != nil || !info.Mode().IsRegular() || info.Mode()&0o111 == 0 {
		return false
	}
	program, err := elf.Open(path)
	if err != nil {
		return false
	}
	_ = program.Close()
	return true
}
