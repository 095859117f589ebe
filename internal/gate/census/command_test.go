package census

import (
	"os/exec"
	"strings"
	"testing"
)

func TestWhatACommandRuns(t *testing.T) {
	const none, maybe, surely = 0, 1, 2
	for script, want := range map[string]int{
		"pytest -q":                             surely,
		"python3.12 -X dev -m pytest":           surely,
		"uv run --frozen pytest":                surely,
		"cd api && A=1 .venv/bin/pytest | tail": surely,
		`("$VENV/bin/pytest")`:                  surely,
		"timeout 60 coverage run -m pytest":     surely,
		"pytest --collect-only":                 maybe,
		"if test -d tests; then pytest; fi":     maybe,
		"test -f skip || pytest":                maybe,
		"uv add pytest":                         maybe,
		"go test ./...":                         maybe,
		"make test":                             maybe,
		"./check.sh":                            maybe,
		"npx vitest run":                        maybe,
		"jest":                                  maybe,
		"go vet ./...":                          none,
		"grep -q pytest notes":                  none,
		"timeout 60 docker run app pytest":      none,
		"! go test -run Bug":                    none,
	} {
		if c := parseCommand(script); c.mayTest != (want > none) || c.needs(isPytest) != (want == surely) {
			t.Errorf("%s: %+v", script, c)
		}
	}
}

func TestProbesSurviveAScriptsOwnSettings(t *testing.T) {
	for script, want := range map[string]string{
		`sh -c 'echo $PYTHONPATH'`:                                "PROBE:mine",
		`PYTHONPATH=src sh -c 'echo $PYTHONPATH'`:                 "PROBE:src",
		`PYTHONPATH= sh -c 'echo $PYTHONPATH'`:                    "PROBE",
		`env A=1 PYTHONPATH="a b" sh -c 'echo $PYTHONPATH'`:       "PROBE:a b",
		`export PYTHONPATH=~/x; sh -c 'echo $PYTHONPATH'`:         "PROBE:/home/x",
		`PYTHONPATH=src:$PYTHONPATH sh -c 'echo $PYTHONPATH'`:     "src:PROBE:mine",
		`GOFLAGS=-a PYTHONPATH=b sh -c 'echo ${GOFLAGS##*.sh? }'`: "-a",
	} {
		env := []string{"PYTHONPATH=mine", "HOME=/home"}
		taker, err := Prepare(Plan{Script: script, Dir: t.TempDir(), Scratch: t.TempDir(), Env: env})
		must(t, err)
		cmd := exec.Command("/bin/sh", "-c", taker.Script)
		cmd.Env = append(env, taker.Env...)
		out, err := cmd.CombinedOutput()
		if got := strings.ReplaceAll(strings.TrimSpace(string(out)), taker.folder+"/python", "PROBE"); err != nil || got != want {
			t.Errorf("%s: got %q, %v", script, got, err)
		}
	}
}
