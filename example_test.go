package lapwing_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/lapwing/lapwing"
)

// A refund waits for a person. Once they have run `lapwing approve order-7`, any
// process with this graph can finish it by calling Resume.
func Example() {
	type Order struct {
		Cents   int
		Receipt string
	}
	refund := lapwing.Tool[int, string]{
		Name: "refund", Class: lapwing.Keyed, Approval: true,
		Do: func(_ context.Context, key string, _ int) (string, error) {
			return "receipt " + key, nil // send key to the payment service, which drops duplicates
		},
	}
	graph := lapwing.Graph[Order]{
		Name: "refunds",
		Uses: []lapwing.Callable{refund},
		Steps: []lapwing.Step[Order]{
			{Name: "price", Next: []string{"pay"}, Do: func(_ *lapwing.Run, o *Order) error {
				o.Cents = 1250
				return nil
			}},
			{Name: "pay", Do: func(r *lapwing.Run, o *Order) (err error) {
				o.Receipt, err = refund.Call(r, o.Cents)
				return err
			}},
		},
		Invariants: map[string]func(Order) bool{"at most $100": func(o Order) bool { return o.Cents <= 100_00 }},
	}

	home, err := os.MkdirTemp("", "lapwing")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(home) }()
	result, err := graph.Run(context.Background(), Order{}, lapwing.Options{ID: "order-7", Home: home})
	fmt.Print(result.Trail)
	fmt.Println(err)
	fmt.Printf("%s\n", result.Requests[0].Args)
	// Output:
	// 1. price -> pay: changed Cents
	// run order-7: needs_human (approval) at step pay: refund needs approval
	// 1250
}
