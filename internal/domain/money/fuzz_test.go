package money

import "testing"

func FuzzAnAmountIsNeverNegativeAndIsReadBackAsItIsShown(f *testing.F) {
	for _, text := range []string{"US$ 1,000.50", "999999999.99 dollars", "0.001", "1,00"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		dollars, ok := ParseDollars(text)
		if !ok {
			return
		}
		amount := Dollars(dollars)
		if amount < 0 || dollars > 1e9 {
			t.Fatalf("got %v", dollars)
		}
		shown, ok := ParseDollars(amount.String())
		if off := Dollars(shown) - amount; ok && (off > 5001 || off < -5001) {
			t.Errorf("%v is shown as %s", dollars, amount)
		}
	})
}
