package sandbox

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/files"
	"github.com/lapwing/lapwing/internal/machine/sandbox/supervisor"
	"github.com/lapwing/lapwing/internal/spec"
	"github.com/lapwing/lapwing/internal/text"
)

func (m landlock) hidesSockets(network spec.NetworkMode) bool {
	return m.abi() >= supervisor.ABISockets || m.brokersSockets(network)
}

// brokersSockets reports whether the broker can judge each connection on such a network.
// The sockets that it makes in place of borrowing would not do for an open one, which needs UDP.
func (m landlock) brokersSockets(network spec.NetworkMode) bool {
	support := m.support()
	return support.Sockets == nil && (support.Borrowing == nil || network != spec.NetworkOpen)
}

func (m landlock) guardsFiles() bool { return m.support().Files == nil }

func (m landlock) check(p Policy) error {
	support := m.support()
	var exposed, settings []string
	if support.Sockets != nil && p.Network.Mode != spec.NetworkOpen {
		exposed = append(exposed, "reach any host")
		settings = append(settings, "`network: open`")
	}
	if support.Files != nil {
		secrets, controls := p.unguarded()
		if len(secrets) > 0 {
			exposed = append(exposed, "read the secrets in "+text.Some(secrets, len(secrets), 5))
		}
		if len(controls) > 0 {
			exposed = append(exposed, "plant git hooks")
		}
		if paths := slices.Concat(secrets, controls); len(paths) > 0 {
			settings = append(settings, "`writable: ["+strings.Join(paths, ", ")+"]`")
		}
	}
	if len(exposed) == 0 {
		return nil
	}
	return fmt.Errorf("the sandbox cannot filter system calls here (%w), so commands could %s; install bubblewrap and allow user namespaces, or accept that with %s",
		cmp.Or(support.Files, support.Sockets), text.Printable(strings.Join(exposed, ", and ")), text.Printable(strings.Join(settings, " and ")))
}

// unguarded returns the redacted files, and git's hooks and config, that lie in a writable folder
// and that the policy does not name as writable. Those in the workspace are named from there.
func (p Policy) unguarded() (secrets, controls []string) {
	workspace := files.Real(p.Workspace)
	gitDir := GitDir(workspace)
	named := p.absolute(p.Writable)
	files.RealAll(named)
	folders := append(p.absolute([]string{workspace, gitDir}), named...)
	add := func(list []string, path string) []string {
		path = files.Real(path)
		if !files.WithinAny(folders, path) || slices.Contains(named, path) {
			return list
		}
		if name, inside := files.Below(workspace, path); inside {
			path = name
		}
		return append(list, path)
	}
	for _, path := range slices.Sorted(maps.Keys(p.Redacted)) {
		if gitDir == "" || !files.Within(gitDir, path) { // its config is among the controls
			secrets = add(secrets, path)
		}
	}
	if gitDir != "" {
		controls = add(add(nil, filepath.Join(gitDir, "hooks")), filepath.Join(gitDir, "config"))
	}
	return secrets, controls
}
