package main

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/lapwing/lapwing/internal/testkit/mockmodel"
	"github.com/lapwing/lapwing/internal/testkit/shop"
)

// stock gives the shop so many orders, whose notes go round those given.
func (u *user) stock(orders int, notes ...string) {
	u.write("-- notes --\n" + strings.Join(notes, "\n") + "\n")
	u.sh(fmt.Sprintf("sed -i 's/SHOP_ORDERS: 1000, SHOP_DELAY: 10ms/SHOP_ORDERS: %d, SHOP_NOTES: notes/' lapwing.yaml", orders))
}

// listOf returns the effects of the run's one request.
func listOf(t testing.TB, e ending) []effect {
	t.Helper()
	if len(e.Requests) != 1 {
		t.Fatalf("%d requests\n%s", len(e.Requests), e.stderr)
	}
	return e.Requests[0].Effects
}

const refundTwoAtMost = `-- .lapwing/rules/two.ts --
import { maxCalls, rule } from "lapwing";
export default rule({ sentence: "Two refunds at most.", check: maxCalls("shop.refund", 2), allow: [] });
`

func TestAPreviewIsSignedOnceAndMakesJustThatList(t *testing.T) {
	u, mock := planUser(t, refundTwoAtMost+planOf("plan.ts", `
		const { orders } = await tools.shop.orders();
		const text = await infer("A greeting?") + await random();
		await map.settled(orders, ({ id, amount }) => tools.shop.refund({ order: id, amount }), { concurrency: 1 });
		await plan("child.ts");
		return map(["a", "b", "c"], (to) => tools.shop.mail({ to, text }));`)+
		planOf("child.ts", `return tools.shop.close_account({ customer: "c1" });`), inOrder(say("Hi"), say("Hello")))
	u.stock(3, "damaged")
	e := u.expect("needs_human/approval", "run", "plan.ts", "--preview", "--id", "r")
	list := listOf(t, e)
	effectsAre(t, list[:3], `shop.refund {"order":"o1","amount":1000}`, `shop.refund {"order":"o2","amount":1100}`, `shop.close_account {"customer":"c1"}`)
	effectsAre(t, e.Requests[0].Denied, `shop.refund {"order":"o3","amount":1200}`)
	contains(t, e.stderr, "6 effects to sign", "shop.refund: 2; sum of amount 2100", `5. shop.mail {"to":"b"`, "it needs approval", "Two refunds at most.", "the results of shop.mail (3)")
	u.ledgerIs()

	contains(t, u.lapwing("approve", "r", "--strike", "7").stderr, "numbered from 1 to 6")
	u.sh("lapwing approve r --strike 5")
	u.returns(`["sent to a",null,"sent to c"]`, "resume", "r")
	u.ledgerIs("refund o1", "refund o2", "close_account c1", "mail a", "mail c")
	contains(t, u.sh("lapwing effects r"), "struck out")
	contains(t, u.sh("lapwing log r"), "not attempted: a person struck it off the list")
	if len(mock.Requests()) != 1 {
		t.Errorf("the model was asked %d times", len(mock.Requests()))
	}
}

func TestEffectsOfChangedDataAreGatheredIntoOneRequest(t *testing.T) {
	for name, body := range map[string]string{
		"in turn":     `for (const { id } of damaged) await tools.shop.refund({ order: id });`,
		"in a map":    `await map(damaged, ({ id }) => tools.shop.refund({ order: id }), { concurrency: 2 });`,
		"in children": `await map(damaged, ({ id }) => plan("child.ts", { id }), { concurrency: 2 });`,
	} {
		t.Run(name, func(t *testing.T) {
			u, _ := planUser(t, planOf("child.ts", `return tools.shop.refund({ order: input.id });`)+
				planOf("plan.ts", `const damaged = (await tools.shop.orders()).orders.filter(({ note }) => note === "x");`+body+"return 1;"), nil)
			u.stock(6, "x", "x", "-", "-", "-", "-")
			u.expect("needs_human/approval", "run", "plan.ts", "--preview", "--id", "r")
			u.sh("lapwing approve r")
			u.stock(6, "x", "-", "x", "x", "x", "x")
			further := listOf(t, u.expect("needs_human/approval", "resume", "r"))
			if got := slices.Sorted(slices.Values(describe(further))); !slices.Equal(got, []string{
				`shop.refund {"order":"o3"}`, `shop.refund {"order":"o4"}`, `shop.refund {"order":"o5"}`, `shop.refund {"order":"o6"}`,
			}) {
				t.Errorf("the further list is %q", got)
			}
			u.ledgerIs("refund o1")
			u.sh("lapwing replay r; lapwing approve r")
			u.returns("1", "resume", "r")
			u.ledgerIs("refund o1", "refund o3", "refund o4", "refund o5", "refund o6")
			contains(t, u.sh("lapwing show r"), `shop.refund {"order":"o2"}: signed, and not made`)
		})
	}
}

