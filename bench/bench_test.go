package bench

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/lapwing/lapwing/internal/flow"
	"github.com/lapwing/lapwing/internal/flow/config"
	"github.com/lapwing/lapwing/internal/flow/plan"
	"github.com/lapwing/lapwing/internal/machine/script"
	"github.com/lapwing/lapwing/internal/spec"
	"github.com/lapwing/lapwing/internal/testkit/shop"
)

// TestMain lets this binary be the shop's MCP server, or a process that drives one run.
func TestMain(m *testing.M) {
	switch args := os.Args[1:]; {
	case len(args) == 1 && args[0] == "shop":
		shop.Main()
	case len(args) == 5 && args[0] == "drive":
		if err := driveAlone(args[1], args[2], args[3], args[4]); err != nil {
			log.Fatal(err)
		}
	default:
		os.Exit(m.Run())
	}
}

// driveAlone drives a prepared run to its end.
func driveAlone(home, dir, id, count string) error {
	calls, err := strconv.Atoi(count)
	if err != nil {
		return err
	}
	rig, err := Open(home, dir)
	if err != nil {
		return err
	}
	return errors.Join(rig.Run(context.Background(), id, calls), rig.Close())
}

func must(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func timed(do func()) time.Duration {
	began := time.Now()
	do()
	return time.Since(began)
}

func self(b *testing.B) string {
	path, err := os.Executable()
	must(b, err)
	return path
}

// A workspace makes a folder in which shop.refund takes so many orders.
type workspace func(b *testing.B, orders int) string

func inProcess(b *testing.B, _ int) string { return b.TempDir() }

func overMCP(b *testing.B, orders int) string {
	dir, err := filepath.EvalSymlinks(b.TempDir())
	must(b, err)
	config := fmt.Appendf(nil, "tools:\n  shop:\n    command: [%q, shop]\n    env: {SHOP_ORDERS: %d}\n    effects: {refund: {key_argument: key}}\n", self(b), orders)
	must(b, os.WriteFile(filepath.Join(dir, spec.ConfigFile), config, 0o644))
	return dir
}

func withEachTool(b *testing.B, measure func(*testing.B, workspace)) {
	b.Run("in-process", func(b *testing.B) { measure(b, inProcess) })
	b.Run("mcp", func(b *testing.B) { measure(b, overMCP) })
}

// BenchmarkReplay sets a run of 10,000 calls against its replay, which reads the
// journal, checks its chain and plays the whole plan again.
func BenchmarkReplay(b *testing.B) {
	withEachTool(b, func(b *testing.B, workspace workspace) {
		const calls = 10_000
		rig, err := Open(b.TempDir(), workspace(b, calls))
		must(b, err)
		defer func() { must(b, rig.Close()) }()
		var first, again time.Duration
		for b.Loop() {
			id, err := rig.Prepare(b.Context(), calls)
			must(b, err)
			first += timed(func() { must(b, rig.Run(b.Context(), id, calls)) })
			again += timed(func() { _, err = rig.Replay(id) })
			must(b, err)
		}
		b.ReportMetric(float64(b.N*calls)/first.Seconds(), "first-calls/s")
		b.ReportMetric(float64(b.N*calls)/again.Seconds(), "replay-calls/s")
		b.ReportMetric(float64(first)/float64(again), "x-first")
	})
}

// BenchmarkCheck sets all the work of a check, from reading lapwing.yaml and
// starting the MCP server, against the compiler alone on the same plan and library.
func BenchmarkCheck(b *testing.B) {
	home, dir := b.TempDir(), overMCP(b, 1)
	must(b, os.WriteFile(filepath.Join(dir, "plan.ts"), []byte(source), 0o644))
	check := func() (checked plan.Checked, took time.Duration) {
		host := flow.NewHost(nil, home, os.Environ(), func(string) {})
		host.Cache = nil // or the compiler would run only once
		defer host.Services.Close()
		took = timed(func() {
			s, err := config.ForPlan(home, dir, nil)
			must(b, err)
			checked, err = plan.Check(b.Context(), host, plan.Request{Spec: s, Path: "plan.ts"}, false)
			must(b, err)
		})
		return checked, took
	}
	checked, _ := check()
	project := bareProject(b, checked.Library(checked.Grant))
	compiler, err := script.Checker()
	must(b, err)

	var ours, bare time.Duration
	for b.Loop() {
		_, took := check()
		ours += took
		bare += timed(func() { must(b, exec.Command(compiler, "--project", project).Run()) })
	}
	b.ReportMetric(ours.Seconds()*1000/float64(b.N), "ms/check")
	b.ReportMetric(bare.Seconds()*1000/float64(b.N), "ms/compiler")
	b.ReportMetric(float64(ours)/float64(bare), "x-compiler")
}

// bareProject lays out plan.ts and its library, with the options that Lapwing gives the compiler.
func bareProject(b *testing.B, library script.Library) (dir string) {
	options, err := os.ReadFile("../internal/machine/script/options.json")
	must(b, err)
	files := map[string]string{"plan.ts": source, "tsconfig.json": fmt.Sprintf(`{"compilerOptions": %s}`, options)}
	for name, content := range library {
		files["lapwing/"+name] = content
	}
	dir = b.TempDir()
	must(b, os.Mkdir(filepath.Join(dir, "lapwing"), 0o755))
	for name, content := range files {
		must(b, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644))
	}
	return dir
}
