package tool

import (
	"strings"
	"testing"

	"parley/internal/domain/form"
	"parley/internal/lib/secret"
)

func TestMCP7AQuestionWithMoreChoicesThanAFormTakesIsRefused(t *testing.T) {
	for choices, drawn := range map[int]int{100: 1, 101: 0, 60_000: 0} {
		schema := `{"properties":{"pick":{"enum":[1` + strings.Repeat(",1", choices-1) + `]}}}`
		e := elicitation{fields: fieldsOf([]byte(schema), secret.NewMasker())}
		read, err := form.Read(e.form())
		if err != nil {
			t.Fatal(err)
		}
		if got := len(read.Of("").Fields); got != drawn {
			t.Errorf("with %d choices the form has %d fields, want %d", choices, got, drawn)
		}
	}
}
