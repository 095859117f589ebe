package main

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/lapwing/lapwing/internal/machine/script"
	"github.com/lapwing/lapwing/internal/testkit/testenv"
)

// A tab is a page in Chromium.
type tab struct {
	testing.TB
	ctx context.Context
}

// browser starts a Chromium that has yet to sign in.
func (u *user) browser() tab {
	u.Helper()
	path, err := exec.LookPath("chromium")
	testenv.Need(u, err == nil, "chromium on PATH")
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.WindowSize(1200, 1200), chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	for _, flag := range []string{"disable-gpu", "disable-quic", "disable-background-networking", "disable-component-update", "disable-sync"} {
		options = append(options, chromedp.Flag(flag, true))
	}
	options = append(options, chromedp.Flag("force-prefers-reduced-motion", true)) // with no GPU, a pulsing dot keeps a core busy
	ctx, stop := context.WithTimeout(context.Background(), 3*time.Minute)
	ctx, release := chromedp.NewExecAllocator(ctx, options...)
	ctx, quit := chromedp.NewContext(ctx)
	u.Cleanup(func() { quit(); release(); stop() })
	return tab{u, ctx}
}

func (s served) browse() tab {
	s.u.Helper()
	b := s.u.browser()
	b.do(chromedp.Navigate(s.url), chromedp.SendKeys(chromedp.CSS("input"), "wrong"+kb.Enter))
	b.sees("not this server’s")
	b.do(chromedp.KeyEvent(s.token + kb.Enter))
	b.sees("Inbox")
	return b
}

func (b tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	must(b, chromedp.Do(b.ctx, steps...))
}

func (b tab) eval(expression string) string {
	b.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("Promise.resolve("+expression+").then(String)", chromedp.EvalAwaitPromise))
	must(b, err)
	return value
}

func (b tab) is(expression, want string) {
	b.Helper()
	if got := b.eval(expression); got != want {
		b.Errorf("%s is %q, want %q", expression, got, want)
	}
}

// sees waits until the page says each of these.
func (b tab) sees(all ...string) {
	b.Helper()
	deadline := time.Now().Add(time.Minute)
	for _, words := range all {
		for said := ""; !strings.Contains(said, words); said = b.eval("document.body.innerText") {
			time.Sleep(20 * time.Millisecond)
			if time.Now().After(deadline) {
				b.Fatalf("no %q on the page:\n%s", words, said)
			}
		}
	}
}

func (b tab) open(place string) { b.Helper(); b.eval(fmt.Sprintf("location.hash = %q", place)) }

func (b tab) click(selector string) {
	b.Helper()
	b.do(chromedp.Click(chromedp.CSS(selector + ":not([aria-disabled])")))
}

func TestThePageApprovesARefund(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.withChecker()
	u.write(strings.Replace(shopConfig, "refund: {", "refund: {approval: true, ", 1) + `-- plan.ts --
import { tools } from "lapwing";
export const uses = ["shop.refund"];
export default () => Promise.all(["o1", "o2"].map((order) => tools.shop.refund({ order, amount: 700 }).catch((e) => e.message)));
`)
	b := u.serve().browse()
	b.sees("Nothing is waiting")
	u.expect("needs_human/approval", "run", "plan.ts", "--id", "refunds")
	b.sees(`"order": "o1"`, `"order": "o2"`, `"amount": 700`)
	u.ledgerIs()

	// What is typed for the second request outlasts the first, whose place it takes too lately to be clicked.
	b.do(chromedp.SendKeys(chromedp.CSS(".request + .request textarea"), "Not damaged."))
	b.eval(`void new MutationObserver((_, watch) => {
		if (document.querySelectorAll(".request").length == 1) watch.disconnect(), document.querySelector("[value=approve]").click();
	}).observe(document.body, {childList: true, subtree: true})`)
	b.click("[value=approve]")
	b.sees("Signed by SHA256:")
	u.await("the refund", func() bool { return len(u.ledger()) == 1 })
	b.do(chromedp.WaitNotPresent(chromedp.CSS(".request + .request")), chromedp.Focus(chromedp.CSS("[value=reject]:not([aria-disabled])")), chromedp.KeyEvent(kb.Enter))
	b.sees("Nothing is waiting")

	b.open("#/runs/refunds")
	b.sees("Succeeded", "rejected by a person: Not damaged.", "Calls by tool", "count against its budget")
	u.ledgerIs("refund o1")
	b.click(`a[href$="tab=effects"]`)
	b.click("a[aria-expanded]")
	b.sees("exactly once, by key", `"id": 1`)
	b.do(chromedp.EmulateViewport(375, 800))
	b.is(`[...document.querySelectorAll("td.clip:not(.wide), td.clip:not(.wide) code")].some((e) => e.scrollWidth > e.clientWidth || e.scrollHeight > e.clientHeight)`, "false")
	contains(t, u.sh("lapwing log refunds"), "request q1: approve, signed by SHA256:", "request q2: reject")
}

