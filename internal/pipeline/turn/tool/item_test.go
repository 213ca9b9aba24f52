package tool

import (
	"encoding/json"
	"fmt"
	"testing"

	"pgregory.net/rapid"

	"parley/test/markdowntest"
)

func TestMain(m *testing.M) {
	markdowntest.Seed()
	m.Run()
}

func TestTOOL2AnItemIsANumberANameOrALink(t *testing.T) {
	const refused = " 0"
	for text, want := range map[string]string{
		`7`: " 7", `" #7"`: " 7", `"acme/app#7"`: "acme/app 7",
		`"https://git.example/acme/app.git#7"`:                "https://git.example/acme/app.git 7",
		`"https://git.example/acme/app/pull/7/files#diff-1"`:  "https://git.example/acme/app 7",
		`"https://git.example/acme/issues/pulls/7?x=/pull/8"`: "https://git.example/acme/issues 7",
		`0`: refused, `-7`: refused, `7e3`: refused, `"acme/app"`: refused, `"#7#8"`: refused, `99999999999`: refused,
	} {
		var name itemName
		if err := json.Unmarshal([]byte(text), &name); err != nil {
			t.Fatal(err)
		}
		in, number, err := name.parse()
		if got := fmt.Sprint(in, " ", number); got != want || (err != nil) != (want == refused) {
			t.Errorf("%s gives %q, %v", text, got, err)
		}
	}
}

func TestTOOL2AnItemsLinkGivesItsRepositoryWhateverThatIsCalled(t *testing.T) {
	name := rapid.SampledFrom([]string{"acme", "pull", "issues", "7", "a.b-c"})
	rapid.Check(t, func(t *rapid.T) {
		url := "https://git.example/" + name.Draw(t, "owner") + "/" + name.Draw(t, "name")
		number := rapid.Int64Range(1, 999_999_999).Draw(t, "number")
		form := rapid.SampledFrom([]string{"%s#%d", "%s/issues/%d", "%s/pull/%d/files", "%s/pulls/%d#issuecomment-1"})
		link := fmt.Sprintf(form.Draw(t, "form"), url, number)
		if in, got, err := itemName(link).parse(); in != url || got != number || err != nil {
			t.Fatalf("%s gives %s, %d, %v", link, in, got, err)
		}
	})
}
