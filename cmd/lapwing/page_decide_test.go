package main

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

func (b tab) types(selector, keys string) {
	b.Helper()
	b.do(chromedp.SendKeys(chromedp.CSS(selector), keys))
}

// until waits for an expression to be true.
func (b tab) until(expression string) {
	b.Helper()
	b.eval(fmt.Sprintf(`new Promise(function look(resolve) { %s ? resolve() : setTimeout(look, 20, resolve) })`, expression))
}

// texts checks what the elements that match a selector say, joined by "|".
func (b tab) texts(selector, want string) {
	b.Helper()
	b.is(fmt.Sprintf(`[...document.querySelectorAll(%q)].map((e) => e.textContent.trim()).join("|")`, selector), want)
}

func TestAPhoneApprovesChangedTestsFromANotification(t *testing.T) {
	t.Parallel()
	u := greenUser(t, pyProject, `echo 'test -f fixed' >check.sh; echo 'notify: echo "$LAPWING_LINK" >$OUT/link' >lapwing.yaml`)
	s := u.serve()
	u.run("needs_human/approval", pyProject.gate, `sed -i '/def add/s/a + b/a + b + 1/' calc.py; sed -i 's/== 5/== 6/' tests/test_calc.py`)
	u.sh("lapwing steer r 'Use tabs.'")
	link := strings.TrimSpace(u.read("../out/link"))
	if want := s.url + "/#/requests/r?id=q1"; link != want {
		t.Fatalf("the notification links to %q, want %q", link, want)
	}

	b := u.browser()
	b.do(chromedp.EmulateViewport(390, 800), chromedp.Navigate(link))
	b.types("input", s.token+kb.Enter)
	b.sees("Inbox / r", "An expectation changed", "The rest of the work")
	b.texts(".request .file > summary code", "tests/test_calc.py|calc.py")
	b.texts(".request .line.removed", "assert add(2, 3) == 5|def add(a, b): return a + b")
	b.texts(".request .line.added b", "6|+ 1")
	b.is(`document.querySelector(".request").innerText.includes("lapwing diff")`, "false")
	b.is("document.documentElement.scrollWidth <= innerWidth", "true")
	b.click("[value=approve]")
	b.sees("Request q1 is not open", "Succeeded")
	b.open("#/runs/r")
	b.sees("Steering that came too late", "Use tabs.")
	b.is(`[...document.querySelectorAll(".tabs a")].every((tab) => tab.getBoundingClientRect().right <= innerWidth)`, "true")
	contains(t, u.read("tests/test_calc.py"), "== 6")
	u.sh("lapwing replay r")

	// A frozen file has been put back by the time that a person is asked, so no lap's diff has the change.
	u.expect("needs_human/approval", "run", "--id", "frozen", "--prompt", "Fix it.", "--until", "sh check.sh", "--agent-cmd", "echo true >check.sh")
	b.open("#/")
	b.sees("A frozen file changed", "test -f fixed", "The gate after lap 2, with this change")
	b.texts(".request .line:is(.removed, .added)", "test -f fixed|true")

	b.open("#/runs")
	b.sees("· 1 lap")
}

