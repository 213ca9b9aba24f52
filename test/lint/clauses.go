package main

import (
	"go/ast"
	"go/types"
	"slices"

	"golang.org/x/tools/go/analysis"
)

var clauses = &analysis.Analyzer{
	Name: "clauses",
	Doc:  "reports an if, switch or for clause that hides a statement which the condition does not test",
	Run: func(pass *analysis.Pass) (any, error) {
		inspect(pass, func(node ast.Node) {
			if hidden := hiddenStatement(node); hidden != nil {
				pass.Reportf(hidden.Pos(), "the condition does not test this statement; give it a line of its own")
			}
		})
		return nil, nil
	},
}

// hiddenStatement returns nil unless node has a clause that its condition does not test.
func hiddenStatement(node ast.Node) ast.Stmt {
	switch n := node.(type) {
	case *ast.IfStmt:
		return untested(n.Init, n.Cond)
	case *ast.SwitchStmt:
		if n.Tag != nil {
			return untested(n.Init, n.Tag)
		}
		var conditions []ast.Node
		for _, clause := range n.Body.List {
			for _, condition := range clause.(*ast.CaseClause).List {
				conditions = append(conditions, condition)
			}
		}
		return untested(n.Init, conditions...)
	case *ast.ForStmt:
		if hidden := untested(n.Init, n.Cond, n.Post); hidden != nil {
			return hidden
		}
		return untested(n.Post, n.Cond, n.Init)
	}
	return nil
}

// untested returns statement unless it is an assignment whose result the users read. Of several separate
// assignments in one statement, each must be read.
func untested(statement ast.Stmt, users ...ast.Node) ast.Stmt {
	read := func(target ast.Expr) bool { return mentions(users, target) }
	switch s := statement.(type) {
	case nil:
		return nil
	case *ast.IncDecStmt:
		if read(s.X) {
			return nil
		}
	case *ast.AssignStmt:
		oneUnread := slices.ContainsFunc(s.Lhs, func(target ast.Expr) bool { return !read(target) })
		if !oneUnread || len(s.Rhs) == 1 && slices.ContainsFunc(s.Lhs, read) {
			return nil
		}
	}
	return statement
}

func mentions(nodes []ast.Node, target ast.Expr) bool {
	text := types.ExprString(target)
	for _, root := range nodes {
		if root == nil {
			continue
		}
		for node := range ast.Preorder(root) {
			if expr, ok := node.(ast.Expr); ok && types.ExprString(expr) == text {
				return true
			}
		}
	}
	return false
}
