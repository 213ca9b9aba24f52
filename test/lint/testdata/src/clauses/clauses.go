package clauses

func pair() (int, error)

func examples(sign string, n int) {
	if _, err := pair(); err != nil {
	}
	for i := 0; i < n; i++ {
	}
	for wait := 1; ; wait *= 2 {
	}
	switch m, _ := pair(); {
	case m > 0:
	}

	if sign = ""; n == 0 { // want "does not test"
	}
	if n, sign = 1, ""; n == 0 { // want "does not test"
	}
	if pair(); n == 0 { // want "does not test"
	}
	for sign = ""; ; { // want "does not test"
	}
	for ; n > 0; pair() { // want "does not test"
	}
	switch sign = ""; n { // want "does not test"
	}
}
