package machine

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/lapwing/lapwing/internal/files"
	"github.com/lapwing/lapwing/internal/machine/sandbox"
	"github.com/lapwing/lapwing/internal/spec"
	"github.com/lapwing/lapwing/internal/text"
)

// maxFolderNames bounds the search of a folder for sockets.
const maxFolderNames = 100

// barriers knows what the user has and a sandbox does not. Its methods name such a thing
// with the setting that lets it in, and return nothing for anything else. They connect to nothing.
type barriers struct {
	*Environment
	withheld map[string]bool
	cut      map[string]string // the variables that lost a login, with what is left of them
	ports    []int             // that have a server
	hides    func(socket string) bool
}

func (h *Environment) barriers(ctx context.Context, r *Sandbox) barriers {
	b := barriers{Environment: h, withheld: map[string]bool{}, cut: map[string]string{}, ports: sandbox.ListeningPorts()}
	for _, entry := range WithoutStore(h.Env) {
		variable, value, _ := strings.Cut(entry, "=")
		inSandbox, kept := text.LookupEnv(r.Env, variable)
		switch {
		case !kept && !slices.Contains(perRun, variable):
			b.withheld[variable] = true
		case kept && inSandbox != value && inSandbox == sandbox.CutSecrets(value):
			b.cut[variable] = inSandbox
		}
	}
	known := map[string]bool{}
	b.hides = func(socket string) bool {
		if _, ok := known[socket]; !ok {
			known[socket] = h.hidesSocket(ctx, r, socket)
		}
		return known[socket]
	}
	return b
}

func (h *Environment) hidesSocket(ctx context.Context, r *Sandbox, path string) bool {
	backend, err := h.Backend()
	if err != nil || !backend.HidesSockets(h.Reach.Network.Mode) || !isSocket(path) {
		return false
	}
	covers := func(granted string) bool {
		return files.Within(files.Real(files.From(h.Dir, granted)), files.Real(path))
	}
	if covers(h.Home) || slices.ContainsFunc(h.Reach.Sockets, covers) {
		return false
	}
	if backend.Name() != "bubblewrap" {
		return true
	}
	// Bubblewrap masks only the sockets that have a server, so one that shows is merely left over.
	exit, err := sandbox.Run(ctx, r.Command("sh", "-c", `test -S "$0"`, path))
	return err == nil && exit.Code == 1
}

func isSocket(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode()&fs.ModeSocket != 0
}

func (b barriers) variable(name string) string {
	if b.withheld[name] {
		return fmt.Sprintf("$%[1]s was withheld, since it may be a credential; pass it on with `env: [%[1]s]`", name)
	}
	if _, cut := b.cut[name]; cut {
		return fmt.Sprintf("the login was cut out of $%[1]s; pass it on whole with `env: [%[1]s]`", name)
	}
	return ""
}

func (b barriers) port(port string) string {
	network := b.Reach.Network
	listed := slices.ContainsFunc(network.Hosts, func(host string) bool { return strings.HasSuffix(host, ":"+port) })
	number, err := strconv.Atoi(port)
	if err != nil || listed || network.Mode == spec.NetworkOpen || !slices.Contains(b.ports, number) {
		return ""
	}
	return fmt.Sprintf("it could not reach your server on port %s; allow that with `%s`", port, sandbox.AllowLine("localhost:"+port))
}

func (b barriers) socket(path string) string {
	if !b.hides(path) {
		return ""
	}
	return fmt.Sprintf("it could not reach the socket %[1]s; allow that with `sockets: [%[1]s]`", text.OneLine(path, 300))
}

// socketsAt is socket for a path that may also be a socket's folder, as Postgres's host is.
func (b barriers) socketsAt(path string) []string {
	reasons := []string{b.socket(path)}
	// These hold the sockets of many programs, so naming them singles none out.
	if slices.Contains([]string{"/", "/tmp", "/var/tmp", "/run", "/var/run", "/dev", b.Getenv("XDG_RUNTIME_DIR"), b.Getenv("HOME"), b.Dir}, path) {
		return reasons
	}
	dir, err := files.OpenFolderAt(unix.AT_FDCWD, path, path, 0)
	if err != nil {
		return reasons
	}
	defer func() { _ = dir.Close() }()
	entries, _ := dir.ReadDir(maxFolderNames)
	for _, e := range entries {
		if e.Type() == fs.ModeSocket {
			reasons = append(reasons, b.socket(filepath.Join(path, e.Name())))
		}
	}
	return reasons
}

// service names the ways to a service that are closed, unless one of them is open.
func (b barriers) service(s localService) []string {
	var reasons []string
	sockets, port := s.addresses(b.Env)
	for _, path := range sockets {
		if !isSocket(path) {
			continue
		}
		reasons = append(reasons, b.variable(s.variable), b.socket(path))
		if len(distinct(slices.Clone(reasons))) == 0 {
			return nil
		}
		break // a client takes the first, and the others are often links to it
	}
	if number, _ := strconv.Atoi(port); slices.Contains(b.ports, number) && b.port(port) == "" {
		return nil
	}
	return append(reasons, b.port(port))
}
