package githubtest

import (
	"os"
	"strings"
	"testing"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/parser"
)

func TestGraphQLThatGitHubWouldRefuseIsRefused(t *testing.T) {
	if _, err := os.Stat(graphSchemaPath()); err != nil {
		t.Skip("`make test` fetches @octokit/graphql-schema")
	}
	for query, want := range map[string]string{
		`query($a: String!) { repository(owner: $a, name: $a) { id } }`:                      "",
		`query($a: String!) { repository(owner: $a, name: $a) { colour } }`:                  "colour",
		`query($a: String!) { repository(owner: $a) { id } }`:                                "name",
		`query($a: String!, $unset: String!) { repository(owner: $a, name: $unset) { id } }`: "unset",
		`mutation($a: ID!) { resolveReviewThread(input: {id: $a}) { clientMutationId } }`:    "threadId",
	} {
		document, err := parser.ParseQuery(&ast.Source{Input: query})
		if err != nil {
			t.Fatal(err)
		}
		err = checkGraphQL(document, map[string]any{"a": "acme"})
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v", query, err)
		}
	}
}
