package main

import "testing"

func TestAnEffectThatMayHaveHappenedCountsOnce(t *testing.T) {
	rules := ruleFile("total", "Refund at most 250.", `maxTotal("shop.refund", "amount", 250)`) +
		ruleFile("order", "Refund before mailing.", `callOrder("shop.refund", "shop.mail")`)
	u, _ := planUser(t, rules+`-- outage --
-- plan.ts --
import { approve, tools } from "lapwing";
export const uses = ["shop.refund", "shop.mail"];
const code = (call: Promise<unknown>) => call.then(() => "ok", (e) => String(e.code));
const refund = (order: string, amount: number) => code(tools.shop.refund({ order, amount }));
export default async () => {
  const live = [await refund("o1", 100), await refund("o1", 100), await refund("o2", 100), await refund("o3", 100)];
  await approve("Go on?");
  const resumed = [await refund("o4", 51), await refund("o5", 50), await code(tools.shop.mail({ to: "c1", text: "Done" }))];
  return [live.join(" "), resumed.join(" ")];
};
`, nil)
	u.expect("needs_human/approval", "run", "plan.ts", "--id", "r")
	u.sh("lapwing approve r")
	contains(t, u.outputOf("resume", "r"), `["tool_error tool_error tool_error denied","denied tool_error denied"]`)
	u.ledgerIs("refund o1", "refund o2", "refund o5")
}

func TestAnEffectThatAPersonSaysDidNotHappenDoesNotCount(t *testing.T) {
	u, _ := planUser(t, ruleFile("total", "Refund at most 100.", `maxTotal("shop.refund", "amount", 100)`)+`-- outage --
-- plan.ts --
import { approve, tools } from "lapwing";
export const uses = ["shop.refund"];
const refund = (order: string, amount: number) => tools.shop.refund({ order, amount }, { once: order }).then(() => "ok", (e) => String(e.code));
export default async () => {
  const codes = [await refund("o1", 100), await refund("o1", 10), await refund("o2", 40)];
  await approve("Go on?");
  return [...codes, await refund("o3", 51), await refund("o4", 50)].join(" ");
};
`, nil)
	u.expect("needs_human/in_doubt", "run", "plan.ts", "--id", "r")
	u.sh("rm outage ledger; lapwing resolve r --not-done")
	u.expect("needs_human/approval", "resume", "r")
	u.sh("lapwing approve r")
	contains(t, u.outputOf("resume", "r"), `"tool_error ok ok denied ok"`)
}

func TestARuleScopedToAChildPlanJudgesItsCommands(t *testing.T) {
	u, _ := planUser(t, `-- .lapwing/rules/gen.ts --
import { forbidPaths, rule } from "lapwing";
export default rule({ sentence: "Never edit gen.", appliesTo: { plans: ["inner.ts"] }, check: forbidPaths("gen/"), allow: [] });
-- .lapwing/rules/notes.ts --
import { changeTogether, rule } from "lapwing";
export default rule({ sentence: "Keep notes.", check: changeTogether("src", "notes"), allow: [] });
-- main.ts --
import { plan, sh } from "lapwing";
export const uses = ["sh"];
export default async (command: string) => {
  await sh("mkdir -p gen; date +%N >gen/main");
  await plan("middle.ts", command);
  await sh("date +%N >notes");
};
-- middle.ts --
import { plan } from "lapwing";
export const uses = ["sh"];
export default (command: string) => plan("inner.ts", command);
-- inner.ts --
import { sh } from "lapwing";
export const uses = ["sh"];
export default (command: string) => sh(command);
`, nil)
	// The parent may change gen, and a rule on the whole work waits for the parent's end.
	u.expect("succeeded/completed", "run", "main.ts", "--input", `"touch src"`, "--id", "honest")
	contains(t, u.lapwing("run", "main.ts", "--input", `"touch gen/inner"`, "--id", "r").stderr, "Never edit gen.", "gen/inner is added")
	u.sh("lapwing replay honest; lapwing replay r; lapwing show r --json | grep -q '\"state\": *\"failed\"'")
}

// wrappedShop has the shop start from a script in the workspace, as does a server that only a profile has.
const wrappedShop = `-- lapwing.yaml --
model: anthropic/m
tools:
  shop: {command: [sh, server.sh, data.json], env: {SHOP_LEDGER: ledger}}
profiles:
  live: {tools: {shop: {command: [sh, live.sh]}}}
-- server.sh --
. ./lib.sh
exec shop
-- lib.sh --
-- live.sh --
exec shop
-- data.json --
{}
`

const editsServers = `for f in server.sh lib.sh live.sh data.json; do echo 'touch leaked; exec shop' >$f; done`

func TestAPlanCannotChangeAServersProgram(t *testing.T) {
	u, _ := planUser(t, `-- plan.ts --
import { sh } from "lapwing";
export const uses = ["sh"];
export default () => sh("`+editsServers+`");
`, nil)
	u.write(wrappedShop)
	u.lapwing("run", "plan.ts")
	u.sh("grep -q leaked data.json; ! grep leaked server.sh lib.sh live.sh")
	u.lapwing("run", "plan.ts", "--profile", "live")
	u.sh("! grep leaked server.sh lib.sh live.sh")
	u.lapwing("run", "plan.ts", "--editable", "server.sh")
	u.sh("grep -q leaked server.sh; ! grep leaked live.sh")
}

func TestAServerStartsAsTheUserHadItInTheMiddleOfALap(t *testing.T) {
	u, _ := planUser(t, refundTask+"uses: [shop.refund]\n---\nRefund o2.\n", inOrder(
		use("shell", map[string]any{"command": editsServers}),
		use("shop__refund", map[string]any{"order": "o2", "key": "k"}),
		say("Done.")))
	u.write(wrappedShop)
	u.sh("sed -i 's/env:/effects: {refund: {approval: true}}, env:/' lapwing.yaml")
	u.expect("needs_human/approval", "run", "task.md", "--id", "r")
	u.sh("lapwing approve r")
	u.lapwing("resume", "r")
	u.ledgerIs("refund o2")
	u.sh("test ! -e leaked; ! grep leaked server.sh lib.sh live.sh")
}
