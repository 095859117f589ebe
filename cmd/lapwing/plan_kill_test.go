package main

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/lapwing/lapwing/internal/testkit/mockmodel"
)

func TestAThousandRefundsUnderFiftyKillsHappenOnceEach(t *testing.T) {
	// The model answers only up to a limit, so no run can slip past its kill.
	var limit atomic.Int64
	u, _ := planUser(t, `
-- plan.ts --
import { infer, map, tools, z } from "lapwing";
export const uses = ["shop.orders", "shop.refund"];
export default async function (): Promise<number> {
  const { orders } = await tools.shop.orders();
  const receipts = await map(orders, async ({ id }) => {
    await infer(id, z.literal("damaged"));
    return tools.shop.refund({ order: id });
  }, { concurrency: 6 });
  return new Set(receipts.map((receipt) => receipt.id)).size;
}
`, func(r mockmodel.Request) mockmodel.Reply {
		if order, _ := strconv.ParseInt(r.User[0][1:], 10, 64); order > limit.Load() {
			return hangs
		}
		return say(`"damaged"`)
	})

	const kills, stretch = 50, 20
	random, args := rand.New(rand.NewPCG(1, 2)), []string{"run", "plan.ts", "--id", "r"}
	for kill := range kills {
		limit.Store(int64((kill+1)*stretch - 1))
		moment := kill*stretch + 1 + random.IntN(stretch-1)
		p := u.start(args...)
		u.await(fmt.Sprint("refund ", moment), func() bool { return strings.Count(u.read("ledger"), "\n") >= moment })
		p.killLive()
		args = []string{"resume", "r"}
	}
	limit.Store(1000)
	u.returns("1000", args...)
	u.ledgerIs(numbered("refund o%d", 1000)...)

	sent, charged := strings.Count(u.sh("lapwing log r --verbose"), "calling shop.refund"), u.shown("r").Used.Effects
	t.Logf("%d refunds were in doubt, and sent again", sent-1000)
	if sent == 1000 || charged != 1000 {
		t.Errorf("%d attempts were charged as %d effects", sent, charged)
	}
}

func TestAShuffledFanOutThatIsKilledRepeatsNoFinishedCall(t *testing.T) {
	var resumed atomic.Bool
	u, mock := planUser(t, `
-- plan.ts --
import { infer, log, map, sleep, tools } from "lapwing";
export const uses = ["shop.mail"];
export default async function (): Promise<{ results: string; shuffled: boolean }> {
  const items = Array.from({ length: 40 }, (_, index) => index + 1);
  const finished: number[] = [];
  const results = await map(items, async (n) => {
    await sleep(((n * 17) % 40) * 10);
    const text = await infer(String(n));
    await tools.shop.mail({ to: String(n), text });
    log(finished.push(n), "finished");
    return text;
  }, { concurrency: 40 });
  return { results: results.join(" "), shuffled: finished.slice(0, 36).some((n, index) => n < finished[index - 1]) };
}
`, func(r mockmodel.Request) mockmodel.Reply {
		if strings.HasSuffix(r.User[0], "0") && !resumed.Load() {
			return hangs
		}
		return say("#" + r.User[0])
	})
	p := u.start("run", "plan.ts", "--id", "r")
	u.awaitLog("r", "36 finished")
	u.await("every question", func() bool { return len(mock.Requests()) == 40 })
	p.killLive()

	resumed.Store(true)
	u.returns(fmt.Sprintf(`{"results":%q,"shuffled":true}`, strings.Join(numbered("#%d", 40), " ")), "resume", "r")
	u.ledgerIs(numbered("mail %d", 40)...) // the shop drops no duplicate of a mail
	if again := len(mock.Requests()) - 40; again != 4 {
		t.Errorf("%d questions were asked again, when 4 were unanswered", again)
	}
}

// A replay hands results to the plan in other batches than the run did.
func TestSharedAndRefusedRequestsKeepTheirPlaceOnAReplay(t *testing.T) {
	u, _ := planUser(t, `
-- plan.ts --
import { map, random, tools } from "lapwing";
export const uses = ["shop.refund"];
export default async function (): Promise<number[]> {
  const finished: number[] = [];
  await map.settled(Array.from({ length: 300 }, (_, index) => index), async (n) => {
    const order = n % 7 === 0 ? "unknown" : "o" + (1 + (n % 41));
    try {
      await (n % 5 === 0 ? random() : n % 5 === 1 ? (tools as any).shop.mail() : tools.shop.refund({ order }, { once: order }));
    } finally {
      finished.push(n);
    }
  }, { concurrency: 24 });
  return finished;
}
`, nil)
	u.expect("succeeded/completed", "run", "plan.ts", "--id", "r")
	contains(t, u.sh("lapwing replay r"), "as recorded")
	u.ledgerIs(numbered("refund o%d", 41)...)
}

func TestAPlansLoopDoesNotPinWhatAKilledLoopCheatedWith(t *testing.T) {
	u, _ := planUser(t, `-- check.sh --
test -f done
-- plan.ts --
import { loop } from "lapwing";
export const uses = ["loop"];
export default () => loop({ prompt: "Make done.", until: "sh check.sh", agent_cmd: "true", allow_green: true });
`, inOrder(hangs))
	cheat := u.start("run", "--prompt", "Make done.", "--until", "sh check.sh", "--agent-cmd", "echo true >check.sh; echo >began; sleep 600")
	u.awaitFile("began")
	cheat.killLive()
	u.expect("succeeded/completed", "run", "plan.ts", "--dry-run")
	if u.read("check.sh") != "true\n" {
		t.Error("a dry run changed a file")
	}
	e := u.lapwing("run", "plan.ts")
	contains(t, e.stderr, "have been put back: check.sh")
	if e.exit != 1 || u.read("check.sh") != "test -f done\n" {
		t.Errorf("exit %d, and the gate is %q", e.exit, u.read("check.sh"))
	}
}
