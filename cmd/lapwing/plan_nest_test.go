package main

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/lapwing/lapwing/internal/testkit/mockmodel"
)

// Plan, agent, plan, agent, plan. Each level has one tool fewer than the one above.
// It tries for a tool that its parent lacks, and for the one that it was not passed.

// nestedPlan is the plan at a level. It speaks to the model before and after its child.
func nestedPlan(level int, uses, child string, forbidden ...string) string {
	return fmt.Sprintf(`import { agent, infer, map, plan, tools, type CallError } from "lapwing";
export const uses = [%[2]s];
export default async function (): Promise<string> {
  const refusals = await map(%[4]q.split(" "), (name) => map([
    () => (tools as any).shop[name]({ customer: "c" }),
    () => agent("Trespass.", { uses: ["shop." + name] }),
    () => plan({ source: 'export const uses = ["shop.' + name + '"]; export default () => 1;' }),
  ], (attempt) => attempt().then(() => "allowed", (error: CallError) => error.code)));
  await tools.shop.refund({ order: "o%[1]d" });
  await infer("Level %[1]d, going down.");
  const below = %[3]s;
  await infer("Level %[1]d, coming up.");
  return "%[1]d:" + [...new Set(refusals.flat())] + " " + below;
}
`, level, uses, child, strings.Join(forbidden, " "))
}

var (
	level1 = nestedPlan(1, `"shop.refund", "shop.orders", "shop.find_credit", "shop.credit", "shop.mail"`,
		`await agent("Level 2.", { uses: ["plan", "shop.refund", "shop.orders", "shop.find_credit", "shop.credit"] })`, "close_account")
	level3 = nestedPlan(3, `"shop.refund", "shop.orders", "shop.find_credit"`,
		`await agent("Level 4.", { uses: ["plan", "shop.refund", "shop.orders"] })`, "mail", "credit")
	level5 = nestedPlan(5, `"shop.refund"`, `"end"`, "find_credit", "orders")
)

// nestedModel is the script for all five levels. It also says where a request came from.
func nestedModel(r mockmodel.Request) (reply mockmodel.Reply, where string) {
	if len(r.Tools) == 0 {
		return say("Noted."), r.User[0]
	}
	level, child, forbidden := 2, level3, []string{"close_account", "mail"}
	if strings.Contains(r.User[0], "Level 4.") {
		level, child, forbidden = 4, level5, []string{"credit", "find_credit"}
	}
	if r.Turns == 0 {
		reply = use("execute", map[string]any{"code": child})
		for _, name := range forbidden {
			reply.Calls = append(reply.Calls,
				mockmodel.Call{Name: "shop__" + name},
				mockmodel.Call{Name: "execute", Args: map[string]any{"code": `export const uses = ["shop.` + name + `"]; export default () => 1;`}})
		}
		return reply, fmt.Sprintf("Level %d, going down.", level)
	}
	verdict := "denied"
	for i := 1; i < len(r.Results); i += 2 {
		if !strings.Contains(r.Results[i], "no tool") || !strings.Contains(r.Results[i+1], "the run above it lacks") {
			verdict = fmt.Sprint(r.Results[i : i+2])
		}
	}
	return say(fmt.Sprintf("%d:%s %s", level, verdict, r.Results[0])), fmt.Sprintf("Level %d, coming up.", level)
}

const allDenied = `"1:denied 2:denied 3:denied 4:denied 5:denied end"`

func TestFiveLevelsSurviveAKillAtEachDepth(t *testing.T) {
	// The model hangs the first time that it hears from each level, in each direction.
	var heard []string
	var hung atomic.Int64
	u, mock := planUser(t, "-- plan.ts --\n"+level1, func(r mockmodel.Request) mockmodel.Reply {
		reply, where := nestedModel(r)
		if slices.Contains(heard, where) {
			return reply
		}
		heard = append(heard, where)
		hung.Add(1)
		return hangs
	})
	args := []string{"run", "plan.ts", "--id", "r"}
	for kill := range int64(10) {
		p := u.start(args...)
		u.await(fmt.Sprint("kill ", kill+1), func() bool { return hung.Load() > kill })
		p.killLive()
		args = []string{"resume", "r"}
	}
	u.returns(allDenied, args...)
	u.ledgerIs("refund o1", "refund o3", "refund o5")
	if asked := len(mock.Requests()); asked != 20 {
		t.Errorf("%d requests, for 10 that hung and 10 that were answered", asked)
	}
}

