// Package lazy compiles regular expressions when they are first used. Each command and
// hook is a start of the whole program, and most use few of its hundreds.
package lazy

import (
	"regexp"
	"sync"
)

// An Expression returns a regular expression, which it compiles once.
type Expression = func() *regexp.Regexp

// Regexp is [regexp.MustCompile], put off until the first use.
func Regexp(source string) Expression {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(source) })
}
