package plan

import (
	"context"
	"crypto/ed25519"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"
	"golang.org/x/crypto/ssh"

	"github.com/lapwing/lapwing/internal/connect/service"
	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/flow"
	"github.com/lapwing/lapwing/internal/flow/program"
	"github.com/lapwing/lapwing/internal/testkit/flowtest"
)

const waits, completes = "needs_human/approval", "succeeded/completed"

// A shop is a project with one run of a plan, whose outside tools are in the test's own process.
type shop struct {
	*flowtest.Project
	id     string
	signer ssh.Signer

	mu     sync.Mutex
	data   string   // what shop.read returns
	errs   int      // how many more effects report an error after they have happened
	ledger []string // each effect's tool and arguments
	keys   map[string]bool
}

func newShop(t *testing.T, archive, data string) *shop {
	t.Parallel()
	s := &shop{Project: flowtest.New(t, archive), data: data, keys: map[string]bool{}}
	var err error
	s.signer, err = ssh.NewSignerFromKey(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)))
	s.Must(err)
	plans := Flow(s.Host)
	toolsOf := plans.Tools
	plans.Tools = func(run string, start engine.Start) (engine.Toolbox, error) {
		toolbox, err := toolsOf(run, start)
		for _, tool := range shopCatalog.Tools {
			toolbox.Tools[tool.Name] = s.tool(tool)
		}
		toolbox.Tools[program.ToolCheck] = engine.Plain(engine.Read, func(_ context.Context, d program.Draft) (program.Checked, error) {
			source, err := program.FromText(shopPlan(d.Source))
			return program.Checked{Source: source, Grant: d.Held}, err
		})
		return toolbox, err
	}
	s.Host.Runs.Flows[program.Flow] = plans
	return s
}

var (
	anyArgs     = json.RawMessage(`{"type":"object"}`)
	receipt     = json.RawMessage(`{"type":"object","properties":{"id":{"type":"string"},"amount":{"type":"number"}},"required":["id","amount"]}`)
	shopCatalog = service.Catalog{Tools: []service.Tool{
		{Name: "shop.mail", Input: anyArgs, Output: receipt},
		{Name: "shop.pay", Input: anyArgs, Output: receipt},
		{Name: "shop.read", Input: anyArgs, Output: json.RawMessage(`{"type":"array"}`), Class: engine.Read},
		{Name: "shop.refund", Input: anyArgs, Output: receipt, Class: engine.Keyed},
	}}
)

func (s *shop) tool(tool service.Tool) engine.Tool {
	execute := func(_ context.Context, a engine.Attempt) (engine.Reply, error) {
		s.mu.Lock()
		defer s.mu.Unlock()
		if tool.Class == engine.Read {
			return engine.Reply{Value: json.RawMessage(s.data)}, nil
		}
		if tool.Class != engine.Keyed || !s.keys[a.Key] {
			s.ledger = append(s.ledger, describeEffect(engine.Effect{Tool: tool.Name, Args: a.Args}))
		}
		s.keys[a.Key] = true
		if s.errs > 0 {
			s.errs--
			return engine.Reply{}, &engine.Failure{Message: "timed out", Unsure: true}
		}
		return engine.Reply{Value: map[string]any{"id": "r", "amount": gjson.GetBytes(a.Args, "amount").Int()}}, nil
	}
	makeUp := func(json.RawMessage) (any, error) { return service.Sample(tool.Output), nil }
	return engine.Tool{Class: tool.Class, Execute: execute, MakeUp: makeUp, Recalled: true}
}

// describeEffect gives the tool and the values of the arguments: "pay a 100".
func describeEffect(e engine.Effect) string {
	words := []string{strings.TrimPrefix(e.Tool, "shop.")}
	for _, value := range gjson.GetBytes(e.Args, "@values").Array() {
		words = append(words, value.String())
	}
	return strings.Join(words, " ")
}

