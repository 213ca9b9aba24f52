// Lint holds the two rules of plain code for which golangci-lint has no linter. `make lint` runs it through go vet.
package main

import (
	"go/ast"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/analysis/unitchecker"
)

func main() { unitchecker.Main(clauses, sequence) }

// inspect visits every node of the files that people wrote.
func inspect(pass *analysis.Pass, visit func(ast.Node)) {
	for _, file := range pass.Files {
		if ast.IsGenerated(file) {
			continue
		}
		for node := range ast.Preorder(file) {
			visit(node)
		}
	}
}
