// The tutorial of docs/reference/go.md, a file a chapter. It imports only the public package.
//
//	go run ./examples/tutorial report
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/signal"
)

var chapters = map[string]func(ctx context.Context, arg string) error{
	"report": chapterReport, "watchdog": chapterWatchdog, "deadline": chapterDeadline,
	"crash": chapterCrash, "resume": chapterResume, "model": chapterModel,
}

func main() {
	log.SetFlags(0)
	args := append(os.Args, "", "")
	chapter := chapters[args[1]]
	if chapter == nil {
		fmt.Fprintln(os.Stderr, "usage: tutorial report | watchdog | deadline | crash ID | resume ID | model [PROVIDER/NAME]")
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	if err := chapter(ctx, args[2]); err != nil {
		log.Fatal(err)
	}
}