func shopPlan(body string) string {
	return fmt.Sprintf(`import { map, plan, random, tools } from "lapwing";
		export const uses = ["shop.*"];
		const { mail, pay, read, refund } = tools.shop;
		export default async function (input) { %s }`, body)
}

func (s *shop) create(body string, preview bool) {
	s.Helper()
	settings := s.Settings()
	source, err := program.FromText(shopPlan(body))
	s.Must(err)
	plan := program.Program{World: WorldOf(settings), Source: source, Rules: settings.Rules, Preview: preview}
	plan.Catalog, plan.Root = shopCatalog, s.Dir
	grant, err := plan.Grant(nil)
	s.Must(err)
	start, err := plan.Start(grant, program.Budget(settings.Budget))
	s.Must(err)
	start.Approvers = []string{string(ssh.MarshalAuthorizedKey(s.signer.PublicKey()))}
	s.id = s.Create(start)
}

// preview starts a run with a preview, and returns its list.
func (s *shop) preview(body string) engine.List {
	s.Helper()
	s.create(body, true)
	return s.nextList()
}

func (s *shop) nextList() engine.List {
	s.Helper()
	status := s.Drive(s.id, waits)
	if len(status.Requests) != 1 {
		s.Fatalf("the requests are %v", status.Requests)
	}
	return *status.Requests[0].List
}

func (s *shop) decide(kind engine.DecisionKind, struck ...int) {
	s.Helper()
	status, err := s.Host.Runs.Status(s.id)
	s.Must(err)
	s.Must(s.Host.Runs.Decide(s.Context(), s.id, engine.Decision{Request: status.Requests[0].ID, Kind: kind, Struck: struck}, s.signer))
}

// finish drives the run to its success, and checks that it replays.
func (s *shop) finish() engine.Status {
	s.Helper()
	status := s.Drive(s.id, completes)
	_, err := s.Host.Runs.Replay(s.id)
	s.Must(err)
	return status
}

func (s *shop) repair() {
	s.Helper()
	same := func(start engine.Start) (json.RawMessage, error) { return start.Input, nil }
	_, err := s.Host.Runs.Drive(s.Context(), s.id, engine.Options{Repair: same})
	s.Must(err)
}

func describeEffects(effects []engine.Effect) (lines []string) {
	for _, e := range effects {
		lines = append(lines, describeEffect(e))
	}
	return lines
}

// same compares lines in any order.
func (s *shop) same(what string, got []string, want ...string) {
	s.Helper()
	if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		s.Errorf("%s: got %q, want %q", what, got, want)
	}
}

func ruleOf(check string) string {
	return `-- .lapwing/rules/r.ts --
import { callOrder, maxTotal, rule } from "lapwing";
export default rule({ sentence: "A rule.", check: ` + check + `, allow: [] });
`
}

func TestALookAheadCountsEachEffectOnceTowardsALimit(t *testing.T) {
	s := newShop(t, ruleOf(`maxTotal("shop.pay", "amount", 100)`), "[10,20,30,38]")
	s.preview(`await map(await read(), (amount) => pay({ amount }));`)
	s.decide(engine.Approve)
	s.data = "[10,21,31,38]"
	further := s.nextList()
	s.same("listed", describeEffects(further.Effects), "pay 21", "pay 31")
	s.same("denied", describeEffects(further.Denied))
	s.decide(engine.Approve)
	s.finish()
}

func TestAHeldEffectHasSucceededForTheRulesOfItsPreview(t *testing.T) {
	s := newShop(t, ruleOf(`callOrder("shop.refund", "shop.pay")`), "")
	list := s.preview(`await pay({ to: "a" }).catch(() => {}); await refund({ to: "b" }); await pay({ to: "c" });`)
	s.same("listed", describeEffects(list.Effects), "refund b", "pay c")
	s.decide(engine.Approve)
	s.finish()
	s.same("ledger", s.ledger, "refund b", "pay c")
}

