package scenario

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"parley/test/forgetest"
)

var (
	ruleInSpec = regexp.MustCompile(`(?m)^- \*\*([A-Z]+)-(\d+)\*\*`)
	ruleInName = regexp.MustCompile(
		`(ADDR|TURN|SHOW|CMD|AUTH|FILE|LIFE|ASK|ROOM|BUILD|BASE|REPO|GIT|BOX|POD|IMAGE|ENV|NET|` +
			`SETUP|LONG|WAIT|FAULT|MODEL|CLOUD|CALL|MCP|PULL|LINE|FORGE|TOOL|FACT|COMMIT|EVENT|GITEA|INIT|` +
			`GRANT|PLAN|` +
			`CHILD|SEE|EDIT|BOT|ARRIVE|SLACK|HOME|TEAMS|DISCORD|LINEAR|SENTRY|` +
			`DIFF|PAGE|SHELL|VIEW|CLIENT|POST|NOTE|ADMIN|CHART)-?(\d+)`)
)

func ruleIDs(pattern *regexp.Regexp, text string) (ids []string) {
	for _, match := range pattern.FindAllStringSubmatch(text, -1) {
		ids = append(ids, match[1]+"-"+match[2])
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// An id counts in the name of a test or a subtest. One in a comment or in a failure's text does not.
func TestTheSpecAndTheTestsNameTheSameRules(t *testing.T) {
	spec, err := os.ReadFile("../../docs/spec.md")
	if err != nil {
		t.Fatal(err)
	}
	promised := ruleIDs(ruleInSpec, string(spec))
	names := append(testNamesIn(t, "../../internal", "../../test"), forgetest.Parts()...)
	tested := ruleIDs(ruleInName, strings.Join(names, " "))
	if len(promised) == 0 {
		t.Fatal("docs/spec.md has no rules")
	}
	for _, id := range promised {
		if !slices.Contains(tested, id) {
			t.Errorf("no test is named after %s", id)
		}
	}
	for _, id := range tested {
		if !slices.Contains(promised, id) {
			t.Errorf("a test is named after %s, which docs/spec.md does not have", id)
		}
	}
}

func testNamesIn(t *testing.T, folders ...string) (names []string) {
	for _, folder := range folders {
		err := filepath.WalkDir(folder, func(path string, _ fs.DirEntry, err error) error {
			if err != nil || !strings.HasSuffix(path, "_test.go") {
				return err
			}
			file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
			if err != nil {
				return err
			}
			names = append(names, testNames(file)...)
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	return names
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
