package plan

import (
	"context"
	"fmt"
	"testing"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/flow"
	"github.com/lapwing/lapwing/internal/flow/program"
	"github.com/lapwing/lapwing/internal/machine/script"
	"github.com/lapwing/lapwing/internal/testkit/flowtest"
)

// startScoped starts main.ts, in a project whose one rule keeps inner.ts out of gen. plans has the body of each file.
func startScoped(t *testing.T, plans map[string]string) *shop {
	s := newShop(t, `-- .lapwing/rules/r.ts --
import { forbidPaths, rule } from "lapwing";
export default rule({ sentence: "Never edit gen.", appliesTo: { plans: ["inner.ts"] }, check: forbidPaths("gen/"), allow: [] });
-- inner.ts --
-- gen/kept --
`, "")
	source := func(name string) script.Source {
		return script.Source{Entry: name, Files: map[string]string{name: fmt.Sprintf(`import { plan, sh, tools } from "lapwing";
			export const uses = ["sh", "shop.mail"];
			export default async function () { %s }`, plans[name])}}
	}
	flows := s.Host.Runs.Flows[program.Flow]
	toolsOf := flows.Tools
	flows.Tools = func(run string, start engine.Start) (engine.Toolbox, error) {
		toolbox, err := toolsOf(run, start)
		toolbox.Tools[program.ToolCheck] = engine.Plain(engine.Read, func(_ context.Context, d program.Draft) (program.Checked, error) {
			return program.Checked{Source: source(d.Path), Grant: d.Held}, nil
		})
		return toolbox, err
	}
	s.Host.Runs.Flows[program.Flow] = flows

	settings := s.Settings()
	main := program.Program{World: WorldOf(settings), Root: s.Dir, Source: source("main.ts"), Rules: settings.Rules}
	main.Catalog = shopCatalog
	grant, err := main.Grant(nil)
	s.Must(err)
	start, err := main.Start(grant, program.Budget(settings.Budget))
	s.Must(err)
	s.id = s.Create(start)
	return s
}

func TestAContinuedChildAnswersOnlyForItsOwnChanges(t *testing.T) {
	s := startScoped(t, map[string]string{
		"inner.ts": `await tools.shop.mail({}); await sh("touch gen/inner");`,
		"main.ts": `const inner = () => plan("inner.ts").then(() => "ok", (e) => e.message.match(/gen\/\w+/g).join());
			const first = await inner();
			await sh("touch gen/main");
			const second = await inner();
			await sh("rm gen/inner");
			return [first, second, await inner()];`,
	})
	returns(t, s.finish(), `["gen/inner","gen/inner","ok"]`)
	s.same("ledger", s.ledger, "mail")
}

func TestOnlyAChildThatARuleIsScopedToTakesSnapshots(t *testing.T) {
	s := startScoped(t, map[string]string{"main.ts": `await plan("middle.ts");`, "middle.ts": `await plan("inner.ts");`, "inner.ts": `await plan("leaf.ts");`})
	s.finish()
	s.same("snapshots", snapshotsOf(s.Project, s.id), "", "", "/1/1", "/1/1")
}

// snapshotsOf names, from the top of a tree, the run of each snapshot that was taken for rules.
func snapshotsOf(p *flowtest.Project, id string) (runs []string) {
	p.Must(p.Host.Runs.Walk(id, func(run string, r engine.Record) {
		if r.Kind == engine.KindReceipt && r.Tool == program.ToolJudge && flow.Payload[judged](r).Snapshot != "" {
			runs = append(runs, run[len(id):])
		}
	}))
	return runs
}
