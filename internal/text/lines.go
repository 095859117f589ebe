package text

import (
	"bytes"
	"strings"
)

// maxLine is how much of one line is kept. The rest is dropped as it arrives.
const maxLine = 16 << 10

// Lines is a writer that turns a process's output into printable lines with no
// secrets in them. Its memory is bounded whatever is written.
type Lines struct {
	Secrets *Secrets
	Each    func(line string)

	partial []byte
	afterCR bool
}

// Write takes in more of the stream. It never fails.
func (l *Lines) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		// A progress bar's carriage return ends a line too.
		end := bytes.IndexAny(rest, "\r\n")
		if end < 0 {
			l.keep(rest)
			break
		}
		l.keep(rest[:end])
		if len(l.partial) > 0 || rest[end] == '\n' && !l.afterCR {
			l.emit()
			l.afterCR = rest[end] == '\r'
		} else if rest[end] == '\n' {
			l.afterCR = false
		}
		rest = rest[end+1:]
	}
	return len(p), nil
}

// Flush ends a last line that has no newline.
func (l *Lines) Flush() {
	if len(l.partial) > 0 {
		l.emit()
	}
}

func (l *Lines) keep(p []byte) {
	l.partial = append(l.partial, p[:min(len(p), maxLine-len(l.partial))]...)
}

func (l *Lines) emit() {
	clean := l.Secrets.Clean
	if len(l.partial) == maxLine {
		clean = l.Secrets.CleanCut
	}
	l.Each(clean(string(l.partial)))
	l.partial = l.partial[:0]
}

// Last keeps the end of a stream of lines.
type Last struct {
	Max  int // bytes
	kept []byte
}

// Add appends a line.
func (l *Last) Add(line string) {
	l.kept = append(append(l.kept, line...), '\n')
	if len(l.kept) > 4*l.Max {
		l.kept = append(l.kept[:0], l.kept[len(l.kept)-2*l.Max:]...)
	}
}

func (l *Last) String() string { return Tail(strings.TrimSpace(string(l.kept)), l.Max) }