func TestEffectsOfEarlierResultsAreGatheredIntoOneRequest(t *testing.T) {
	u, _ := planUser(t, planOf("plan.ts", `
		await map((await tools.shop.orders()).orders, async ({ id }) => {
			const receipt = await tools.shop.refund({ order: id });
			await tools.shop.mail({ to: id, text: "Receipt " + (100 + receipt.id) + " for " + receipt.amount });
		}, { concurrency: 3 });
		return 1;`), nil)
	u.stock(30, "x")
	u.expect("needs_human/approval", "run", "plan.ts", "--preview", "--id", "r")
	u.sh("lapwing approve r")
	if further := listOf(t, u.expect("needs_human/approval", "resume", "r")); len(further) != 30 {
		t.Fatalf("the further list is %q", describe(further))
	}
	u.ledgerIs(numbered("refund o%d", 30)...)
	u.sh("lapwing reject r")
	u.expect("failed/denied", "resume", "r")
	u.expect("needs_human/approval", "resume", "r", "--repair")
	u.sh("lapwing approve r --strike 30")
	u.returns("1", "resume", "r")
	if n := len(u.ledger()); n != 59 {
		t.Errorf("%d effects", n)
	}
}

func TestAnEntryIsGoodForOneEffect(t *testing.T) {
	u, _ := planUser(t, planOf("plan.ts", `
		for (const { note } of (await tools.shop.orders()).orders) if (note === "x") await plan("child.ts");
		return 1;`)+planOf("child.ts", `return tools.shop.mail({ to: "a", text: "Hi" });`), nil)
	u.stock(2, "x", "-")
	u.expect("needs_human/approval", "run", "plan.ts", "--preview", "--id", "r")
	u.sh("lapwing approve r")
	u.stock(2, "x", "x")
	for range 2 {
		effectsAre(t, listOf(t, u.expect("needs_human/approval", "resume", "r")), `shop.mail {"to":"a","text":"Hi"}`)
	}
	u.sh("lapwing reject r")
	u.expect("failed/denied", "resume", "r")
	u.ledgerIs("mail a")
}

func TestAPreviewWorksOnACopyAndReachesNoOtherHost(t *testing.T) {
	var requests atomic.Int64
	site := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
	t.Cleanup(site.Close)
	u, _ := planUser(t, "writable: [../out]\nnetwork: ['"+strings.TrimPrefix(site.URL, "http://")+"']\n"+`-- name --
al
-- plan.ts --
import { files, loop, sh, tools } from "lapwing";
export const uses = ["loop", "shop.mail"];
export default async function () {
  await files.write("greeting", "Hi");
  await sh("echo >>$OUT/ran; curl -s `+site.URL+`; rm name.old; mv name name.old");
  await loop({ prompt: "Sign it.", until: "test -f signature", agent_cmd: "printf bo >signature" });
  return tools.shop.mail({ to: (await files.read("name.old")).trim(), text: await files.read("greeting") + await files.read("signature") });
}
`, nil)
	u.sh("git init -q; git add .; git commit -qm start")
	effectsAre(t, listOf(t, u.expect("needs_human/approval", "run", "plan.ts", "--preview", "--id", "r")), `shop.mail {"to":"al","text":"Hibo"}`)
	if changed := u.sh("git status --porcelain; ls $OUT"); changed != "" || requests.Load() > 0 {
		t.Errorf("the preview made %d requests, and changed:\n%s", requests.Load(), changed)
	}
	u.sh("lapwing approve r")
	u.returns(`"sent to al"`, "resume", "r")
	u.sh("test -f $OUT/ran; test -f signature; test ! -e name")
	if requests.Load() != 1 {
		t.Errorf("the run made %d requests", requests.Load())
	}
}

func TestAPreviewInTheHomeFolderHasHistoryAndNoSecrets(t *testing.T) {
	u, _ := planUser(t, `-- api/.env --
KEY=made-up
-- .gitignore --
.env
-- plan.ts --
import { sh, tools } from "lapwing";
export const uses = ["sh", "shop.mail"];
export default async function () {
  const seen = await sh("git log --format=%s; grep KEY api/.env");
  return tools.shop.mail({ to: "al", text: seen.output });
}
`, nil)
	u.env = append(u.env, "HOME="+u.root)
	u.sh("git init -q; git add .; git commit -qm start")
	effectsAre(t, listOf(t, u.expect("needs_human/approval", "run", "plan.ts", "--preview")), `shop.mail {"to":"al","text":"start\nKEY="}`)
}