func TestAStruckItemLeavesTheOthersInTheirPositions(t *testing.T) {
	s := newShop(t, "", "")
	s.preview(`const names = ["a", "b", "c"];
		const paid = await map(names, (to) => pay({ to, amount: 5 }));
		await map(paid.map(({ id }) => id), (_, i) => mail({ to: names[i] }));
		const sum = paid.reduce((sum, { amount }) => sum + amount, 0);
		return [paid.map(({ id }) => id), sum, [...paid.entries()].map(([i]) => i), await map(Array(2), (_, i) => i)];`)
	s.decide(engine.Approve, 1)
	returns(t, s.finish(), `[[null,"r","r"],10,[1,2],[0,1]]`)
	s.same("ledger", s.ledger, "pay b 5", "pay c 5", "mail b", "mail c")
}

func TestAFailureThatAStrikeBringsAboutSaysHowToGoOn(t *testing.T) {
	for body, advice := range map[string]string{
		`await pay({});`: `catch the CallError whose code is "struck"`,
		`for (const { id } of await map([1], () => pay({}))) {}`: "leaves a hole",
	} {
		t.Run(advice, func(t *testing.T) {
			s := newShop(t, "", "")
			s.preview(body)
			s.decide(engine.Approve, 1)
			status, err := s.Host.Runs.Drive(t.Context(), s.id, engine.Options{})
			if err != nil || status.State != engine.Failed || !strings.Contains(status.Detail, advice) {
				t.Errorf("the run is %s: %s (error: %v)", status.Outcome, status.Detail, err)
			}
		})
	}
}

func TestIdenticalEntriesAreMatchedInOrder(t *testing.T) {
	const each = `const each = async (to) => { await pay({}); await mail({ to }); if (to === "b" && (await read()).length) throw Error("boom"); };`
	for name, body := range map[string]string{
		"in a map":  `await map(["a", "b", "c"], each, { concurrency: 1 });`,
		"in a loop": `for (const to of ["a", "b", "c"]) await each(to).catch((error) => { if (error.code !== "struck") throw error; });`,
	} {
		t.Run(name, func(t *testing.T) {
			s := newShop(t, "", "[]")
			s.preview(each + body)
			s.decide(engine.Approve, 1)
			s.data = "[1]"
			s.Drive(s.id, "failed/error")
			s.repair() // its read stands, so it fails again, and must make nothing new
			want := []string{"pay", "mail b"}
			if name == "in a map" { // whose other items still run
				want = append(want, "pay", "mail c")
			}
			s.same("ledger", s.ledger, want...)
			s.Drive(s.id, "failed/error")
		})
	}
}

const retries = `for (let n = 0; n < 3; n++) try { return await %s({ to: "a" }); } catch {}`

func TestAPlansOwnRetryOfAKeyedEffectHasTheSameKey(t *testing.T) {
	for _, preview := range []bool{false, true} {
		t.Run(fmt.Sprint("preview ", preview), func(t *testing.T) {
			s := newShop(t, "", "")
			s.create(fmt.Sprintf(retries, "refund"), preview)
			if preview {
				s.nextList()
				s.decide(engine.Approve)
			}
			s.errs = 2
			returns(t, s.finish(), `"id":"r"`)
			s.same("ledger", s.ledger, "refund a")
		})
	}
}

func TestAPlansOwnRetryOfAnOpaqueEffectWaitsForAPerson(t *testing.T) {
	s := newShop(t, "", "")
	s.preview(fmt.Sprintf(retries, "pay"))
	s.decide(engine.Approve)
	s.errs = 1
	s.Drive(s.id, "needs_human/in_doubt")
	s.same("ledger", s.ledger, "pay a")
	s.decide(engine.NotDone)
	s.finish()
	s.same("ledger", s.ledger, "pay a", "pay a")
}

