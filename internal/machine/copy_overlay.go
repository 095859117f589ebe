package machine

import (
	"cmp"
	"context"
	"path/filepath"

	"github.com/lapwing/lapwing/internal/files"
	"github.com/lapwing/lapwing/internal/machine/sandbox"
)

// A mounted copy borrows the user's dependencies, which are too many files to copy for each run.
// Tools must be able to write among them, so each such folder is an overlay that lasts for one Lay.

func (c *Copy) overlaysFolder() string { return filepath.Join(c.folder, "overlays") }

// loans returns the mounts for what the copy shows without holding it.
func (c *Copy) loans() (mounts []sandbox.Mount) {
	for _, passthrough := range c.files.Passthroughs() {
		m := sandbox.Mount{Path: passthrough.Path, Source: passthrough.Source, Writable: passthrough.Writable}
		if passthrough.Overlaid {
			m.Overlay = filepath.Join(c.overlaysFolder(), c.h.tag(m.Path))
		}
		mounts = append(mounts, m)
	}
	return mounts
}

// Overlays returns the borrowed folders whose changes are kept apart, by their paths
// from the workspace's top. Each has the folders that hold what was written to it since Lay.
func (c *Copy) Overlays() map[string][]string {
	layers := map[string][]string{}
	for _, m := range c.loans() {
		if name, inside := files.Below(c.real, m.Path); inside && m.Overlay != "" {
			layers[name] = m.Layers()
		}
	}
	return layers
}

// resetOverlays drops what commands wrote to the overlays. Whether those can be mounted depends
// on the file systems, so the first time it tries them, and failing that has their folders copied.
func (c *Copy) resetOverlays(ctx context.Context, syncAgain func() error) error {
	if err := sandbox.Discard(c.overlaysFolder()); err != nil || c.overlaysWork || len(c.Overlays()) == 0 {
		return err
	}
	box, err := c.Sandbox(Role{Name: "gate"})
	if err != nil {
		return err
	}
	defer box.Close()
	if _, err := sandbox.Run(ctx, box.Command("true")); err != nil || ctx.Err() != nil {
		return cmp.Or(err, context.Cause(ctx))
	}
	if !box.Box.LacksOverlays() {
		c.overlaysWork = true
		return nil
	}
	c.openFiles(false)
	return syncAgain()
}