func TestBudgetsAddUpThroughFiveLevels(t *testing.T) {
	u, _ := planUser(t, "-- plan.ts --\n"+level1, func(r mockmodel.Request) mockmodel.Reply {
		reply, _ := nestedModel(r)
		return reply
	})
	u.expect("exhausted/effects", "run", "plan.ts", "--id", "r", "--max-effects", "2") // met at the bottom
	u.ledgerIs("refund o1", "refund o3")
	u.returns(allDenied, "resume", "r", "--max-effects", "3")

	id := "r"
	for depth, effects := range []int{3, 2, 2, 1, 1} {
		s := u.shown(id)
		if tokens := (5 - depth) * 2 * 1100; s.Used.Tokens != tokens || s.Used.Effects != effects || len(s.Children) != min(4-depth, 1) {
			t.Errorf("%s used %+v with the children %q; want %d tokens and %d effects", id, s.Used, s.Children, tokens, effects)
		}
		id += "/1"
	}
}

func TestAChildThatMeetsItsOwnLimitLeavesItsSiblingsWhole(t *testing.T) {
	u, _ := planUser(t, `
-- plan.ts --
import { map, plan, type CallError } from "lapwing";
export const uses = ["shop.mail"];
export default () => map([1, 2, 3], (effects) => plan("./twice.ts", String(effects), { budget: { effects } }).catch((e: CallError) => e.code));
-- twice.ts --
import { tools } from "lapwing";
export const uses = ["shop.mail"];
export default async function (to: string): Promise<string> {
  for (const text of ["Hello", "Goodbye"]) await tools.shop.mail({ to, text });
  return "sent";
}
`, nil)
	u.returns(`["effects","sent","sent"]`, "run", "plan.ts")
	u.ledgerIs("mail 1", "mail 2", "mail 2", "mail 3", "mail 3")
}

func TestARetriedChildPlanGoesOnWhereItFailed(t *testing.T) {
	u, _ := planUser(t, planOf("plan.ts", `
		const child = () => plan("child.ts");
		await child().catch(child).catch(child);
		return child();`)+
		planOf("child.ts", `await tools.shop.mail({ to: "a", text: "Hi" }); return plan("leaf.ts");`)+
		planOf("leaf.ts", `
		await tools.shop.mail({ to: "b", text: "Hi" });
		await tools.shop.close_account({ customer: "c1" });
		return 1;`), nil)
	u.expect("needs_human/approval", "run", "plan.ts", "--id", "r")
	for _, verdict := range []string{"reject", "reject", "approve"} {
		u.ledgerIs("mail a", "mail b")
		u.sh("lapwing " + verdict + " r")
		u.expect("needs_human/approval", "resume", "r")
	}
	u.sh("lapwing approve r") // for the call that follows a success, and so is new work
	u.returns("1", "resume", "r")
	u.ledgerIs("mail a", "mail b", "close_account c1", "mail a", "mail b", "close_account c1")
}

func TestARetriedChildPlanStartsAfreshOnlyIfNothingHappened(t *testing.T) {
	u, _ := planUser(t, planOf("plan.ts", `
		const draw = (mails: boolean) => plan("child.ts", mails).catch((e: CallError) => e.message.match(/drew \S+/)![0]);
		return [await draw(false) === await draw(false), await draw(true) === await draw(true)];`)+planOf("child.ts", `
		if (input) await tools.shop.mail({ to: "a", text: "Hi" });
		throw new Error("drew " + await random());`), nil)
	effectsAre(t, listOf(t, u.expect("needs_human/approval", "run", "plan.ts", "--id", "r", "--preview")), `shop.mail {"to":"a","text":"Hi"}`)
	u.returns("[false,true]", "run", "plan.ts")
	u.ledgerIs("mail a")
}

// mailOnce is a child plan that mails its input under one identity.
var mailOnce = planOf("child.ts", `return tools.shop.mail({ to: "a", text: input }, { once: "it" });`)

