package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/journal/postgres"
	"github.com/lapwing/lapwing/internal/testkit/shop"
	"github.com/lapwing/lapwing/internal/testkit/testenv"
)

// A team is a user with a Postgres and a Temporal of their own.
type team struct {
	*user
	postgres *testenv.Postgres
	temporal *testenv.Server
	store    *engine.Engine // for looking, and for copying runs
}

func newTeam(t testing.TB, archive string) *team {
	m := &team{user: newUser(t), postgres: testenv.StartPostgres(t), temporal: testenv.StartTemporal(t)}
	m.withChecker()
	m.env = append(m.env, "LAPWING_STORE="+m.postgres.URL+"?idle_session_timeout=3s", "TEMPORAL_ADDRESS="+m.temporal.Address)
	m.write(strings.Replace(shopConfig, "LEDGER: ledger", "LEDGER: "+m.dir+"/ledger", 1) + archive)
	j, err := postgres.Connect(m.root+"/onlooker", m.postgres.URL)
	must(t, err)
	t.Cleanup(func() { must(t, j.Close()) })
	m.store = &engine.Engine{Store: j, Flows: map[string]engine.Flow{"plan": {Version: 1}}}
	return m
}

// worker starts one on the machine whose state folder has that name. The user's own is "state".
func (m *team) worker(machine string, flags ...string) *process {
	u := *m.user
	u.env = append(slices.Clone(u.env), "LAPWING_HOME="+filepath.Join(u.root, machine))
	return u.start(append([]string{"worker"}, flags...)...)
}

// workerAtWork is worker, but returns only once that is taking runs.
func (m *team) workerAtWork(machine string) {
	worker := m.command("sh", "-c", fmt.Sprintf("LAPWING_HOME=%s/%s exec lapwing worker >../%[2]s.log 2>&1", m.root, machine))
	must(m, worker.Start())
	m.Cleanup(func() { _ = worker.Process.Kill() })
	m.await("the worker "+machine, func() bool { return strings.Contains(m.read("../"+machine+".log"), "takes up to") })
}

func (m *team) effects() int { return strings.Count(m.read("ledger"), "\n") }

func (m *team) count(state engine.State) (n int) {
	runs, err := m.store.List("")
	must(m, err)
	for _, run := range runs {
		if run.State == state {
			n++
		}
	}
	return n
}

const fiftyRefunds = `-- plan.ts --
import { map, tools } from "lapwing";
export const uses = ["shop.refund"];
const orders = Array.from({ length: 50 }, (_, i) => "o" + (i + 1));
export default async () => (await map(orders, (order) => tools.shop.refund({ order }), { concurrency: 4 })).length;
`

func TestWorkersUnderEveryFaultMakeEachEffectOnce(t *testing.T) {
	const plans, each = 200, 50
	m := newTeam(t, fiftyRefunds)
	m.sh("lapwing run plan.ts --remote --detach --id r1")
	first, err := m.store.Status("r1")
	must(t, err)
	for _, id := range numbered("r%d", plans)[1:] { // the same as that command, without checking the plan again
		_, err := m.store.Create(id, first.Start)
		must(t, err)
	}

	workers := make([]*process, 3)
	hire := func(i int) { workers[i] = m.worker(fmt.Sprint("worker", i)) }
	signal := func(i int, s syscall.Signal) func() { return func() { must(t, workers[i].Process.Signal(s)) } }
	kill := func(i int) func() { return func() { workers[i].killLive(); hire(i) } }
	for i := range workers {
		hire(i)
	}
	var held string // the runs that worker 1 has when it is frozen
	freeze := func() {
		owned := fmt.Sprintf(`SELECT string_agg(n::text, ',') FROM runs WHERE owner IS NOT NULL AND machine = '%s'`, m.sh("cat ../worker1/stores/*"))
		m.await("worker 1 to be frozen in mid-run", func() bool {
			signal(1, syscall.SIGSTOP)()
			if held = m.postgres.SQL(owned + fmt.Sprintf(` AND seq < %d`, each)); held == "" {
				signal(1, syscall.SIGCONT)()
				time.Sleep(50 * time.Millisecond) // for it to get somewhere
			}
			return held != ""
		})
	}
	faults := []func(){
		kill(0), freeze, kill(2),
		func() { m.postgres.Crash(); m.postgres.Start() },
		kill(0), signal(0, syscall.SIGSTOP),
		func() { m.temporal.Crash(); m.temporal.Start() },
		signal(0, syscall.SIGCONT), kill(2),
		func() { // it wakes only once others have finished those runs
			m.await("a frozen worker's runs to be taken over", func() bool {
				return m.postgres.SQL(`SELECT count(*) FROM runs WHERE n IN (`+held+`) AND position('"succeeded"' IN summary) = 0`) == "0"
			})
			signal(1, syscall.SIGCONT)()
		},
	}
	for i, fault := range faults {
		due := (i + 1) * plans * each / (len(faults) + 4)
		m.await(fmt.Sprint("effect ", due), func() bool { return m.effects() >= due })
		if m.effects() == plans*each {
			t.Fatalf("the work was over before fault %d", i+1)
		}
		fault()
	}
	m.await("every plan", func() bool { return m.effects() >= plans*each && m.count(engine.Succeeded) == plans })

	signal(1, syscall.SIGTERM)()
	contains(t, workers[1].wait().stderr, "taken over")

	entries, err := shop.Ledger(m.dir + "/ledger")
	must(t, err)
	refunds := map[string]int{}
	for _, e := range entries {
		refunds[e.Order]++
	}
	for _, order := range numbered("o%d", each) {
		if refunds[order] != plans || len(entries) != plans*each {
			t.Fatalf("the ledger holds %d, and %d for %s", len(entries), refunds[order], order)
		}
	}
	again := m.postgres.SQL(fmt.Sprintf(`SELECT count(*) - %d FROM records WHERE kind = 'intent'`, plans*each))
	t.Logf("%s refunds were in doubt, and sent again", again)
	if again == "0" {
		t.Error("no fault struck an effect under way")
	}
}