func TestThePageSignsAPreviewWithAnEffectStruckOut(t *testing.T) {
	u, _ := planUser(t, planOf("plan.ts", `
		await map(["o1", "o2", "o3"], (order, i) => tools.shop.refund({ order, amount: 1000 + 100 * i }));
		return 1;`), nil)
	u.expect("needs_human/approval", "run", "plan.ts", "--preview", "--id", "r")
	b := u.serve().browse()
	b.sees("Approve 3 effects")
	b.texts(".totals strong", "3|3,300")
	b.types(".filters input", "o2")
	b.texts(".effects td.nth", "2")
	b.click(`[aria-label="Strike out effect 2"]`)
	b.texts(".totals dd", "2 of 3|2,200 of 3,300")

	// A look at another view loses no strike.
	b.open("#/runs")
	b.sees("Started")
	b.open("#/")
	b.sees("Approve 2 effects")
	b.texts(".effects .struck td.nth", "2")
	u.ledgerIs()
	b.click("[value=approve]")
	b.sees("Nothing is waiting")
	b.open("#/runs/r?tab=history")
	b.sees("approve, with 1 effect struck out", "Succeeded")
	u.ledgerIs("refund o1", "refund o3")

	b.is(`import("./sums.js").then(({ totals }) => {
		const effects = ["0.1", "0.2", "9007199254740993", "-0.05", "7"].map((amount) => ({ tool: "pay", amounts: { amount } }));
		return [[5], [1, 2, 3, 5], [1, 2, 3, 4, 5]].map((struck) => totals(effects, new Set(struck)).get("pay").sums.get("amount")).join(" ");
	})`, "9,007,199,254,740,993.25 -0.05 0")
	b.is(`import("./subject.js").then(({ textView }) => {
		const doubt = textView({ kind: "in_doubt", text: "shop.mail (call mail/1a/1, key 2b) may or may not have happened" }, true);
		const card = document.createElement("div");
		return import("./dom.js").then(({ h, morph }) => (morph(card, h("div", {}, doubt)), [...card.querySelectorAll("pre, code")].map((e) => e.textContent).join("|")));
	})`, "shop.mail may or may not have happened|call mail/1a/1, key 2b")
	b.is(`import("./effects.js").then(({ struckRanges }) => struckRanges(new Set([8, 3, 7, 9, 1])))`, "3,7-9,1")
	b.is(`import("./effects.js").then(({ search }) => search(["order #234", "other", "order #2"], "#2").join())`, "2")
}

func TestThePageDoesWhatAPersonMeant(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.expect("needs_human/question", "run", "--id", "asks", "--prompt", "Work.", "--until", "false", "--agent-cmd", `echo '{"ask": "Which one?"}' >$LAPWING_REPORT`)
	s := u.serve()
	b := s.browse()

	b.open("#/runs/asks")
	b.sees("Which one?", "Cancel run")
	b.click("[value=reject]")
	b.sees("Rejecting gives no answer", "Reject anyway")
	u.expect("needs_human/question", "show", "asks")

	// Resume takes Cancel's place. It ignores a click that comes at once, and a double click's second however late.
	b.eval(`void new MutationObserver((_, watch) => {
		const resume = document.querySelector("[data-key=resume]");
		if (resume) watch.disconnect(), resume.click();
	}).observe(document.body, {childList: true, subtree: true})`)
	b.click("[data-key=cancel]")
	b.until(`document.querySelector("[data-key=resume]:not([aria-disabled])")`)
	b.eval(`document.querySelector("[data-key=resume]").dispatchEvent(new MouseEvent("click", {detail: 2}))`)
	b.is(`performance.getEntriesByType("resource").some((sent) => sent.name.endsWith("/resume")) || /Working|goes on/.test(notice.innerText)`, "false")
	u.expect("cancelled/requested", "show", "asks")

	u.expect("needs_human/stalled", "run", "--id", "stalls", "--prompt", "Work.", "--until", "echo It lacks a file; test -f done",
		"--agent-cmd", "grep -q 'Name it done' && touch done; true")
	b.open("#/")
	b.sees("It lacks a file", "Go on as it is")
	b.types("textarea", "Name it done.")
	b.sees("Go on with this hint")
	b.click(".request .primary")
	u.awaitLog("stalls", "succeeded")

	// A list holds still while a row is open, and follows again once that is closed.
	b.open("#/runs/stalls?tab=calls")
	b.click("a[aria-expanded]")
	b.click("a[aria-expanded=true]")
	b.is("location.hash", "#/runs/stalls?tab=calls")

	must(t, s.Process.Signal(syscall.SIGSTOP))
	b.sees("Not answering")
	must(t, s.Process.Signal(syscall.SIGCONT))
	b.sees("Live")
}
