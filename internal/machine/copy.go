package machine

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/lapwing/lapwing/internal/files"
	"github.com/lapwing/lapwing/internal/machine/sandbox"
	"github.com/lapwing/lapwing/internal/machine/workspace"
)

// A Copy is where commands run on a snapshot, away from the user's folder. Where the
// sandbox can mount it, they see it at the workspace's own path. Elsewhere they are led
// to it (redirect.go), and the sandbox keeps them from the workspace.
type Copy struct {
	// Private is set by a caller whose agents all run in the run's sandboxes, and so cannot reach the copy.
	Private bool

	h       *Environment
	ws      *workspace.Workspace
	files   *workspace.Copy
	folder  string // holds the copy and its records
	real    string // the workspace, free of links
	mounted bool
	// overlaysWork is set once a command has run with the copy's overlays.
	overlaysWork bool
	// idle says that nothing can have written to the copy since Touched looked it over.
	idle bool
}

// Copy returns a copy of the workspace ws. Those of one name, in one tree of runs, are the
// same folder, and must be used in turn, each beginning with Lay. It starts nothing.
func (h *Environment) Copy(ws *workspace.Workspace, name string) *Copy {
	c := &Copy{h: h, ws: ws, real: ws.Dir(), folder: files.Real(filepath.Join(h.shared(), "copies", name+"-"+h.tag(ws.Dir())))}
	var overlays bool
	if !h.Reach.Unconfined {
		backend, _ := h.Backend() // Sandbox reports the error
		c.mounted = backend.CanMount()
		overlays = backend.CanOverlay()
	}
	c.openFiles(overlays)
	return c
}

func (c *Copy) openFiles(overlays bool) {
	c.files = c.ws.Copy(c.folder, workspace.CopyOptions{
		Mounted: c.mounted, Overlays: overlays, GitDir: sandbox.GitDir(c.real), Writable: c.h.resolve(c.h.Reach.Writable), Redact: sandbox.Redact,
	})
}

// Dir returns where Lapwing reads the copy's files.
func (c *Copy) Dir() string { return c.files.Dir() }

// Seen returns the copy's path as commands see it.
func (c *Copy) Seen() string {
	if c.mounted {
		return c.h.Dir
	}
	return c.Dir()
}

// Lay makes the copy hold a snapshot's files, and undoes what commands did to them.
// Sandboxes that were opened before must not be used again.
func (c *Copy) Lay(ctx context.Context, snapshot string) error {
	if c.idle {
		return c.lay(ctx, func() error { return c.files.SyncAfterTouched(ctx, snapshot) })
	}
	return c.lay(ctx, func() error { return c.files.Sync(ctx, snapshot) })
}

// LayWithoutOutput is Lay for commands that must find no ignored build output, such as dist.
func (c *Copy) LayWithoutOutput(ctx context.Context, snapshot string) error {
	return c.lay(ctx, func() error { return c.files.SyncWithoutOutput(ctx, snapshot) })
}

func (c *Copy) lay(ctx context.Context, sync func() error) error {
	c.idle = false
	if err := sync(); err != nil {
		return err
	}
	if c.mounted {
		return c.resetOverlays(ctx, sync)
	}
	if c.outerGit() == "" {
		return nil
	}
	// Links stand for the rest of the repository, which git would take to have changed.
	box, err := c.Sandbox(Role{Name: "gate"})
	if err != nil {
		return err
	}
	defer box.Close()
	const script = `git ls-files -z -- :/ ':!.' | git -c core.hooksPath=/dev/null update-index --skip-worktree -z --stdin`
	_, err = box.Shell(ctx, script, nil, io.Discard) // it fails where there is no git to mind
	return err
}

// outerGit returns the .git of a repository that the workspace is a subfolder of, if the
// copy has one of its own for it.
func (c *Copy) outerGit() string {
	for dir := c.real; dir != "/"; dir = filepath.Dir(dir) {
		dotGit := filepath.Join(dir, ".git")
		info, err := os.Lstat(filepath.Join(c.files.Root(), dotGit))
		if err != nil {
			continue
		}
		if dir == c.real || !info.IsDir() {
			return ""
		}
		return dotGit
	}
	return ""
}

// Touched lists the files that were written since Lay, also those that were put back
// afterwards. Caches, build output and dependencies are left out. Sandboxes that were
// opened before must not be used again.
func (c *Copy) Touched(ctx context.Context) ([]workspace.Change, error) {
	changes, err := c.files.Touched(ctx)
	// Only a sandbox that can mount has a namespace of processes, which none can outlive.
	c.idle = err == nil && c.Private && c.mounted
	sockets := c.h.resolve(c.h.Reach.Sockets)
	isMountPoint := func(change workspace.Change) bool {
		return change.Kind == workspace.Added && slices.Contains(sockets, filepath.Join(c.real, change.Path))
	}
	return slices.DeleteFunc(changes, isMountPoint), err
}