func TestAPreviewSaysWhatItCouldNotKnow(t *testing.T) {
	u, _ := planUser(t, `-- plan.ts --
import { approve, sh, sleep, tools, type Mocks } from "lapwing";
export const uses = ["sh", "shop.*"];
export const mocks: Mocks = { shop: { orders: () => { throw new Error("a read is real"); }, refund: { id: 7, amount: 7 } } };
export default async function () {
  await sh("touch $OUT/ran");
  await approve("Go?");
  await tools.shop.mail({ to: "a", text: "No. " + (await tools.shop.refund({ order: "o1" })).id });
  while ((await tools.shop.orders()).orders.length > 0) await sleep("2d");
}
`, nil)
	u.stock(1, "x")
	e := u.expect("needs_human/approval", "run", "plan.ts", "--preview", "--sandbox", "off", "--id", "r")
	effectsAre(t, listOf(t, e), `shop.refund {"order":"o1"}`, `shop.mail {"to":"a","text":"No. 7"}`)
	contains(t, strings.Join(e.Requests[0].Unknown, "\n"), "what comes of sh (1)", "what comes of approve (1)", "cannot wait for an effect")
	u.sh("test ! -e $OUT/ran; lapwing reject r")
	u.expect("failed/denied", "resume", "r")
	u.sh("sed -i '/while/d; s/o1/o2/' plan.ts")
	effectsAre(t, listOf(t, u.expect("needs_human/approval", "resume", "r", "--repair"))[:1], `shop.refund {"order":"o2"}`)
	u.ledgerIs()
}

func TestADryRunAppliesTheRules(t *testing.T) {
	u, _ := planUser(t, refundTwoAtMost+planOf("plan.ts", `return map(["o1", "o2", "o3"], (order) => tools.shop.refund({ order }));`), nil)
	contains(t, u.expect("failed/denied", "run", "plan.ts", "--dry-run").stderr, "shop.refund, 2 times", `Denied: shop.refund {"order":"o3"}`, "Two refunds at most.")
	u.ledgerIs()
}

func TestDoListsTheRealEffectsOfAPlanAndItsChildren(t *testing.T) {
	const author = "```ts\n" + `import { map, plan, tools } from "lapwing";
export const uses = ["shop.orders", "shop.refund"];
const source = 'import { tools } from "lapwing"; export const uses = ["shop.refund"]; export default (order: string) => tools.shop.refund({ order });';
export default async () => map((await tools.shop.orders()).orders.filter(({ note }) => note === "x"), ({ id }) => plan({ source }, id), { concurrency: 1 });
` + "```"
	u, mock := planUser(t, "", cast{proposer: replies(`{"kind": "plan", "tools": ["shop.orders", "shop.refund"]}`), author: replies(author), reviewer: replies(soundPlan)}.script())
	u.stock(4, "x", "x", "-", "-")
	effectsAre(t, listOf(t, u.expect("needs_human/approval", "do", "Refund the damaged.", "--id", "r")), `shop.refund {"order":"o1"}`, `shop.refund {"order":"o2"}`)
	contains(t, prompts(mock, "# Attack a plan")[0], `2. shop.refund {"order":"o2"}`)
	u.sh("lapwing approve r --strike 1")
	u.stock(4, "x", "x", "x", "x")
	effectsAre(t, listOf(t, u.expect("needs_human/approval", "resume", "r")), `shop.refund {"order":"o3"}`, `shop.refund {"order":"o4"}`)
	u.ledgerIs("refund o2")
	u.sh("lapwing approve r")
	contains(t, u.expect("succeeded/completed", "resume", "r").stderr, "1 not attempted, 3 done")
	u.ledgerIs("refund o2", "refund o3", "refund o4")
	u.sh("lapwing replay r")
}

func TestCodeModeCanAskForAPreview(t *testing.T) {
	u, _ := planUser(t, "", nil)
	c := u.connectMCP("--preview")
	told := c.fails("execute", "code", `return tools.shop.refund({ order: "o1" }, { once: "o1" });`)
	contains(t, told, "needs_human/approval", `1. shop.refund {"order":"o1"}`)
	u.ledgerIs()
	id := strings.Fields(told)[1]
	u.sh("lapwing approve " + id)
	contains(t, c.succeeds("execute", "resume", id), `"amount":1000`)
	u.ledgerIs("refund o1")
}

var fullSize = flag.Bool("full", false, "have TestASignedPreviewUnderKills make 10,000 refunds under 50 kills")

