package web

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/files"
	"github.com/lapwing/lapwing/internal/machine/state"
	"github.com/lapwing/lapwing/internal/runner"
	"github.com/lapwing/lapwing/internal/text/tone"
	"golang.org/x/sync/errgroup"
)

// Options say how to serve the page.
type Options struct {
	// Address is where to listen. Port 0 is any free one.
	Address string
	// KeyPath is the key to sign with. The default is the first at hand that a run trusts.
	KeyPath string
	// ShowToken lets the token be said. A log or a URL may end up where an agent can read it.
	ShowToken bool
	Say       tone.Printer
	// PublicURL, if set, is where a tunnel or proxy offers the page. Links lead there.
	PublicURL string
	// Open has a browser signed in, which Browse starts on a file.
	Open   bool
	Browse func(file string) error
}

// Serve serves the page, fires schedules and wakes runs, until ctx ends.
func Serve(ctx context.Context, r *runner.Runner, o Options) error {
	if o.KeyPath != "" {
		if _, err := runner.ReadKey(o.KeyPath); err != nil {
			return engine.Refuse("--key: %w", err)
		}
	}
	var public []*url.URL
	if o.PublicURL != "" {
		address, err := parsePublicURL(o.PublicURL)
		if err != nil {
			return err
		}
		public, o.PublicURL = append(public, address), strings.TrimRight(address.String(), "/")
	}
	lock := flock.New(r.Folder.Lock("serve"))
	defer func() { _ = lock.Close() }()
	if locked, err := lock.TryLock(); err != nil {
		return err
	} else if !locked {
		return useOther(r, o)
	}
	listener, err := net.Listen("tcp", o.Address)
	if err != nil {
		return engine.Refuse("--listen: %w; give an address such as 127.0.0.1:8420", err)
	}
	defer func() { _ = listener.Close() }()

	page := New(r, o.KeyPath, public...)
	unpublish(r.Folder) // a server that was killed has left its links
	defer unpublish(r.Folder)
	local := localAddress(listener.Addr().(*net.TCPAddr), o.Say)
	address := cmp.Or(o.PublicURL, local)
	withdraw, err := r.AnnouncePage(address)
	if err != nil {
		return err
	}
	defer withdraw()
	if err := publish(r.Folder, local, page.Token, o); err != nil {
		return err
	}
	o.Say(tone.Quiet, "Runs that were interrupted, or that are decided or due, go on with the keys and PATH of this process.")
	if o.Open {
		if err := open(r, address, o); err != nil { // schedules and runs need the server all the same
			o.Say(tone.Warning, err.Error())
		}
	}
	tasks, ctx := errgroup.WithContext(ctx)
	tasks.Go(func() error {
		expireLinks(ctx, r.Folder)
		return nil
	})
	tasks.Go(func() error { return serveHTTP(ctx, listener, page) })
	tasks.Go(func() error {
		r.KeepRunning(ctx)
		return nil
	})
	return tasks.Wait()
}

// useOther opens the page of the server that has the state folder, if that was asked for.
func useOther(r *runner.Runner, o Options) error {
	const patience, interval = 3 * time.Second, 50 * time.Millisecond
	address := r.PageAddress()
	for deadline := time.Now().Add(patience); address == "" && time.Now().Before(deadline); address = r.PageAddress() {
		time.Sleep(interval) // it is just starting
	}
	switch {
	case address == "":
		return engine.Refuse("another `lapwing serve` has this state folder, and does not say where its page is; stop it first")
	case !o.Open:
		return engine.Refuse("another `lapwing serve` has this state folder; use its page, at %s, which `lapwing serve --open` signs you in to", address)
	case o.PublicURL != "" && o.PublicURL != address:
		return engine.Refuse("another `lapwing serve` has this state folder, at %s; stop it to change --public-url", address)
	}
	return open(r, address, o)
}

func serveHTTP(ctx context.Context, listener net.Listener, page http.Handler) error {
	server := &http.Server{
		Handler: page, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: time.Minute,
		BaseContext: func(net.Listener) context.Context { return ctx },
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	limited, stop := context.WithTimeout(context.Background(), time.Second)
	defer stop()
	_ = server.Shutdown(limited) // a browser may hold a connection that it never uses
	return nil
}

// localAddress returns where this machine finds a listener, and warns if others can too.
func localAddress(at *net.TCPAddr, say tone.Printer) string {
	if !at.IP.IsLoopback() {
		say(tone.Warning, fmt.Sprintf("%s is open to other machines, over plain HTTP: whoever sees the traffic can approve as you. An SSH tunnel is safer.", at))
	}
	if at.IP.IsUnspecified() {
		at = &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: at.Port}
	}
	return "http://" + at.String()
}

// publish tells the user where the page is, and where its token is.
func publish(folder state.Folder, local, token string, o Options) error {
	if err := files.Write(folder.Page("token"), []byte(token+"\n"), 0o600); err != nil {
		return err
	}
	if err := files.Write(folder.Page("url"), []byte(local), 0o600); err != nil {
		return err
	}
	if !o.ShowToken {
		token = "in " + folder.Page("token")
	}
	if o.PublicURL == "" {
		o.Say(tone.Strong, "Page:  "+local)
	} else {
		o.Say(tone.Strong, "Page:  "+o.PublicURL+", by way of "+local)
	}
	o.Say(tone.Plain, "Token: "+token)
	if strings.HasPrefix(o.PublicURL, "http:") {
		o.Say(tone.Warning, "--public-url is plain HTTP: unless the network itself is private, whoever sees the traffic can approve as you.")
	}
	return nil
}

// unpublish removes what tells of a server. It is of no use to anyone once that has stopped.
func unpublish(folder state.Folder) {
	dropLinks(folder, 0)
	_ = os.RemoveAll(folder.Page(""))
}
