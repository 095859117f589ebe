package do

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	"github.com/lapwing/lapwing/internal/connect/service"
	"github.com/lapwing/lapwing/internal/flow/program"
	"github.com/lapwing/lapwing/internal/machine/script"
	"github.com/lapwing/lapwing/internal/testkit/testenv"
)

// exampleIn returns the indented lines of a part of a prompt.
func exampleIn(prompt string) string {
	return strings.Join(regexp.MustCompile(`(?m)^    .*`).FindAllString(prompt, -1), "\n")
}

func TestThePromptsHarnessIsAccepted(t *testing.T) {
	p, id := create(t, []string{exampleIn(harnessForm)})
	if status := p.Drive(id, "needs_human/approval"); !strings.Contains(status.Detail, "pytest -q") {
		t.Errorf("it asks: %s", status.Detail)
	}
}

func TestThePromptsPlanChecksAndAMistakeInMocksIsPlaced(t *testing.T) {
	testenv.Checker(t, script.Checker)
	object := func(fields string) json.RawMessage {
		required, _ := json.Marshal(regexp.MustCompile(`\b(id|note|orders|order|status)\b`).FindAllString(fields, -1))
		return json.RawMessage(`{"type": "object", "properties": {` + fields + `}, "required": ` + string(required) + `}`)
	}
	order := object(`"id": {"type": "string"}, "note": {"type": "string"}, "status": {"enum": ["open", "shut"]}`)
	world := program.World{Catalog: service.Catalog{Tools: []service.Tool{
		{Name: "shop.orders", Input: object(""), Output: json.RawMessage(`{"properties": {"orders": {"items": ` + string(order) + `}}, "required": ["orders"]}`)},
		{Name: "shop.refund", Input: object(`"order": {"type": "string"}, "amount": {"type": "integer"}`), Output: object(`"id": {"type": "integer"}, "amount": {"type": "integer"}`)},
	}}}
	check := func(source string) error {
		p := program.Program{World: world, Source: script.Source{Entry: "plan.ts", Files: map[string]string{"plan.ts": source}}}
		return p.Check(t.Context(), nil, world.Outside(), true)
	}
	withEnum := strings.Replace(exampleIn(planForm), "{ shop: { ", `{ shop: { orders: { orders: [{ id: "o1", note: "", status: "open" }] }, `, 1)
	for _, source := range []string{exampleIn(planForm), withEnum} {
		if err := check(source); err != nil {
			t.Error(err)
		}
	}
	err := check(strings.NewReplacer("mocks: Mocks", "mocks", "(args)", "(args: any)").Replace(withEnum))
	if err == nil || !strings.Contains(err.Error(), "plan.ts:3:") || !strings.Contains(err.Error(), "export const mocks: Mocks") {
		t.Errorf("mocks with no type: %v", err)
	}
}

func TestATaskThatAnAgentFindsImpossibleEndsWithItsReason(t *testing.T) {
	const reason = "why, with the rule or the limit that stands in the way"
	for name, answers := range map[string][]string{
		"the harness's agent": {exampleIn(wayOut), loopHarness},
		"after some words":    {"The rule {no} forbids it.\n```json\n" + exampleIn(wayOut) + "\n```", loopHarness},
		"the plan's author":   {`{"kind": "plan"}`, "I cannot. " + exampleIn(wayOut), loopHarness},
	} {
		t.Run(name, func(t *testing.T) {
			p, id := create(t, answers)
			if status := p.Drive(id, "failed/impossible"); !strings.HasSuffix(status.Detail, reason) {
				t.Errorf("it ended with: %s", status.Detail)
			}
		})
	}
}