func TestHostileTextStaysText(t *testing.T) {
	t.Parallel()
	const markup = `<img src=x onerror=window.ran=1><script>window.ran=1</script>`
	u := newUser(t)
	u.withChecker()
	u.write(strings.Replace(shopConfig, "model: anthropic/m", "agent_cmd: sh agent.sh", 1) + `-- markup --
` + markup + `
-- agent.sh --
cat markup; cp markup '<img src=x>'; test $LAPWING_LAP = 1 || touch done
-- plan.ts --
import { tools } from "lapwing";
export const uses = ["shop.close_account"];
export default () => tools.shop.close_account({ customer: "c1\u202e\u200b\u{e0041}\u00a0` + markup + `" });
`)
	u.expect("exhausted/laps", "run", "--id", "loop", "--prompt", markup, "--until", "cat markup; test -f done", "--max-laps", "1")
	u.expect("needs_human/approval", "run", "plan.ts", "--id", "plan")
	s := u.serve()
	b := s.browse()
	for _, view := range [][2]string{
		{"", "c1U+202E U+200B U+E0041 U+00A0" + markup},
		{"runs", "Exhausted"},
		{"runs/loop?part=gate", "$ cat markup"},
		{"runs/loop?part=diff", "<img src=x>\nadded"},
		{"runs/loop?part=prompt", "# Lap 1"},
		{"runs/loop?part=agent", "nobody has checked"},
		{"runs/plan?tab=calls&open=plan:3", "as shop.close_account/"},
		{"runs/loop?tab=history", "What happened"},
	} {
		b.open("#/" + view[0])
		b.sees(view[1], markup)
		b.is(`[window.ran, document.querySelectorAll("main img, main script").length, /[\u202e\u200b]/.test(document.body.innerText)]`, ",0,false")
	}
	b.is(`Promise.try(() => { document.body.innerHTML = "<b>" }).catch((e) => e.name)`, "TypeError")

	b.click(".remedy button") // with the larger budget that it suggests
	b.sees("Succeeded", "2 of 2")

	// Another server on this machine, such as an agent's, gets nothing from the browser or by way of it.
	other := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if strings.Contains(fmt.Sprint(r.URL, r.Header), s.token) {
			t.Errorf("the token reached another port: %v", r.Header)
		}
	}))
	defer other.Close()
	b.is(fmt.Sprintf(`fetch(%q, {mode: "no-cors"}).catch(() => "blocked")`, other.URL), "blocked")
	b.do(chromedp.Navigate(other.URL))
	b.is("localStorage.length + document.cookie", "0")
	b.is(fmt.Sprintf(`fetch("%s/api/runs/plan/cancel", {method: "POST", credentials: "include"}).catch(() => "blocked")`, s.url), "blocked")
	u.expect("needs_human/approval", "show", "plan")
}

func TestThePageHasSoundTypes(t *testing.T) {
	t.Parallel()
	if out, err := exec.Command(testenv.Checker(t, script.Checker), "-p", "../../internal/web").CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}
