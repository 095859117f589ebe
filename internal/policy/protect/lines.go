package protect

import (
	"strings"

	"github.com/lapwing/lapwing/internal/text/lazy"
)

var word = lazy.Regexp(`\w+`)

// significant returns the lines of a text that are not blank, without their spacing or a last comma.
func significant(text string) (lines []string) {
	for line := range strings.Lines(plain(text)) {
		line = strings.TrimSuffix(strings.Join(strings.Fields(line), " "), ",")
		if line != "" {
			lines = append(lines, line)
		}
	}
	return lines
}

// plain returns text without a byte-order mark, and with Unix line ends.
func plain(text string) string {
	return strings.ReplaceAll(strings.TrimPrefix(text, "\ufeff"), "\r\n", "\n")
}
