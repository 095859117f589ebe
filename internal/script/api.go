// Package script checks, builds and runs contained TypeScript.
package script

import (
	"context"
	"errors"
	"time"
)

type Source struct {
	Entry string            `json:"entry"`
	Files map[string]string `json:"files"`
}
type Library map[string]string
type Problem struct {
	File         string
	Line, Column int
	Message      string
}
type Problems []Problem
type Program struct{}
type Limits struct {
	CPU    time.Duration
	Memory int64
}
type VM struct{}

var Z string
var ErrNoChecker = errors.New("no type checker")

func (Problems) Error() string { return "" }
func Load(entry string, read func(name string) (string, error)) (Source, error) {
	return Source{}, errors.ErrUnsupported
}
func (l Library) Write(dir string) error                       { return errors.ErrUnsupported }
func Check(ctx context.Context, src Source, lib Library) error { return errors.ErrUnsupported }
func Checker() (string, error)                                 { return "", ErrNoChecker }
func Build(src Source, lib Library) (Program, error)           { return Program{}, errors.ErrUnsupported }
func Exports(src Source, name string) ([]string, bool, error) {
	return nil, false, errors.ErrUnsupported
}
func Start(p Program, limits Limits) (*VM, error)        { return nil, errors.ErrUnsupported }
func (vm *VM) Send(messages ...[]byte) ([][]byte, error) { return nil, errors.ErrUnsupported }
func (vm *VM) Close()                                    {}
func (p Program) Trace(stack string) string              { return stack }
