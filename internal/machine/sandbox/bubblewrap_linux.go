package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"

	"golang.org/x/sys/unix"

	"github.com/lapwing/lapwing/internal/files"
	"github.com/lapwing/lapwing/internal/machine/sandbox/supervisor"
	"github.com/lapwing/lapwing/internal/spec"
)

// bubblewrap confines a command in namespaces of its own. The supervisor is
// their first process: nothing inside can kill it, and when it exits the kernel
// kills all that is left.
type bubblewrap struct{}

func (bubblewrap) name() string { return "bubblewrap" }

func (bubblewrap) limits(p Policy, _ layout) []string {
	var limits []string
	if p.Network.Mode == spec.NetworkOpen && supervisor.LandlockABI() < supervisor.ABIScopes {
		limits = append(limits, "With an open network, abstract Unix sockets, such as an X server's, can be reached on this kernel.")
	}
	hosts, _ := spec.ParseHosts(p.Network.Hosts)
	for _, h := range hosts {
		if p.Network.Mode == spec.NetworkListed && h.IsLoopback() && h.Port < supervisor.FirstUnprivilegedPort {
			limits = append(limits, fmt.Sprintf("%s can be reached only through $HTTP_PROXY, because its port is below 1024.", h.HostPort()))
		}
	}
	return limits
}

func (bubblewrap) confine(l *launch) error {
	bwrap, err := l.trustedProgram("bwrap")
	if err != nil {
		return err
	}
	self, err := os.Open(l.cmd.Path)
	if err != nil {
		return err
	}
	l.addCleanup(self.Close)
	l.cmd.ExtraFiles = []*os.File{self}
	l.config.Confinement.Namespaced = true

	overlaid, err := l.arrangeCaches(!l.box.noOverlays.Load())
	if err != nil {
		return err
	}
	l.guardGit()
	l.maskSockets()
	v := view{layout: l.layout, sources: l.substitutes, empty: filepath.Join(l.slot, "empty")}
	l.showMounts(v)
	if err := errors.Join(os.WriteFile(v.empty, nil, 0o600), l.replaceTemp(v, overlaid)); err != nil {
		return err
	}
	v.links = l.hiddenLinks()
	l.noteCovered(v)
	overlays, err := l.prepareOverlays(v, overlaid)
	if err != nil {
		return err
	}

	args := []string{bwrap, "--unshare-user", "--unshare-pid", "--unshare-ipc", "--as-pid-1", "--cap-drop", "ALL"}
	if l.box.policy.Network.Mode != spec.NetworkOpen {
		args = append(args, "--unshare-net")
	} else if supervisor.LandlockABI() >= supervisor.ABIScopes { // abstract sockets come with the network
		l.config.Confinement.Landlock = &supervisor.Ruleset{Handled: ll.RulesetAttr{Scoped: ll.ScopeAbstractUnixSocket}}
	}
	// The binary may be hidden or deleted, so it goes in as an open file, and a
	// link gives it the name that makes it a supervisor.
	link := "/dev/" + supervisor.Name
	args = slices.Concat(args, v.mounts(), []string{"--symlink", fmt.Sprint("/proc/self/fd/", supervisor.ExecutableFD), link, "--chdir", "/", link})
	l.startThroughMounter(overlays, args)
	return l.proxyInNamespace()
}

// showMounts adds the policy's mounts to a view, and drops the entries that they cover,
// for which bubblewrap would make mount points.
func (l *launch) showMounts(v view) {
	p := l.box.policy
	// The private folder may lie in a hidden one in the workspace, which must stay as it is.
	kept := p.absolute(p.Sockets)
	for path, a := range v.layout {
		if a == hidden && files.Within(path, p.Private) && !files.Within(path, files.Real(p.Workspace)) {
			kept = append(kept, path)
		}
	}
	for path := range v.layout {
		isMount := slices.ContainsFunc(p.Mounts, func(m Mount) bool { return m.Path == path })
		isKept := slices.ContainsFunc(kept, func(outer string) bool { return files.Within(files.Real(outer), path) })
		if !isMount && !isKept && v.sources[path] == "" && p.covers(path) {
			delete(v.layout, path)
		}
	}
	for _, m := range p.Mounts {
		if v.layout[m.Path] != hidden {
			v.sources[m.Path] = m.Source
		}
	}
}

