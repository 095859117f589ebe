package plan

import (
	"fmt"
	"testing"
)

func TestARetriedChildGetsItsAllowanceAgain(t *testing.T) {
	const drain = `plan({ source: "for (const to of await read()) await mail({ to });" }, {}, { budget: { effects: 2 } })`
	for name, call := range map[string]string{
		"a child":      drain,
		"a grandchild": fmt.Sprintf("plan({ source: %q })", "await "+drain),
	} {
		t.Run(name, func(t *testing.T) {
			s := newShop(t, "", "[1,2,3,4,5]")
			s.create(`for (let n = 1; n < 9; n++) if (await `+call+`.then(() => true, () => false)) return n;`, false)
			returns(t, s.finish(), "3")
			s.same("ledger", s.ledger, "mail 1", "mail 2", "mail 3", "mail 4", "mail 5")
		})
	}
}

func TestARetriedChildStaysWithinItsParentsBudget(t *testing.T) {
	s := newShop(t, "-- lapwing.yaml --\nbudget: {effects: 3}\n", "[1,2,3,4,5]")
	s.create(`for (;;) await plan({ source: "for (const to of await read()) await mail({ to });" }, {}, { budget: { effects: 2 } }).catch(() => {});`, false)
	s.Drive(s.id, "exhausted/effects")
	s.same("ledger", s.ledger, "mail 1", "mail 2", "mail 3")
}
