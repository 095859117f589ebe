// Table runs the benchmarks that docs/internals/performance.md names, and prints its tables with their new figures.
//
//	go run ./bench/table [-write] [PATTERN]
//
// A pattern keeps to the rows whose benchmark it matches. With -write, the figures go into the page.
package main

import (
	"bytes"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"regexp"
	"strings"
)

const page = "docs/internals/performance.md"

func main() {
	log.SetFlags(0)
	write := flag.Bool("write", false, "put the figures in "+page)
	flag.Parse()
	chosen, err := regexp.Compile(flag.Arg(0))
	if err != nil {
		log.Fatal(err)
	}
	if err := measure(chosen, *write); err != nil {
		log.Fatal(err)
	}
}

func measure(chosen *regexp.Regexp, write bool) error {
	content, err := os.ReadFile(page)
	if err != nil {
		return fmt.Errorf("run this at the top of the repository: %w", err)
	}
	lines := strings.Split(string(content), "\n")
	outputs := map[benchmark]string{}
	var missing []string
	fmt.Println("| What | Measured | Aim | Benchmark |\n|---|---|---|---|")
	for i, line := range lines {
		row, isRow := parseRow(line)
		if !isRow || !chosen.MatchString(row.source) {
			continue
		}
		if _, ran := outputs[row.benchmark]; !ran {
			outputs[row.benchmark] = row.run()
		}
		figure, found := row.figureIn(outputs[row.benchmark])
		if !found {
			missing = append(missing, row.source)
			continue
		}
		lines[i] = row.with(figure)
		fmt.Println(lines[i])
	}
	if write {
		if err := os.WriteFile(page, []byte(strings.Join(lines, "\n")), 0o644); err != nil {
			return err
		}
	}
	if len(missing) > 0 {
		return fmt.Errorf("these failed or were skipped:\n  %s", strings.Join(missing, "\n  "))
	}
	return nil
}

// run returns what the benchmark printed, or nothing if it failed. It passes that on as progress.
func (b benchmark) run() string {
	var output bytes.Buffer
	cmd := exec.Command("go", "test", "-C", b.folder, "-run", "^$", "-bench", "^Benchmark"+b.function+"$", "-benchtime", b.benchtime, "-timeout", "0", "-v")
	cmd.Stdout = io.MultiWriter(&output, os.Stderr)
	cmd.Stderr = os.Stderr
	if cmd.Run() != nil {
		return ""
	}
	return output.String()
}
