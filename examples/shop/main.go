// Shop is a toy MCP server to try plans on, with no account anywhere.
// It has SHOP_ORDERS orders, and writes each refund to the file SHOP_LEDGER.
package main

import "github.com/lapwing/lapwing/internal/testkit/shop"

func main() { shop.Main() }
