package web

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"html"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/files"
	"github.com/lapwing/lapwing/internal/machine/state"
	"github.com/lapwing/lapwing/internal/runner"
	"github.com/lapwing/lapwing/internal/text/tone"
)

// A link signs one browser in. Its code is in the fragment, which no proxy, log or preview gets,
// and the page trades that for the token.
//
// A code is good while the state folder has a file named by its hash. So only who could read the
// token can make one, any process of theirs can, and removing the file spends it exactly once.
// The file holds the path of the launcher that has the link, if there is one.

const linkLife = 5 * time.Minute

var errSpentLink = errors.New("this link has been used already, or has expired; `lapwing serve --open` makes another")

func codesIn(folder state.Folder) string { return folder.Page("codes") }

// newLink returns a link to the page at address. If launcher is set, it also writes a file there that leads a browser to it.
func newLink(folder state.Folder, address, launcher string) (string, error) {
	code := rand.Text()
	link := address + "/#/sign-in?code=" + code
	if err := files.Write(filepath.Join(codesIn(folder), hashOf(code)), []byte(launcher), 0o600); err != nil {
		return "", err
	}
	if launcher == "" {
		return link, nil
	}
	const page = `<!doctype html><meta charset="utf-8"><title>Lapwing</title><meta http-equiv="refresh" content="0;url=%s"><a href="%[1]s">Open Lapwing</a>`
	return link, files.Write(launcher, fmt.Appendf(nil, page, html.EscapeString(link)), 0o600)
}

// launcherPath returns a new name for a launcher, where the user's browser can read it and no agent can.
func launcherPath(folder state.Folder) string {
	name := "lapwing-sign-in-" + engine.NewID() + ".html"
	home, err := os.UserHomeDir()
	if err != nil {
		return folder.Page(name)
	}
	// A browser that is a snap reads no hidden folder, and has a /tmp of its own. The sandbox hides the home folder too.
	if _, err := os.Stat(filepath.Join(home, "snap")); err == nil {
		return filepath.Join(home, name)
	}
	return folder.Page(name)
}

// spend removes a code's file and its launcher, and reports whether the code was still good.
func spend(file string) bool {
	info, err := os.Stat(file)
	if err != nil {
		return false
	}
	launcher, _ := os.ReadFile(file) // if another has just spent it, the removal fails too
	if os.Remove(file) != nil {
		return false
	}
	_ = os.Remove(string(launcher)) // most have none
	return time.Since(info.ModTime()).Abs() < linkLife
}

// dropLinks spends the codes that are at least so old.
func dropLinks(folder state.Folder, age time.Duration) {
	entries, _ := os.ReadDir(codesIn(folder)) // there may never have been one
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()).Abs() >= age {
			spend(filepath.Join(codesIn(folder), entry.Name()))
		}
	}
}

// expireLinks clears away the launchers that nobody has used, until ctx ends.
func expireLinks(ctx context.Context, folder state.Folder) {
	for ctx.Err() == nil {
		dropLinks(folder, linkLife)
		select {
		case <-ctx.Done():
		case <-time.After(time.Minute):
		}
	}
}

// signIn trades a link's code for the token. It is the one route that needs no token.
func (s *Server) signIn(r *http.Request) (any, error) {
	var body struct{ Code string }
	if err := readBody(r, &body); err != nil {
		return nil, err
	}
	if !spend(filepath.Join(codesIn(s.runner.Folder), hashOf(body.Code))) {
		return nil, errSpentLink
	}
	return map[string]string{"token": s.Token}, nil
}

// open signs a browser in to the page at address. The browser is given a file, since any local process can read its arguments.
// A terminal gets a link of its own, for when no browser opens, or for a phone.
func open(r *runner.Runner, address string, o Options) error {
	launcher := launcherPath(r.Folder)
	if _, err := newLink(r.Folder, address, launcher); err != nil {
		return err
	}
	noBrowser := o.Browse(launcher)
	if noBrowser != nil {
		_ = os.Remove(launcher) // or else it goes when its code expires
	}
	if !o.ShowToken && noBrowser != nil {
		return engine.Refuse("no browser was opened: %w. Run `lapwing serve --open` at a terminal, which prints a link to sign in by", noBrowser)
	}
	if noBrowser != nil {
		o.Say(tone.Plain, fmt.Sprintf("No browser was opened: %v.", noBrowser))
	} else {
		o.Say(tone.Plain, "Opening "+address+" in your browser.")
	}
	if !o.ShowToken {
		return nil
	}
	link, err := newLink(r.Folder, address, "")
	if err != nil {
		return err
	}
	o.Say(tone.Plain, fmt.Sprintf("This link signs any browser in, once, within %.0f minutes:", linkLife.Minutes()))
	o.Say(tone.Strong, "  "+link)
	return nil
}
