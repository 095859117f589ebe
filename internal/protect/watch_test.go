package protect

import "testing"

func (b *bed) watch(gate string) []Violation {
	b.t.Helper()
	w, err := Watch(b.t.Context(), b.ws, b.pins, b.enforce(b.snap()).Snapshot)
	must(b.t, err)
	b.sh(gate)
	changed, err := w.Changed(b.t.Context())
	must(b.t, err)
	return changed
}

func TestWatch(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ gate, does, want string }{
		"changed":          {"pytest", "add tests/test_calc.py x; rm tests/helpers.py", "tests/helpers.py tests/test_calc.py"},
		"changed back":     {"pytest", "cp -p pyproject.toml ..; : >pyproject.toml; cp -p ../pyproject.toml .", "pyproject.toml"},
		"moved back":       {"pytest", "mv tests/helpers.py x; mv x tests/helpers.py", "tests/helpers.py"},
		"folder moved":     {"pytest", "mv tests x; mkdir tests; rmdir tests; mv x tests", "tests"},
		"planted":          {"pytest", "put conftest.py; put tests/new/conftest.py", "conftest.py tests/new/conftest.py"},
		"hook":             {"pytest", "put .git/hooks/pre-commit", ".git/hooks/pre-commit"},
		"new snapshot":     {"pytest", "add tests/a.ambr two", ""},
		"old snapshot":     {"pytest", "put tests/a.ambr two", "tests/a.ambr"},
		"its own chmod":    {"chmod +x check.sh && ./check.sh", "chmod +x check.sh", ""},
		"chmod and change": {"chmod +x check.sh && ./check.sh", "add check.sh x", "check.sh"},
		"what runners write": {"pytest", `add calc/ops.py x; add tests/last.log x; git config user.name B
			for f in tests/__pycache__/a.pyc .pytest_cache/v .coverage htmlcov/a tests/__snapshots__/new.ambr node_modules/.cache/a target/a tests/out.txt; do put $f; done`, ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := newBed(t, "python", "put check.sh pytest; put tests/a.ambr one").pin(Config{Gates: []string{c.gate}})
			b.wantPaths("changed", b.watch(c.does), c.want)
		})
	}
}