// Sandbox opens a sandbox in the copy, which the caller closes. The role's hidden files are taken
// out of the copy until the next Lay, or until a sandbox is opened whose role may see them.
func (c *Copy) Sandbox(role Role) (*Sandbox, error) {
	c.idle = false
	hidden := c.h.hiddenFrom(role)
	hidden = append(hidden, c.h.checkout().copiesOf(hidden)...)
	hidden = slices.DeleteFunc(hidden, func(path string) bool { return !files.Within(c.real, path) })
	if err := c.files.Omit(context.Background(), hidden, c.h.resolve(role.Readable, role.Writable, c.h.Reach.Readable, c.h.Reach.Writable)); err != nil {
		return nil, err
	}
	var moves []workspace.Move
	if !c.mounted {
		moves = c.moves()
	}
	box, err := c.h.open(role, c.Seen(), moves, func(p *sandbox.Policy) error {
		c.hideCheckout(p, role)
		return c.confine(p)
	})
	if err != nil {
		return nil, err
	}
	// Bytecode that is kept elsewhere would outlive a Lay.
	for i, entry := range box.Env {
		if name(entry) == "PYTHONPYCACHEPREFIX" {
			box.Env[i] = "PYTHONPYCACHEPREFIX="
		}
	}
	return box, nil
}

// moves lead from the workspace, by either of its names, to the copy.
func (c *Copy) moves() []workspace.Move {
	// The state folder may be in the workspace, and a socket cannot be copied.
	fixed := slices.Concat([]string{c.h.shared(), files.Real(c.h.shared())}, c.h.Reach.Sockets)
	stays := func(path string) bool {
		return slices.ContainsFunc(fixed, func(outer string) bool { return files.Within(outer, path) })
	}
	var moves []workspace.Move
	for _, from := range slices.Compact([]string{c.h.Dir, c.real}) {
		moves = append(moves, workspace.Move{From: from, To: c.Dir(), Stays: stays})
	}
	return moves
}

// confine turns a policy for the workspace into one for the copy.
func (c *Copy) confine(p *sandbox.Policy) error {
	if c.mounted {
		return c.mount(p)
	}
	// A grant inside the workspace is met by the copy, unless it is of Lapwing's own files.
	inCopy := func(path string) bool {
		return files.Within(c.real, path) && !files.Within(files.Real(c.h.shared()), path)
	}
	p.Workspace = c.Dir()
	p.Sockets = c.h.resolve(p.Sockets)
	p.Hidden = append(c.h.resolve(p.Hidden), c.real)
	p.Readable = append(slices.DeleteFunc(c.h.resolve(p.Readable), inCopy), c.files.Root())
	p.Writable = slices.DeleteFunc(c.h.resolve(p.Writable), inCopy)
	for _, passthrough := range c.files.Passthroughs() {
		if passthrough.Writable {
			p.Writable = append(p.Writable, passthrough.Source)
		} else {
			p.Readable = append(p.Readable, passthrough.Source)
		}
	}
	return nil
}

// mount shows the copy at the workspace's path, with its loans in it.
func (c *Copy) mount(p *sandbox.Policy) error {
	p.Mounts = append([]sandbox.Mount{{Path: c.real, Source: c.Dir(), Writable: true}}, c.loans()...)
	dotGit := c.outerGit()
	if dotGit == "" {
		return nil
	}
	ownGit := filepath.Join(c.files.Root(), dotGit)
	if info, err := os.Lstat(dotGit); err == nil && info.IsDir() {
		p.Mounts = append(p.Mounts, sandbox.Mount{Path: dotGit, Source: ownGit, Writable: true})
		return nil
	}
	// Only a file can cover a .git that is a file, so the copy's git folder is seen where it is.
	for i, m := range p.Mounts {
		if files.Within(dotGit, m.Path) {
			p.Mounts[i].Path = filepath.Join(c.files.Root(), m.Path)
		}
	}
	pointer := filepath.Join(c.folder, "gitfile")
	p.Mounts = append(p.Mounts, sandbox.Mount{Path: dotGit, Source: pointer})
	p.Writable = append(p.Writable, ownGit)
	return os.WriteFile(pointer, []byte("gitdir: "+ownGit+"\n"), 0o600)
}