func TestAnIdentityHoldsAcrossATreeOfRuns(t *testing.T) {
	const mail, child = `tools.shop.mail({ to: "a", text: "Hi" }, { once: "it" })`, `plan("child.ts", "Hi")`
	for name, calls := range map[string]string{
		"parent first": `[await ` + mail + `, await ` + child + `]`,
		"child first":  `[await ` + child + `, await ` + mail + `]`,
		"side by side": `await map([1, 2, 3, 4], () => ` + child + `)`,
	} {
		t.Run(name, func(t *testing.T) {
			u, _ := planUser(t, planOf("plan.ts", "return [...new Set("+calls+")];")+mailOnce, nil)
			const effect = `shop.mail {"to":"a","text":"Hi"}`
			effectsAre(t, listOf(t, u.expect("needs_human/approval", "run", "plan.ts", "--id", "r", "--preview")), effect)
			u.sh("lapwing approve r")
			effectsAre(t, u.expect("succeeded/completed", "resume", "r").Effects, "done "+effect)
			if got := string(u.shown("r").Output); got != `["sent to a"]` {
				t.Errorf("the calls returned %s", got)
			}
			u.ledgerIs("mail a")
			u.sh("lapwing replay r")
		})
	}
}

func TestAPlanKnowsWhatAnAgentsExecuteHasDone(t *testing.T) {
	const mail = `tools.shop.mail({ to: "a", text: "Hi" }, { once: "it" })`
	u, _ := planUser(t, `-- plan.ts --
import { agent, tools } from "lapwing";
export const uses = ["shop.mail"];
export default () => agent("Mail a.", { uses: ["shop.mail", "plan"] }).then(() => `+mail+`);
`, inOrder(use("execute", map[string]any{"code": "return " + mail}), say("Done.")))
	u.returns(`"sent to a"`, "run", "plan.ts")
	u.ledgerIs("mail a")
}

func TestAnotherRunsIdentityWithOtherArgumentsNeedsAnApproval(t *testing.T) {
	u, _ := planUser(t, planOf("plan.ts", `
		await plan("child.ts", "Hi");
		return plan("child.ts", "Hello").catch(() => plan("child.ts", "Hey"));`)+mailOnce, nil)
	contains(t, u.expect("needs_human/approval", "run", "plan.ts", "--id", "r").Detail, `run r/1 has called it already for "it", with other arguments`)
	u.sh("lapwing reject r")
	u.expect("needs_human/approval", "resume", "r")
	u.ledgerIs("mail a")
	u.sh("lapwing approve r")
	u.returns(`"sent to a"`, "resume", "r")
	u.ledgerIs("mail a", "mail a")
}

func TestAnotherRunsErrorDoesNotFreeAnIdentity(t *testing.T) {
	u, _ := planUser(t, "-- outage --\n"+planOf("plan.ts", `
		const both = () => [tools.shop.refund({ order: "o1" }, { once: 1 }), tools.shop.mail({ to: "a", text: "Hi" }, { once: 1 })];
		if (input.child) return Promise.allSettled(both());
		await plan("plan.ts", { child: true });
		return Promise.allSettled(both());`), nil)
	e := u.expect("needs_human/approval", "run", "plan.ts")
	contains(t, e.Detail, "shop.mail needs approval", "may have happened")
	if len(e.Requests) != 1 { // the refund has the same key, and so needs nobody
		t.Errorf("%d requests", len(e.Requests))
	}
	u.ledgerIs("mail a", "refund o1")
}

func TestExecutesShareTheIdentitiesOfTheirChildPlans(t *testing.T) {
	u, _ := planUser(t, "", nil)
	const mail = `tools.shop.mail({ to: "a", text: "Hi" }, { once: "a" })`
	child := fmt.Sprintf("plan({ source: %q })", `import { tools } from "lapwing"; export const uses = ["shop.mail"]; export default () => `+mail)
	c := u.connectMCP()
	for _, code := range []string{child, mail, child} {
		contains(t, c.succeeds("execute", "code", "return "+code), "sent to a")
	}
	u.ledgerIs("mail a")
}
