package gate

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/text"
)

// DigestBytes bounds the kept output of all the checks of a gate together.
const DigestBytes = 16 << 10

// Of one check's output, the start and the end are kept for a person. Test runners print their failures last.
const (
	keptStartBytes = 256 << 10
	keptEndBytes   = 768 << 10
	// keyBytes is more than a private key takes.
	keyBytes = 16 << 10
)

const (
	lineBytes      = 500
	linesBefore    = 3 // of context around a failure
	linesAfter     = 8
	headLines      = 10
	minDigestBytes = 2 << 10

	// The percentage of the limit that each kind of line may take.
	headPercent     = 5
	failuresPercent = 30
	contextPercent  = 30
	suspectsPercent = 10
	tailPercent     = 20
)

var (
	// failure matches a line on which a test runner or compiler names a failure.
	failure = regexp.MustCompile(`\bFAIL(ED|URE)?\b|^\s*not ok\b|^E\s|^(panic|fatal error|error(\[\w+\])?):|^\s*[✕✖✗×●]|AssertionError|^Traceback |^_{3,} .* _{3,}$|panicked at|: (fatal )?error\b`)
	// suspect matches a line that may be a failure, or may be a passing test's chatter.
	suspect = regexp.MustCompile(`(?i)error|fail|exception|assert|expected|\bwant\b|\.go:\d+`)
	passing = regexp.MustCompile(`\bPASS(ED)?\b|^\s*(ok\b|[✓✔]|=== (RUN|PAUSE|CONT))|\.\.\. ok$`)

	// hints are what a line must hold for the slower patterns to be tried.
	hints = []string{"fail", "not ok", "panic", "error", "traceback", "___", "exception", "assert", "expected", "want", ".go:", "✕", "✖", "✗", "×", "●"}
)

// A digest cuts output down to a bounded size as it streams past. Short output
// is kept whole. Of long output it keeps the beginning, the end, and the
// failures with their surroundings. Each kind of line has its own quota of the
// limit, so that no amount of one crowds out another.
type digest struct {
	limit int
	n     int // lines so far
	bytes int
	start []string
	end   text.Last // of what follows start

	kept                              map[int]string
	head, failures, context, suspects quota
	tail                              []numbered
	tailBytes                         int
	trailing                          int // lines of context still to keep
}

type numbered struct {
	n    int
	line string
}

type quota struct {
	left int
	seen map[string]bool
}

// newDigest returns a digest of about limit bytes.
func newDigest(limit int) *digest {
	limit = max(limit, minDigestBytes)
	part := func(percent int) quota { return quota{limit * percent / 100, map[string]bool{}} }
	return &digest{
		limit:    limit,
		end:      text.Last{Max: keptEndBytes + keyBytes},
		kept:     map[int]string{},
		head:     part(headPercent),
		failures: part(failuresPercent),
		context:  part(contextPercent),
		suspects: part(suspectsPercent),
	}
}

// Add takes the next line.
func (d *digest) Add(line string) {
	d.bytes += len(line) + 1
	if d.bytes <= max(d.limit, keptStartBytes) {
		d.start = append(d.start, line)
	} else {
		d.end.Add(line)
	}
	d.n++
	this := numbered{d.n, text.Head(line, lineBytes)}
	if d.n <= headLines {
		d.keep(&d.head, this)
	}

	lower := strings.ToLower(this.line)
	hinted := strings.HasPrefix(line, "E ") || slices.ContainsFunc(hints, func(hint string) bool { return strings.Contains(lower, hint) })
	switch {
	case hinted && d.failures.left > 0 && failure.MatchString(this.line):
		d.keep(&d.failures, this)
		for _, before := range d.tail[max(len(d.tail)-linesBefore, 0):] {
			d.keep(&d.context, before)
		}
		d.trailing = linesAfter
	case d.trailing > 0:
		d.keep(&d.context, this)
		d.trailing--
	case hinted && d.suspects.left > 0 && suspect.MatchString(this.line) && !passing.MatchString(this.line):
		d.keep(&d.suspects, this)
	}

	d.tail = append(d.tail, this)
	d.tailBytes += len(this.line) + 1
	for d.tailBytes > d.limit*tailPercent/100 && len(d.tail) > 1 {
		d.tailBytes -= len(d.tail[0].line) + 1
		d.tail = d.tail[1:]
	}
}

// gapBytes is charged to each kept line for the marker that may follow it.
const gapBytes = 24

func (d *digest) keep(q *quota, l numbered) {
	if _, kept := d.kept[l.n]; kept || q.left <= 0 || q.seen[l.line] {
		return
	}
	d.kept[l.n] = l.line
	q.seen[l.line] = true
	q.left -= len(l.line) + gapBytes
}

func (d *digest) isCut() bool { return d.bytes > d.limit }

// forPerson returns the output as it came, less the middle of a very long one, and less what looks like a secret.
func (d *digest) forPerson() string {
	start, end := strings.Join(d.start, "\n"), d.end.String()
	if len(end) <= keptEndBytes {
		return text.StrikeKeys(strings.Trim(start+"\n"+end, "\n"))
	}
	// The end may begin within a key, which cannot be told without its first line.
	end = text.StrikeKeys(end)
	end = text.Tail(end, max(len(end)-keyBytes, keyBytes))
	return text.StrikeKeys(start) + "\n[the middle is left out]\n" + end
}

func (d *digest) String() string {
	if !d.isCut() {
		return strings.TrimRight(strings.Join(d.start, "\n"), "\n")
	}
	lines := maps.Clone(d.kept)
	for _, l := range d.tail {
		lines[l.n] = l.line
	}
	var out strings.Builder
	previous := 0
	for _, n := range slices.Sorted(maps.Keys(lines)) {
		if n > previous+1 {
			fmt.Fprintf(&out, "[%s left out]\n", text.Count(n-previous-1, "line"))
		}
		out.WriteString(lines[n] + "\n")
		previous = n
	}
	return strings.TrimRight(out.String(), "\n")
}
