package main

import (
	"go/ast"
	"go/types"
	"regexp"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/types/typeutil"
)

var sequence = &analysis.Analyzer{
	Name: "sequence",
	Doc:  "reports cmp.Or and errors.Join used to run steps, since every argument runs even after one has failed",
	Run: func(pass *analysis.Pass) (any, error) {
		inspect(pass, func(node ast.Node) {
			if call, ok := node.(*ast.CallExpr); ok {
				checkCall(pass, call)
			}
		})
		return nil, nil
	},
}

// cleanUp matches the names of the calls that should run after a failure too, and of those that only make an error.
var cleanUp = regexp.MustCompile(
	`(?i)^(close|remove|erase|rollback|release|kill|stop|wait|unlock|discard|new$|errorf$|err$)`)

func checkCall(pass *analysis.Pass, call *ast.CallExpr) {
	function, ok := typeutil.Callee(pass.TypesInfo, call).(*types.Func)
	if !ok {
		return
	}
	switch function.FullName() {
	case "cmp.Or":
		if types.Identical(pass.TypesInfo.TypeOf(call), types.Universe.Lookup("error").Type()) {
			pass.Reportf(call.Pos(), "cmp.Or does not stop at the first error; check each step with an if")
		}
	case "errors.Join":
		for _, argument := range call.Args[min(1, len(call.Args)):] {
			step, ok := argument.(*ast.CallExpr)
			if !ok || pass.TypesInfo.Types[step.Fun].IsType() {
				continue
			}
			if callee := typeutil.Callee(pass.TypesInfo, step); callee == nil || !cleanUp.MatchString(callee.Name()) {
				pass.Reportf(step.Pos(), "this step runs even after a failure; keep errors.Join for clean-up")
			}
		}
	}
}
