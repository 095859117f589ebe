package agentcli

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// A home is a folder of the user's in which a CLI keeps settings, its login and
// its state. Whoever can write there can plant a hook that runs, unconfined, in
// the user's next session. So a confined CLI gets a stand-in, which lasts one job.
type home struct {
	path string
	// variable moves the home, to its value joined with below.
	variable, below string

	settings []string // globs for what the stand-in links to, read-only
	copies   []string // files that the CLI may change; the changes are dropped
	login    string   // the file whose renewed tokens are carried back
	// holdsHooks is set if the CLI takes hooks from nowhere else, so that even an
	// unconfined one needs a stand-in.
	holdsHooks bool
}

// links maps the name of each setting to its real path.
func (h home) links() map[string]string {
	links := map[string]string{}
	for _, glob := range h.settings {
		names, _ := fs.Glob(os.DirFS(h.path), glob) // the only error is a bad glob
		for _, name := range names {
			if real, err := filepath.EvalSymlinks(filepath.Join(h.path, name)); err == nil {
				links[name] = real
			}
		}
	}
	return links
}

// furnish fills the stand-in at path.
func (h home) furnish(path string) error {
	if err := os.MkdirAll(path, 0o700); err != nil {
		return err
	}
	for name, target := range h.links() {
		if err := os.Symlink(target, filepath.Join(path, name)); err != nil {
			return err
		}
	}
	for _, file := range h.copies {
		data, err := os.ReadFile(filepath.Join(h.path, file))
		if err != nil {
			continue // the CLI does without, or says what it lacks
		}
		if err := os.WriteFile(filepath.Join(path, filepath.Base(file)), data, 0o600); err != nil {
			return err
		}
	}
	return nil
}

// A folder is one that the agent can write, so that it may hold links, pipes and
// files of any size. The zero folder is empty.
type folder struct{ root *os.Root }

// copyTo writes up to limit bytes of a regular file to w.
func (f folder) copyTo(w io.Writer, name string, limit int64) error {
	file, err := f.root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return errors.Join(err, fs.ErrInvalid)
	}
	_, err = io.Copy(w, io.LimitReader(file, limit))
	return err
}

// replace puts a new file in the place of whatever has its name.
func (f folder) replace(name string, data []byte) error {
	next := name + ".next"
	file, err := f.root.OpenFile(next, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	if err := errors.Join(err, file.Close()); err != nil {
		return errors.Join(err, f.root.Remove(next))
	}
	return f.root.Rename(next, name)
}

// eachLine passes on the lines of the files under top whose names match glob, as
// far as they can be read.
func (f folder) eachLine(top, glob string, each func(line []byte)) {
	const maxTranscript = 256 << 20
	if f.root == nil {
		return
	}
	_ = fs.WalkDir(f.root.FS(), top, func(name string, d fs.DirEntry, err error) error {
		if ok, _ := filepath.Match(glob, filepath.Base(name)); ok && err == nil && !d.IsDir() {
			lines := &splitter{each: each}
			_ = f.copyTo(lines, name, maxTranscript)
			lines.flush()
		}
		return nil
	})
}
