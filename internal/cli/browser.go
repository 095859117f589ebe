package cli

import (
	"errors"
	"os"
	"os/exec"
	"runtime"
	"syscall"
)

// browse opens an address or a file in $BROWSER, or else in the desktop's own browser. It does not wait for that.
func browse(target string) error {
	browser := os.Getenv("BROWSER")
	switch {
	case browser != "":
	case runtime.GOOS == "darwin":
		browser = "open"
	case os.Getenv("DISPLAY") == "" && os.Getenv("WAYLAND_DISPLAY") == "":
		return errors.New("there is no display, and BROWSER is not set")
	default:
		browser = "xdg-open"
	}
	command := exec.Command(browser, target)
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // or Ctrl-C here would close the user's browser
	if err := command.Start(); err != nil {
		return err
	}
	go func() { _ = command.Wait() }()
	return nil
}
