package runner

import (
	"net/url"
	"os"

	"github.com/gofrs/flock"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/files"
)

// AnnouncePage has PageAddress return address, in every process, until withdraw is called or this process dies.
func (r *Runner) AnnouncePage(address string) (withdraw func(), err error) {
	if err := files.Write(r.Folder.Page("public-url"), []byte(address), 0o600); err != nil {
		return nil, err
	}
	// This is not the lock by which a server is the only one: a look at that could turn a new server away.
	lock := flock.New(r.Folder.Lock("page"))
	if err := lock.Lock(); err != nil {
		return nil, err
	}
	return func() { _ = lock.Close() }, nil
}

// PageAddress returns where a browser finds the page of this state folder, or "" if none is being served.
func (r *Runner) PageAddress() string {
	lock := flock.New(r.Folder.Lock("page"), flock.SetFlag(os.O_RDONLY))
	defer func() { _ = lock.Close() }()
	if free, err := lock.TryRLock(); free || err != nil {
		return ""
	}
	address, _ := os.ReadFile(r.Folder.Page("public-url")) // it is gone if the server is stopping
	return string(address)
}

// linkTo returns the address of what a run waits for, or else of the run. It holds no credential.
func (r *Runner) linkTo(s engine.Status) string {
	page := r.PageAddress()
	switch {
	case page == "":
		return ""
	case len(s.Requests) == 0, s.State != engine.NeedsHuman:
		return page + "/#/runs/" + s.ID
	case len(s.Requests) == 1:
		return page + "/#/requests/" + s.ID + "?id=" + url.QueryEscape(s.Requests[0].ID)
	}
	return page + "/#/requests/" + s.ID
}
