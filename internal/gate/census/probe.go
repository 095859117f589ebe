package census

import (
	"crypto/rand"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/lapwing/lapwing/internal/files"
	"github.com/lapwing/lapwing/internal/sandbox"
	"github.com/lapwing/lapwing/internal/text"
)

var (
	//go:embed probes/plugin.py
	pytestPlugin string
	//go:embed probes/exec.sh
	goExec string
	//go:embed probes/reporter.mjs
	nodeReporter string
	//go:embed probes/preload.cjs
	nodePreload string
)

// A record's file is named RUNNER.anything. These runners need more than readEvents.
const (
	pytest = "pytest"
	golang = "go"
)

// A lead goes at the front of a list in the environment, to bring a probe in.
type lead struct{ value, separator string }

// plantProbes writes the probes, and the environment that brings them in. None of
// them does anything unless its runner starts.
func (t *Taker) plantProbes() (err error) {
	if t.folder, err = os.MkdirTemp(t.plan.Scratch, "census"); err != nil {
		return err
	}
	// The plugin is an entry point, so that pytest still runs where PYTHONPATH is
	// lost. Its name is random, so that no file or setting can be made ready for it.
	plugin := "lapwing_" + strings.ToLower(rand.Text()[:8])
	for name, content := range map[string]string{
		"python/" + plugin + ".py":                    pytestPlugin,
		"python/lapwing-1.dist-info/METADATA":         "Metadata-Version: 2.1\nName: lapwing\nVersion: 1\n",
		"python/lapwing-1.dist-info/entry_points.txt": fmt.Sprintf("[pytest11]\n%s = %[1]s\n", plugin),
		"exec.sh":      goExec,
		"reporter.mjs": nodeReporter,
		"preload.cjs":  nodePreload,
	} {
		file := filepath.Join(t.folder, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, []byte(content), 0o600)); err != nil {
			return err
		}
	}
	records := filepath.Join(t.folder, "records")
	t.Env = append(t.Env, "LAPWING_CENSUS="+records)
	if t.plan.Hidden {
		t.Env = append(t.Env, "LAPWING_HIDDEN=1", "PYTHONDONTWRITEBYTECODE=1")
	}

	leads := map[string]lead{
		"PYTHONPATH": {filepath.Join(t.folder, "python"), ":"},
		"GOFLAGS":    {"-count=1 " + goQuote("-exec=sh "+goQuote(filepath.Join(t.folder, "exec.sh"))), " "},
	}
	const noEntryPoints = "PYTEST_DISABLE_PLUGIN_AUTOLOAD"
	if t.command.pytest && (text.Getenv(t.plan.Env, noEntryPoints) != "" || strings.Contains(t.Script, noEntryPoints)) {
		leads["PYTEST_PLUGINS"] = lead{plugin, ","}
	}
	if options := t.nodeOptions(); len(options) > 0 {
		leads["NODE_OPTIONS"] = lead{strings.Join(options, " "), " "}
	}
	t.lead(leads)
	return os.Mkdir(records, 0o700)
}

// lead puts leads in the environment, and wherever the script would overwrite them.
func (t *Taker) lead(leads map[string]lead) {
	for name, l := range leads {
		value := text.Getenv(t.plan.Env, name)
		if name == "GOFLAGS" { // the variable would mask what go env -w has saved
			value = sandbox.GoEnv(t.plan.Env, name)
		}
		t.Env = append(t.Env, name+"="+strings.TrimSuffix(l.value+l.separator+value, l.separator))
	}
	slices.SortFunc(t.command.sets, func(a, b assignment) int { return b.offset - a.offset })
	for _, set := range t.command.sets {
		l, ok := leads[set.name]
		if !ok || strings.Contains(set.value, "$"+set.name) || strings.Contains(set.value, "${"+set.name) {
			continue
		}
		quoted := text.ShellWord(l.value)
		if set.value != "" {
			quoted += strings.ReplaceAll(l.separator, " ", `\ `)
		}
		t.Script = t.Script[:set.offset] + quoted + t.Script[set.offset:]
	}
}

var (
	nodeTest     = regexp.MustCompile(`\bnode [^"]*--test[ "]`)
	jestOrVitest = regexp.MustCompile(`\b(jest|vitest)\b`)
)

// nodeOptions returns the flags that bring in the probes of JavaScript's runners.
func (t *Taker) nodeOptions() (options []string) {
	if t.plan.Report != "" {
		return nil
	}
	manifest, _ := t.read("package.json") // there need be none
	if t.command.npm || t.command.jest || jestOrVitest.Match(manifest) {
		options = append(options, "--require="+strconv.Quote(filepath.Join(t.folder, "preload.cjs")))
	}
	// Node refuses a second reporter that has no destination of its own.
	if (t.command.node || t.command.npm && nodeTest.Match(manifest)) &&
		!strings.Contains(t.Script+text.Getenv(t.plan.Env, "NODE_OPTIONS")+string(manifest), "--test-reporter") {
		reporter := url.URL{Scheme: "file", Path: filepath.Join(t.folder, "reporter.mjs")}
		options = append(options, "--test-reporter="+reporter.String())
	}
	return options
}

// readRecords takes what the probes wrote: a record for each process.
func (t *Taker) readRecords() {
	root, err := os.OpenRoot(filepath.Dir(t.folder))
	if err != nil {
		t.fault("cannot read the census: %v", err)
		return
	}
	defer func() { _ = root.Close() }()
	dir := filepath.Base(t.folder) + "/records"
	records, err := fs.ReadDir(root.FS(), dir)
	if err != nil {
		t.fault("cannot read the census: %v", err)
	}
	for _, record := range records {
		runner, _, _ := strings.Cut(record.Name(), ".")
		t.probed[runner] = true
		file, _, err := files.Open(root.OpenFile, dir+"/"+record.Name())
		if err == nil {
			if runner == golang {
				err = t.readGoRecord(file)
			} else {
				err = t.readEvents(runner, file)
			}
			_ = file.Close()
		}
		if err != nil {
			t.fault("cannot read the census: %v", err)
		}
	}
}

// An event is one line of the record that any probe but Go's writes.
type event struct {
	File    string `json:"file"`
	Name    string `json:"name"`
	Case    string `json:"case"`
	Outcome string `json:"outcome"`
	End     bool   `json:"end"`
}

var outcomes = map[string]Outcome{"deselected": Deselected, "unrun": Unrun, "skipped": Skipped, "evaded": Evaded, "passed": Passed, "failed": Failed}

func (t *Taker) readEvents(runner string, record io.Reader) error {
	// The runner itself is on the roll, in case it is all that the baseline can tell.
	tests, ended := Set{{Suite: runner}: {Outcome: Passed}}, false
	defer t.take(tests)
	for events := json.NewDecoder(io.LimitReader(record, maxBytes)); !ended; {
		var e event
		if err := events.Decode(&e); errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			t.fault("%s stopped early", runner)
			return nil
		} else if err != nil {
			return err
		}
		file, outcome := t.relative(e.File), outcomes[e.Outcome]
		switch ended = e.End; {
		case ended:
		case e.Name == "" && outcome == Failed:
			t.fault("%s does not load", file)
			tests.add(ID{Suite: file}, Entry{Unrun, file})
		default:
			tests.add(ID{file, e.Name, e.Case}, Entry{outcome, file})
		}
	}
	return nil
}