func TestARemoteRunIsDecidedDrainedAndKeptToItsMachine(t *testing.T) {
	t.Parallel()
	m := newTeam(t, `-- plan.ts --
import { approve, map, tools } from "lapwing";
export const uses = ["shop.mail"];
export default async function () {
  if (await approve("Go?")) await map([...Array(300).keys()], (n) => tools.shop.mail({ to: "c" + (n + 1), text: "Hello" }), { concurrency: 1 });
}
`)
	m.sh(`echo 'notify: {run: env >../out/told}' >>lapwing.yaml`)
	other := m.worker("other")
	m.expect("needs_human/approval", "run", "plan.ts", "--remote", "--id", "mail")
	m.sh("lapwing approve mail")
	m.await("some mail", func() bool { return m.effects() > 10 })

	// Mail has no key, so a drain that cut one off would need a person.
	must(t, other.Process.Signal(syscall.SIGTERM))
	if e := other.wait(); e.exit != 0 || m.effects() == 300 || m.lapwing("show", "mail", "--json").State != "interrupted" {
		t.Fatalf("after %d mails, the worker exits %d:\n%s", m.effects(), e.exit, e.stderr)
	}

	// A loop waits for the worker that has its workspace, while the plan moves to any.
	m.sh(`lapwing run --remote --detach --id loop --prompt Look. --until 'test -f seen' --agent-cmd 'env >seen' --sandbox off`)
	m.worker("third")
	m.expect("succeeded/completed", "resume", "mail")
	m.ledgerIs(numbered("mail c%d", 300)...)
	if _, err := os.Stat(m.dir + "/seen"); err == nil {
		t.Fatal("another machine's worker took the loop")
	}
	m.worker("state")
	m.expect("succeeded/verified", "resume", "loop")
	m.awaitFile("../out/told")
	if strings.Contains(m.read("seen")+m.read("../out/told"), testenv.Password) {
		t.Error("the agent or a notice saw the store's password")
	}

	m.expect("needs_human/approval", "run", "plan.ts", "--remote", "--id", "second")
	page := m.serve()
	contains(t, page.ask(200, "inbox", ""), "Go?")
	contains(t, m.sh("lapwing cancel second 2>&1; lapwing list; lapwing log mail; lapwing diff loop; lapwing replay mail"), "cancelled", "handed to its workers", "+++ b/seen")
	m.expect("cancelled/requested", "resume", "second", "--unasked")
	m.expect("needs_human/approval", "resume", "second")
	m.sh("lapwing prune --older-than 0s")
	if n := m.count(engine.Succeeded); n != 0 {
		t.Errorf("prune left %d runs", n)
	}
}

const refundsForEver = `-- plan.ts --
import { tools } from "lapwing";
export const uses = ["shop.refund"];
export default async function () {
  for (let n = 0; ; n++) await tools.shop.refund({ order: "o" + (1 + n % 1000) });
}
`

