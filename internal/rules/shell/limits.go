package shell

import (
	"errors"
	"io"
	"runtime"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// The command is an agent's, and is read in Lapwing's own process. These limits
// keep it from using up that process's memory or stack.
const (
	maxText     = 4 << 20  // bytes in a script, or in a variable
	maxWork     = 32 << 20 // bytes made in all
	maxCalls    = 20_000   // statements read in all
	maxDepth    = 32       // of blocks, scripts and wrappers, one inside another
	maxNesting  = 10_000   // of the syntax tree, and of the parser's own calls
	maxAssigned = 64       // bytes that are kept of what an expansion assigns, since that is charged for beforehand
)

var errTooMuch = errors.New("it expands to too much; split it into simpler commands")

func (r *reader) spend(bytes int) {
	if r.work += bytes; bytes > maxText || r.work > maxWork {
		r.err = errTooMuch
	}
}

// parse refuses syntax that nests too deeply. The parser and the expander recurse
// with no limit of their own, and a Go program cannot recover from a full stack.
func parse(script string) (*syntax.File, error) {
	file, err := syntax.NewParser().Parse(shallowReader{strings.NewReader(script)}, "")
	if err != nil {
		return nil, err
	}
	depth := 0
	syntax.Walk(file, func(n syntax.Node) bool {
		switch {
		case n == nil:
			depth--
		case depth == maxNesting:
			err = errTooMuch
			return false
		default:
			depth++
		}
		return true
	})
	return file, err
}

// A shallowReader fails once its caller is too deep. The parser reads a little at a time.
type shallowReader struct{ io.Reader }

func (s shallowReader) Read(p []byte) (int, error) {
	if runtime.Callers(maxNesting, make([]uintptr, 1)) > 0 {
		return 0, errTooMuch
	}
	return s.Reader.Read(p)
}