// A view is a layout together with what is mounted to achieve it.
type view struct {
	layout  layout
	sources map[string]string // what to show at a path, if not the path itself
	links   []string          // those to make again in hidden folders
	empty   string            // an empty file, to show for a hidden one
}

// show mounts source at path.
func (v view) show(path, source string, a access) {
	v.layout[path] = a
	v.sources[path] = source
}

// mounts returns the arguments that make bubblewrap build the view.
func (v view) mounts() []string {
	args := []string{"--ro-bind", "/", "/"}
	// A folder that is a mount point anywhere cannot be renamed. These mounts
	// are covered by later ones, so files can still be moved in and out.
	for _, folder := range v.layout.unrenamable() {
		if !v.replaced(folder) {
			args = append(args, "--ro-bind", folder, folder)
		}
	}
	if v.layout["/"] == writable {
		args = append(args, "--bind", "/", "/")
	}
	args = append(args, "--dev", "/dev", "--proc", "/proc")

	var remounts []string
	for _, path := range v.layout.paths() {
		source := cmp.Or(v.sources[path], path)
		switch a := v.layout[path]; {
		case path == "/":
		case a == writable && files.Within("/dev", path):
			args = append(args, "--dev-bind", source, path)
		case a == writable:
			args = append(args, "--bind", source, path)
		case a == readOnly:
			args = append(args, "--ro-bind", source, path)
		case v.layout.at(filepath.Dir(path)) == hidden && v.sources[path] == "": // covered already
		case isFolder(path):
			// It stays writable until what shows through has its mount points.
			args = append(args, "--tmpfs", path)
			remounts = append(remounts, "--remount-ro", path)
		default:
			args = append(args, "--ro-bind", cmp.Or(v.sources[path], v.empty), path)
		}
	}
	for _, link := range v.links {
		if target, err := os.Readlink(link); err == nil && v.layout.at(filepath.Dir(link)) == hidden {
			args = append(args, "--symlink", target, link)
		}
	}
	return append(args, remounts...)
}

// noteCovered records the files that a substitute is mounted over, and the workspace's hidden ones. The kernel
// drops such a mount when a program outside renames another file into its place, as editors do.
func (l *launch) noteCovered(v view) {
	l.covered = map[string]fs.FileInfo{}
	workspace := files.Real(l.box.policy.Workspace)
	for path, a := range v.layout {
		if a != hidden || v.layout.at(filepath.Dir(path)) == hidden || l.box.policy.covers(path) {
			continue
		}
		if info, err := os.Lstat(path); err == nil && (v.sources[path] != "" || info.Mode().IsRegular() && files.Within(workspace, path)) {
			l.covered[path] = info
			l.keepInode(path)
		}
	}
}

// keepInode holds a file open until the command ends, so that one which replaces it cannot be given its number.
func (l *launch) keepInode(path string) {
	if f, err := os.OpenFile(path, unix.O_PATH|unix.O_NOFOLLOW, 0); err == nil { // if it has gone, any new file is another
		l.addCleanup(f.Close)
	}
}

// hiddenLinks returns the links in hidden folders that lead to something which is not hidden.
// A hidden folder is an empty one here, so without them that could not be reached by its usual name.
func (l *launch) hiddenLinks() (links []string) {
	p := l.box.policy
	granted := p.absolute([]string{p.Workspace}, p.Writable, p.Readable, p.Needed, p.Sockets, slices.Collect(maps.Keys(p.Redacted)))
	granted = append(granted, toolchainsInVariables(l.config.Env)...) // arranging the caches has set more of them
	// It does no harm to make a link again, so none is distrusted here.
	for _, t := range slices.Concat(toolchainsAt(granted, nil), l.toolchains) {
		if l.layout.at(t.real) != hidden || l.substitutes[t.real] != "" {
			links = append(links, t.links...)
		}
	}
	slices.Sort(links)
	return slices.Compact(links)
}

// replaced reports whether a path's parent shows something other than the real
// folder, so that renaming the path would change nothing outside.
func (v view) replaced(path string) bool {
	for path != "/" {
		path = filepath.Dir(path)
		if a, ok := v.layout[path]; ok {
			return a != writable || v.sources[path] != ""
		}
	}
	return true
}
