package scenario

import (
	"errors"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// An id counts in the name of a test or a subtest. One in a comment or in a failure's text does not.
func TestEveryRuleIsNamedByATest(t *testing.T) {
	behaviour, err := os.ReadFile("../../../shared/behaviour.md")
	if errors.Is(err, fs.ErrNotExist) {
		t.Skip("the rules are in shared/behaviour.md, and no such folder is beside this checkout")
	} else if err != nil {
		t.Fatal(err)
	}
	var names []string
	err = filepath.WalkDir("../..", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		if err == nil {
			names = append(names, testNames(file)...)
		}
		return err
	})
	rules := regexp.MustCompile(`(?m)^- \*\*([A-Z]+)-(\d+)\*\*`).FindAllSubmatch(behaviour, -1)
	if err != nil || len(rules) == 0 {
		t.Fatalf("found %d rules: %v", len(rules), err)
	}
	all := strings.Join(names, " ")
	for _, id := range rules {
		if !regexp.MustCompile(string(id[1]) + "-?" + string(id[2]) + `(\D|$)`).MatchString(all) {
			t.Errorf("no test is named after %s-%s", id[1], id[2])
		}
	}
}

func testNames(file *ast.File) (names []string) {
	for node := range ast.Preorder(file) {
		switch n := node.(type) {
		case *ast.FuncDecl:
			if strings.HasPrefix(n.Name.Name, "Test") {
				names = append(names, n.Name.Name)
			}
		case *ast.CallExpr:
			if method, ok := n.Fun.(*ast.SelectorExpr); ok && method.Sel.Name == "Run" && len(n.Args) == 2 {
				if name, ok := n.Args[0].(*ast.BasicLit); ok {
					names = append(names, name.Value)
				}
			}
		}
	}
	return names
}
