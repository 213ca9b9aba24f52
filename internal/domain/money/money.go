// Package money has amounts of dollars, and the words for what a turn used.
package money

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
)

// Money is millionths of a US dollar.
type Money int64

// Dollars converts dollars to Money.
func Dollars(d float64) Money { return Money(math.Round(d * 1e6)) }

func (m Money) String() string {
	if 0 < m && m < 5_000 {
		return "<$0.01"
	}
	return fmt.Sprintf("$%.2f", float64(m)/1e6)
}

var amount = regexp.MustCompile(`(?i)^(?:us)?\$? ?(\d{1,9}|[1-9]\d{0,2}(?:,\d{3}){1,2})(\.\d+)? ?(?:\$|usd|dollars?)?$`)

// ParseDollars takes 25, $25 and 1,000.50.
func ParseDollars(s string) (d float64, ok bool) {
	m := amount.FindStringSubmatch(s)
	if m == nil {
		return 0, false
	}
	d, _ = strconv.ParseFloat(strings.ReplaceAll(m[1], ",", "")+m[2], 64) // the pattern admits only numbers
	return d, true
}

// Dollars returns the amount in dollars.
func (m Money) Dollars() float64 { return float64(m) / 1e6 }

// Of words what is spent of a cap. A cap of zero is none.
func (m Money) Of(limit Money) string {
	if limit == 0 {
		return m.String()
	}
	return m.String() + " of " + limit.String()
}
