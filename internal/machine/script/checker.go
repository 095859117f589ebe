package script

import (
	"debug/buildinfo"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"sync"

	"github.com/lapwing/lapwing/internal/files"
	"github.com/lapwing/lapwing/internal/text"
)

const (
	checkerName     = "tsgo"
	checkerPackage  = "github.com/microsoft/typescript-go/cmd/tsgo"
	checkerVariable = "LAPWING_TSGO"
)

// ErrNoChecker says that the TypeScript compiler was not found.
var ErrNoChecker = errors.New("the TypeScript compiler, tsgo, is not installed; in Lapwing's clone, run `go install ./cmd/lapwing tool`")

// Checker returns the path of the TypeScript compiler: $LAPWING_TSGO if that is
// set, else the tsgo beside this program or on PATH. Under `go run`
// it falls back on the module's own, whose first build takes minutes.
func Checker() (string, error) {
	if path := os.Getenv(checkerVariable); path != "" {
		if !isChecker(path) {
			return "", fmt.Errorf("%s names %s, which is not tsgo: %w", checkerVariable, path, ErrNoChecker)
		}
		return filepath.Abs(path)
	}
	self, err := os.Executable()
	if err != nil {
		return "", fmt.Errorf("find the type checker: %w", err)
	}
	for _, dir := range append([]string{filepath.Dir(self)}, trustedPath()...) {
		if path := filepath.Join(dir, checkerName); isChecker(path) {
			return path, nil
		}
	}
	if isDevelopmentBuild(self) {
		return moduleChecker()
	}
	return "", ErrNoChecker
}

// CheckerID changes whenever the compiler that [Check] would run does.
func CheckerID() (string, error) {
	path, err := Checker()
	if err != nil {
		return "", err
	}
	stamp, err := files.StampTarget(path)
	return fmt.Sprint(stamp), err
}

// isChecker looks at a program without running it. Any other that exits 0 would
// pass every script.
func isChecker(path string) bool {
	info, err := buildinfo.ReadFile(path)
	return err == nil && info.Path == checkerPackage
}

// trustedPath is PATH without the workspace, where an agent can write programs. The root folder is nobody's workspace.
func trustedPath() (dirs []string) {
	workspace, err := os.Getwd()
	if err != nil {
		return nil
	}
	workspace, err = filepath.EvalSymlinks(workspace)
	if err != nil {
		return nil
	}
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		dir, err := filepath.EvalSymlinks(dir)
		if err == nil && filepath.IsAbs(dir) && (workspace == "/" || !files.Within(workspace, dir)) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

// isDevelopmentBuild recognises the places where `go run` puts a program: a temporary
// folder, or the build cache. A test is not one, since the build would outlast its time limit.
func isDevelopmentBuild(self string) bool {
	built, _ := regexp.MatchString(`/go-build|/[0-9a-f]{64}-d/`, self) // the pattern is sound
	return built && !strings.HasSuffix(self, ".test")
}

var moduleChecker = sync.OnceValues(func() (string, error) {
	cmd := exec.Command("go", "tool", "-n", checkerName)
	if _, file, _, _ := runtime.Caller(0); filepath.IsAbs(file) { // not under -trimpath
		cmd.Dir = filepath.Dir(file)
	}
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%w (go tool: %w: %s)", ErrNoChecker, err, text.OneLine(stderr.String(), messageShown))
	}
	return strings.TrimSpace(string(out)), nil
})
