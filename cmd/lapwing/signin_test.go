package main

import (
	"bufio"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
)

var signInLink = regexp.MustCompile(`https?://[^/]+/#/sign-in\?code=(\w+)`)

// launcher runs open, and returns the file that it gave to the user's browser.
func (u *user) launcher(open func()) string {
	u.Helper()
	u.sh(`rm -f $OUT/opened; printf '#!/bin/sh\necho "$@" >$OUT/opening; mv $OUT/opening $OUT/opened\n' >$OUT/browser; chmod +x $OUT/browser`)
	u.env = append(u.env, "BROWSER="+u.out+"/browser")
	open()
	u.awaitFile("../out/opened")
	return strings.TrimSpace(u.read("../out/opened"))
}

func TestALinkSignsInOnce(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	var s served
	file := u.launcher(func() { s = u.serve("--open") })
	page, err := os.ReadFile(file)
	must(t, err)
	link := signInLink.FindStringSubmatch(string(page))
	if link == nil || strings.Contains(file, link[1]) || strings.Contains(string(page), s.token) {
		t.Fatalf("the browser was given %s, which holds %s", file, page)
	}

	b := u.browser()
	b.do(chromedp.Navigate("file://" + file))
	b.do(chromedp.WaitVisible(chromedp.CSS(".empty a")))
	b.sees("Nothing is waiting")
	b.is("location.href", s.url+"/#/")
	if _, err := os.Stat(file); err == nil {
		t.Error("the launcher outlives its use")
	}

	b.eval("localStorage.clear()")
	b.do(chromedp.Navigate("about:blank"), chromedp.Navigate(link[0]))
	b.sees("Sign in", "used already")
	b.is("localStorage.length", "0")

	// A second command opens the same server. With snaps about, its launcher is in no hidden folder.
	u.sh("mkdir $HOME/snap")
	file = u.launcher(func() { contains(t, u.sh("lapwing serve --open 2>&1"), "Opening "+s.url) })
	if info, err := os.Stat(file); err != nil || info.Mode().Perm() != 0o600 || filepath.Dir(file) != u.root+"/home" {
		t.Errorf("the second launcher is %s: %v", file, err)
	}
	if log := s.stop().stderr; strings.Contains(log, "code=") || strings.Contains(log, s.token) {
		t.Errorf("the log has a credential:\n%s", log)
	}
	if _, err := os.Stat(file); err == nil {
		t.Error("an unused launcher outlives the server")
	}
}

func TestLinksLeadToThePublicAddressWhileItIsServed(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	contains(t, u.lapwing("serve", "--public-url", "box.example").stderr, "--public-url: give an address")
	s := u.serve("--public-url", "https://box.example/")
	u.write("-- lapwing.yaml --\nnotify: cat >$OUT/told\n")
	told := func(id string) string {
		u.expect("succeeded/verified", "run", "--id", id, "--prompt", "Work.", "--until", "test -f "+id, "--agent-cmd", "touch "+id)
		return u.read("../out/told")
	}
	contains(t, told("a"), `"link":"https://box.example/#/runs/a"`, `\nhttps://box.example/#/runs/a"`)

	if e := u.lapwing("serve", "--open"); e.exit != 2 || strings.Contains(e.stderr, "code=") {
		t.Errorf("with no browser and no terminal, it exits %d: %s", e.exit, e.stderr)
	}
	var link []string
	for screen := bufio.NewScanner(u.terminal("lapwing serve --open")); link == nil && screen.Scan(); {
		link = signInLink.FindStringSubmatch(screen.Text())
	}
	if link == nil || !strings.HasPrefix(link[0], "https://box.example/") {
		t.Fatalf("a terminal gets the link %q", link)
	}
	contains(t, s.ask(200, "sign-in", `{"code": "`+link[1]+`"}`), s.token)

	must(t, s.Process.Kill()) // which leaves its files
	s.wait()
	if event := told("b"); strings.Contains(event, "box.example") {
		t.Errorf("with no server, a notification has a link: %s", event)
	}
}
