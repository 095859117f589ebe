package text

import "github.com/lapwing/lapwing/internal/text/lazy"

var globSyntax = lazy.Regexp(`[*?\[\]{}\\]`)

// EscapeGlob returns the glob that matches a path and no other.
func EscapeGlob(path string) string { return globSyntax().ReplaceAllString(path, `\$0`) }