func TestASignedPreviewUnderKillsMakesOnlySignedEffectsOnceEach(t *testing.T) {
	refunds, kills := 300, 6
	if *fullSize {
		refunds, kills = 10_000, 50
	}
	// The orders are read afresh for each stretch. The model is asked only after the
	// preview, and answers only up to a limit, so no run can slip past its kill.
	stretch := refunds / kills
	var limit atomic.Int64
	u, _ := planUser(t, planOf("plan.ts", fmt.Sprintf(`
		for (let from = 0; from < %d; from += %d) {
			const orders = (await tools.shop.orders()).orders.slice(from, from + %[2]d);
			await map(orders, ({ id, note }) => note === "-" ? null : tools.shop.refund({ order: id, amount: Number(note) }), { concurrency: 16 });
			await infer((from + %[2]d) + " at " + await now());
		}
		return 1;`, refunds, stretch)), func(r mockmodel.Request) mockmodel.Reply {
		var reached int64
		if _, _ = fmt.Sscan(r.User[0], &reached); reached > limit.Load() {
			return hangs
		}
		return say("ok")
	})
	u.stock(refunds, "500")
	limit.Store(int64(refunds))
	if list := listOf(t, u.expect("needs_human/approval", "run", "plan.ts", "--preview", "--id", "r")); len(list) != refunds {
		t.Fatalf("the list has %d effects", len(list))
	}
	u.sh("lapwing approve r")

	// Midway, some orders in the last stretch come to want more, and some nothing.
	notes := slices.Repeat([]string{"500"}, refunds)
	changed := notes[refunds-10:]
	copy(changed, []string{"900", "900", "900", "900", "900", "900", "-", "-", "-", "-"})
	random := rand.New(rand.NewPCG(1, 2))
	for kill := range kills {
		if kill == kills/2 {
			u.stock(refunds, notes...)
		}
		limit.Store(int64(kill * stretch))
		moment := kill*stretch + 1 + random.IntN(stretch/4)
		p := u.start("resume", "r")
		u.await(fmt.Sprint("refund ", moment), func() bool { return strings.Count(u.read("ledger"), "\n") >= moment })
		p.killLive()
	}
	limit.Store(int64(refunds))
	if further := listOf(t, u.expect("needs_human/approval", "resume", "r")); len(further) != 6 {
		t.Errorf("the further list is %q", describe(further))
	}
	u.sh("lapwing approve r --strike 1-6")
	e := u.expect("succeeded/completed", "resume", "r")
	contains(t, e.stderr, fmt.Sprintf("16 not attempted, %d done", refunds-10))
	u.sh("lapwing replay r")

	u.ledgerIs(numbered("refund o%d", refunds-10)...)
	entries, err := shop.Ledger(u.dir + "/ledger")
	must(t, err)
	if i := slices.IndexFunc(entries, func(e shop.Entry) bool { return e.Amount != 500 }); i >= 0 {
		t.Errorf("nobody signed %+v", entries[i])
	}
	t.Logf("%d refunds were in doubt, and sent again", strings.Count(u.sh("lapwing log r --verbose"), ": calling shop.refund")-len(entries))
}

func TestThePageShowsAListAndApprovesItWithEffectsStruckOut(t *testing.T) {
	u, _ := planUser(t, planOf("plan.ts", `return map(["a", "b", "c"], (to) => tools.shop.mail({ to, text: "Hi" }));`), nil)
	u.expect("needs_human/approval", "run", "plan.ts", "--preview", "--id", "r")
	s := u.serve()
	inbox := s.ask(200, "inbox", "")
	contains(t, inbox, `"list_text":"3 effects to sign:`, `3. shop.mail`)
	decision := `{"request": "q1", "verdict": "approve", ` + regexp.MustCompile(`"shown":"\w+"`).FindString(inbox) + `, "strike": "%s"}`
	contains(t, s.ask(400, "runs/r/decisions", fmt.Sprintf(decision, "two")), "numbered from 1 to 3")
	s.ask(200, "runs/r/decisions", fmt.Sprintf(decision, "1, 3"))
	s.await("runs/r", `"state":"succeeded"`)
	u.ledgerIs("mail b")
}

func TestAPlanWithLoopsSideBySideIsPreviewed(t *testing.T) {
	u, _ := planUser(t, `-- plan.ts --
import { files, loop, tools } from "lapwing";
export const uses = ["loop", "shop.mail"];
export default async function () {
  await loop({ prompt: "Name someone.", until: "test -f name", agent_cmd: "printf al >name" });
  return tools.shop.mail({ to: await files.read("name"), text: "Hi" });
}
`, nil)
	u.sh("git init -q; git add .; git commit -qm start")
	effectsAre(t, listOf(t, u.expect("needs_human/approval", "run", "plan.ts", "--preview", "--jobs", "2", "--id", "r")), `shop.mail {"to":"al","text":"Hi"}`)
	u.sh("! git cat-file -e lapwing/r:name && lapwing approve r")
	u.returns(`"sent to al"`, "resume", "r")
	u.sh("git cat-file -e lapwing/r:name")
}
