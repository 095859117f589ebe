package cli

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"github.com/lapwing/lapwing/internal/report"
	"github.com/lapwing/lapwing/internal/text"
	"github.com/lapwing/lapwing/internal/text/tone"
)

// styles holds the terminal's code for each tone that stands out.
var styles = map[tone.Tone]string{tone.Quiet: "2", tone.Strong: "1", tone.Good: "32", tone.Bad: "31", tone.Warning: "33"}

// A console is standard error. In a terminal it keeps its live lines below the
// rest; in a pipe it writes plain lines. All that it is given is made printable.
type console struct {
	file         *os.File
	live, colour bool

	mu     sync.Mutex
	latest string // the last thing that an agent or gate printed
	drawn  int    // columns of the live line now on screen
	above  int    // lines for tasks, above that
}

func newConsole(file *os.File) *console {
	live := isTerminal(file) && os.Getenv("TERM") != "dumb"
	return &console{file: file, live: live, colour: live && os.Getenv("NO_COLOR") == ""}
}

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

func inBackground(terminal *os.File) bool {
	group, err := unix.IoctlGetInt(int(terminal.Fd()), unix.TIOCGPGRP)
	return err == nil && group != unix.Getpgrp()
}

// say writes a line that stays.
func (c *console) say(t tone.Tone, line string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.latest = ""
	c.write(c.erase() + c.paint(t, text.Visible(line)) + "\n")
}

// echo shows what an agent or gate has just printed, at the end of the live line.
func (c *console) echo(line string) {
	if c.live && strings.TrimSpace(line) != "" {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.latest = line
	}
}

// animate keeps a run's progress on the live lines until stop is called.
func (c *console) animate(progress *report.Progress) (stop func()) {
	if !c.live {
		return func() {}
	}
	done := make(chan struct{})
	var drawing sync.WaitGroup
	drawing.Go(func() {
		for frame := 0; ; frame++ {
			select {
			case <-done:
				return
			case <-time.After(100 * time.Millisecond):
				c.draw(frame, progress)
			}
		}
	})
	return sync.OnceFunc(func() {
		close(done)
		drawing.Wait()
		c.write(c.erase())
	})
}

var spinner = []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")

func (c *console) draw(frame int, progress *report.Progress) {
	fd := int(c.file.Fd())
	if inBackground(c.file) {
		return // a background job must not write over the shell's prompt
	}
	width, height, err := term.GetSize(fd)
	if err != nil || width == 0 {
		width, height = 80, 24
	}
	fit := func(line string) string { return ansi.Truncate(line, width-1, "…") }
	var tasks []string
	for _, task := range progress.Tasks(height / 2) { // the other half is for the lines that stay
		tasks = append(tasks, fit(text.Visible(task))+"\n")
	}
	line := fmt.Sprintf("%c %s", spinner[frame%len(spinner)], progress.Status())
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.latest != "" {
		line += " │ " + c.latest
	}
	line = fit(text.OneLine(line, 4*width))
	c.write(c.erase() + strings.Join(tasks, "") + c.paint(tone.Quiet, line))
	c.drawn, c.above = ansi.StringWidth(line), len(tasks)
}

func (c *console) erase() string {
	if c.drawn == 0 {
		return ""
	}
	blank := strings.Repeat(" ", c.drawn)
	tasks := strings.Repeat(ansi.CursorUp(1)+ansi.EraseEntireLine, c.above)
	c.drawn, c.above = 0, 0
	return "\r" + blank + "\r" + tasks
}

func (c *console) paint(t tone.Tone, s string) string {
	if !c.colour || t == tone.Plain {
		return s
	}
	return "\x1b[" + styles[t] + "m" + s + "\x1b[0m"
}

// write ignores errors: a run goes on when its terminal has closed.
func (c *console) write(s string) { _, _ = c.file.WriteString(s) }