// machine returns what the store calls the machine whose state folder has that name.
func (m *team) machine(folder string) string { return m.sh("cat ../" + folder + "/stores/*") }

// awaitMove returns once a worker has taken a run, and has made a further effect.
func (m *team) awaitMove(id, folder string) {
	taken := fmt.Sprintf(`SELECT count(*) FROM runs WHERE id = '%s' AND machine = '%s'`, id, m.machine(folder))
	m.await("the run to move", func() bool {
		time.Sleep(100 * time.Millisecond) // each look starts a process
		return m.postgres.SQL(taken) == "1"
	})
	before := m.effects()
	m.await("a further effect", func() bool { return m.effects() > before })
}

func TestAWorkerSaysWhyItTurnsARunDownAndAFrozenOnesRunMoves(t *testing.T) {
	t.Parallel()
	m := newTeam(t, refundsForEver)
	m.sh(`sed -i 's/SHOP_ORDERS:/SHOP_TOKEN: $SHOP_TOKEN, &/' lapwing.yaml`)
	m.sh("SHOP_TOKEN=the-submitters-own lapwing run plan.ts --remote --detach --id r")
	keyless := m.worker("keyless")
	m.awaitLog("r", "turned it down")
	said := "the worker " + m.machine("keyless") + " turned it down: run r began with the variable SHOP_TOKEN, which is not set"
	contains(t, m.sh("lapwing show r 2>&1 || true"), said)
	contains(t, m.serve().ask(200, "runs/r", ""), said)
	must(t, keyless.Process.Signal(syscall.SIGTERM))
	keyless.wait()

	m.env = append(m.env, "SHOP_TOKEN=that-of-the-workers")
	frozen := m.worker("frozen")
	m.await("a refund", func() bool { return m.effects() > 0 })
	m.workerAtWork("other")
	must(t, frozen.Process.Signal(syscall.SIGSTOP))
	m.temporal.Crash() // so it is not Temporal that moves the run
	m.awaitMove("r", "other")
}

func TestRunsGoOnByThemselvesWhenTemporalLosesItsState(t *testing.T) {
	t.Parallel()
	m := newTeam(t, `-- .lapwing/library/refund/harness.yaml --
task: Refund o1.
kind: plan
tools: [shop.refund]
-- .lapwing/library/refund/plan.ts --
import { tools } from "lapwing";
export const uses = ["shop.refund"];
export default () => tools.shop.refund({ order: "o1" });
`)
	m.worker("other") // it passes the run on to Temporal, and cannot take it
	m.sh("lapwing library run refund --remote --detach --id r")
	m.await("an empty outbox", func() bool { return m.postgres.SQL("SELECT count(*) FROM outbox") == "0" })
	m.temporal.Crash()
	m.temporal.Forget("temporal.db")
	m.temporal.Start()
	m.worker("state")
	m.awaitLog("r", "succeeded")
	m.ledgerIs("refund o1")
}

func TestALoopInMidLapOnAnotherMachineIsNoConcernOfThisOne(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.env = append(u.env, "LAPWING_STORE="+testenv.StartPostgres(t).URL)
	other := *u
	other.env = append(slices.Clone(u.env), "LAPWING_HOME="+u.root+"/other")
	other.start("run", "--prompt", "Wait.", "--until", "false", "--agent-cmd", "echo >began; sleep 600")
	u.awaitFile("began") // as on two machines that have the project at one path
	u.expect("succeeded/verified", "run", "--prompt", "Work.", "--until", "test -f done", "--agent-cmd", "touch done")
	contains(t, u.sh("lapwing doctor --agent-cmd true"), "on the shared store, where this is the machine "+u.sh("cat ../state/stores/*"))
}

func TestARemotePlanIsQueuedWhileALoopHasItsWorkspace(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.withChecker()
	u.env = append(u.env, "LAPWING_STORE="+testenv.StartPostgres(t).URL)
	u.write(`-- plan.ts --
import { loop } from "lapwing";
export const uses = ["loop"];
export default () => loop({ prompt: "Work.", until: "test -f done", agent_cmd: "touch done" });
`)
	u.start("run", "--prompt", "Wait.", "--until", "false", "--agent-cmd", "echo >began; sleep 600")
	u.awaitFile("began")
	u.sh("lapwing run plan.ts --remote --detach")
}