func TestAnotherItemsIdenticalEffectIsNoRetry(t *testing.T) {
	s := newShop(t, "", "")
	s.preview(`await map.settled(["a", "b"], () => refund({ amount: 5 }), { concurrency: 1 });`)
	s.decide(engine.Approve)
	s.errs = 1
	s.finish()
	s.same("ledger", s.ledger, "refund 5", "refund 5")
}

func TestARetryFromOutsideItsItemHasTheSameKey(t *testing.T) {
	s := newShop(t, "", "")
	s.preview(`const [first] = await map.settled(["a"], (to) => refund({ to })); if (!first.ok) await refund({ to: "a" });`)
	s.decide(engine.Approve)
	s.errs = 1
	s.finish()
	s.same("ledger", s.ledger, "refund a")
}

func TestABranchOnAMadeUpResultHidesNoLaterEffect(t *testing.T) {
	s := newShop(t, "", "")
	list := s.preview(`for (const to of ["a", "b", "c"]) if ((await pay({ to })).amount >= 400) await pay({ to });`)
	s.same("list", describeEffects(list.Effects), "pay a", "pay b", "pay c")
}

func TestAPlansOwnRetryOfAChildGoesOnFromItsEffectInDoubt(t *testing.T) {
	s := newShop(t, "", "")
	s.create(`for (let n = 0; n < 3; n++) try { return await plan({ source: "return refund({});" }); } catch {}`, false)
	s.errs = 1
	returns(t, s.finish(), `"id":"r"`)
	s.same("ledger", s.ledger, "refund")
}

func TestEachItemKeepsItsRandomNumbers(t *testing.T) {
	const item = `await read({ id }); await pay({ id, amount: await random() }); await mail({ id, code: await random() });`
	for name, each := range map[string]string{
		"in a map":    item,
		"in children": fmt.Sprintf("await plan({ source: %q }, { id });", "const { id } = input;"+item),
	} {
		t.Run(name, func(t *testing.T) {
			s := newShop(t, "", `[{"id":"a"},{"id":"b"},{"id":"c"}]`)
			signed := describeEffects(s.preview(`await map(await read(), async ({ id }) => {` + each + `}, { concurrency: 2 });`).Effects)
			s.decide(engine.Approve)
			s.data = `[{"id":"new"},{"id":"c"},{"id":"b"},{"id":"a"}]`
			further := describeEffects(s.nextList().Effects)
			s.same("ledger", s.ledger, signed...)
			if len(further) != 2 {
				t.Errorf("the further list is %q", further)
			}
			s.decide(engine.Approve)
			s.finish()
			s.same("ledger", s.ledger, append(signed, further...)...)
		})
	}
}

func TestALookAheadListsNothingForAnItemThatWasStruckOut(t *testing.T) {
	s := newShop(t, "", "[1]")
	s.preview(`const [n] = await read(); await map(["a", "b"], async (to) => { await pay({ to }); await mail({ to, n }); });`)
	s.decide(engine.Approve, 1)
	s.data = "[2]"
	s.same("listed", describeEffects(s.nextList().Effects), "mail b 2")
}

func TestEffectsThatUseAMadeUpResultAreNotSigned(t *testing.T) {
	s := newShop(t, "", "")
	list := s.preview(`let total = 0;
		for (const to of ["a", "b"]) {
			const { id, amount } = await refund({ to, amount: 1 });
			total += amount;
			await pay({ to, amount: Math.round(amount / 10) });
			await plan({ source: "await mail({ to: input.to }); await mail(input);" }, { to, id });
		}`)
	s.same("listed", describeEffects(list.Effects), "refund a 1", "refund b 1", "mail a", "mail b")
	s.same("guessed", describeEffects(list.Guessed), "pay a 0", "pay b 0", "mail a sample id 1", "mail b sample id 1")
	if words := flow.DescribeList(list, 10); !strings.Contains(words, "may ask for each of these in turn") {
		t.Errorf("the list reads:\n%s", words)
	}
}
