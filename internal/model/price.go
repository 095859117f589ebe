package model

// PricesDated is when the table was last checked.
const PricesDated = "2026-12-25"

// A Price is in US dollars per million tokens.
type Price struct{ Input, CacheRead, CacheWrite, Output float64 }

// Cost is in billionths of a dollar, rounded up.
func (p Price) Cost(u Usage) int64 { return 0 }

// Worst is the most that a call can cost.
func (p Price) Worst(input, output int64) int64 { return 0 }

// Facts is what is known of a model.
type Facts struct {
	Price              *Price
	Context, MaxOutput int64
}

// Lookup returns what the table says of a model.
func Lookup(name string) Facts { return Facts{} }
