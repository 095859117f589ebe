// Package lapwing runs Go code, agents and models under guarantees that they
// cannot change: a journal that survives any crash, budgets, invariants, and
// effects that are never repeated on a guess.
//
// A [Graph] is named steps over a typed state, and the edges between them. Its
// steps reach the world through what it Uses: a [Tool], a [Model], a [Loop] or a
// [Plan]. A Loop or a Plan can also be run by itself.
//
// Runs are kept in the same state folder as those of the lapwing command, which
// lists, shows, approves and cancels them. Only the program that has a graph can
// resume it.
//
// Sandboxes and plans start this program again as a helper, which takes over while
// packages are initialised. Keep side effects in main, and out of init functions.
//
// The tutorial is docs/reference/go.md.
package lapwing
