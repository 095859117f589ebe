package text

import (
	"errors"
	"io"
	"runtime"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// ShellWord makes s one word for any POSIX shell.
func ShellWord(s string) string {
	if s != "" && strings.Trim(s, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._-") == "" {
		return s
	}
	return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
}

// maxNesting bounds the depth of a syntax tree, and of the parser's own calls.
const maxNesting = 10_000

// ErrTooDeep is the error of a script that is past that.
var ErrTooDeep = errors.New("it nests too deeply; split it into simpler commands")

// ParseShell parses a script, unless it nests too deeply. The parser and the expander recurse
// with no limit of their own, and a Go program cannot recover from a full stack.
func ParseShell(script string) (*syntax.File, error) {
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
			err = ErrTooDeep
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
		return 0, ErrTooDeep
	}
	return s.Reader.Read(p)
}
