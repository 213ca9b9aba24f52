package githubtest

import (
	"errors"
	"io/fs"
	"os"
	"strings"
	"sync"

	"github.com/vektah/gqlparser/v2"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/validator"

	st "parley/test/surfacetest"
)

func descriptionPath() string { return st.ToolPath("openapi-23.0.2/api.github.com.json") }

func graphSchemaPath() string { return st.ToolPath("graphql-schema-16.0.0/schema.graphql") }

// pointer leads to a route in GitHub's OpenAPI description.
func (r *route) pointer() string {
	return "/paths/" + strings.ReplaceAll(r.path, "/", "~1") + "/" + strings.ToLower(r.method)
}

// checkRequest checks a call's body, if it has one, against GitHub's OpenAPI description.
func (g *GitHub) checkRequest(r *route, c st.Call) {
	if c.Raw != "" {
		g.Validate(r.pointer()+"/requestBody/content/application~1json/schema", c.Raw)
	}
}

// graphSchema is kept for the rest of the run, since it takes long to read.
var graphSchema = sync.OnceValues(func() (*ast.Schema, error) {
	text, err := os.ReadFile(graphSchemaPath())
	if err != nil {
		return nil, err
	}
	return gqlparser.LoadSchema(&ast.Source{Name: "GitHub's schema", Input: string(text)})
})

// checkGraphQL checks an operation and its variables against GitHub's schema.
func checkGraphQL(document *ast.QueryDocument, variables map[string]any) error {
	schema, err := graphSchema()
	if errors.Is(err, fs.ErrNotExist) {
		return nil // NeedSchema keeps the test from passing
	}
	if err != nil {
		return err
	}
	if problems := validator.ValidateWithRules(schema, document, nil); len(problems) > 0 {
		return problems
	}
	_, err = validator.VariableValues(schema, document.Operations[0], variables)
	return err
}
